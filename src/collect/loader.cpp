#include "collect/loader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "collect/verbs_library.hpp"
#include "launch/outside.hpp"
#include "stacks/catalog.hpp"
#include "util/search.hpp"

namespace ibdoctor::collect {
namespace {

constexpr size_t k_most_libraries = 800;

// Neither these nor what they need tell anything about the stack, and each file costs every rank of `run` time.
bool is_base_library(std::string_view name) {
  const std::string_view stem = cut(name, ".so").first;
  const auto is_its_helper = [&](const stacks::StackType* type) { return is_one_of(stem, type->recognition.helpers); };
  return starts_with_any(stem, {"ld-", "libevent", "libnl-"}) ||
         is_one_of(stem, {"libc", "libm", "libdl", "librt", "libz", "libpthread", "libutil", "libstdc++", "libgcc_s",
                          "libhwloc", "libnuma", "libatomic", "libuuid", "libgfortran", "libefa"}) ||
         std::ranges::any_of(stacks::catalog(), is_its_helper);
}

Strings search_path(const sys::Tree& tree, const sys::ElfFile& file, const std::string& path) {
  return map_to(split(path, ":"), [&](const std::string& folder) {
    if (!folder.starts_with('$') || !has(folder, "ORIGIN")) return folder;
    return parent_of(tree.resolve(file.path).value_or(file.path)) +
           std::string(trim(cut(folder, "ORIGIN").second, "}"));
  });
}

}  // namespace

bool LoadedFile::needs(std::string_view library) const {
  return contains(elf.needed, library);
}

Strings LoadedFile::constants_with(std::string_view part) const {
  constexpr size_t k_most = 2000;
  const std::string_view all = elf.constants();
  Strings found;
  for (size_t at = 0; found.size() < k_most;) {
    const size_t offset = find_in_large(all, part, at);
    if (offset == std::string_view::npos) break;
    const size_t start = all.rfind('\0', offset) + 1;
    at = std::min(all.find('\0', offset), all.size());
    found.emplace_back(all.substr(start, at - start));
  }
  return found;
}

Loader::Loader(sys::Tree& tree, const Environment& environment, std::string working_folder)
    : Loader(tree, environment, std::move(working_folder), library_folders(tree, {})) {}

std::string Loader::find_program(const std::string& name) {
  return launch::find_program(m_tree, m_environment.contains("PATH") ? m_environment.at("PATH") : "/usr/bin",
                              m_working_folder, name);
}

const LoadedFile* Loader::load(const std::string& path) {
  auto file = sys::ElfFile::open(m_tree, path);
  if (!file) return nullptr;
  const LoadedFile& kept = m_files.emplace_back(m_tree, std::move(*file));
  load_needed();
  return &kept;
}

const LoadedFile* Loader::load_library(const std::string& name) {
  const LoadedFile* library = m_files.empty() ? nullptr : search(name, folders_for(m_files.front().elf));
  load_needed();
  return library;
}

const LoadedFile* Loader::load_plugin(const std::string& path) {
  const LoadedFile* plugin = load(path);
  const auto is_there = [&](const std::string& name) { return is_base_library(name) || loaded(name) != nullptr; };
  return plugin != nullptr && std::ranges::all_of(plugin->elf.needed, is_there) ? plugin : nullptr;
}

const LoadedFile* Loader::loaded(std::string_view prefix) const {
  return first_where(m_files, [&](const LoadedFile& file) { return file.file_name().starts_with(prefix); });
}

bool Loader::file_mentions(const std::string& path, std::string_view prefix) {
  const auto file = sys::ElfFile::open(m_tree, path);
  return file && file->mentions(prefix);
}

Strings Loader::paths() const {
  Strings paths;
  for (const LoadedFile& file : m_files) paths.push_back(file.elf.path);
  return paths;
}

Strings Loader::own_search_folders() const {
  Strings folders;
  for (const LoadedFile& file : m_files) {
    for (const std::string& folder : search_path(m_tree, file.elf, file.elf.rpath + ":" + file.elf.runpath))
      add_once(folders, folder);
  }
  return folders;
}

// RPATH, the program's too, comes before LD_LIBRARY_PATH, and counts only without a RUNPATH, which comes after.
Strings Loader::folders_for(const sys::ElfFile& user) const {
  Strings folders;
  for (const sys::ElfFile* file : {&user, &m_files.front().elf}) {
    if (user.runpath.empty() && file->runpath.empty()) append(folders, search_path(m_tree, *file, file->rpath));
  }
  append(folders, split(value_of(m_environment, "LD_LIBRARY_PATH"), ":"));
  append(folders, search_path(m_tree, user, user.runpath));
  append(folders, m_system_folders);
  return folders;
}

const LoadedFile* Loader::search(const std::string& name, const Strings& folders) {
  if (const LoadedFile* known = loaded(name)) return known;
  for (const std::string& folder : name.starts_with('/') ? Strings{parent_of(name)} : folders) {
    auto file = sys::ElfFile::open(m_tree, fmt::format("{}/{}", folder, base_name(name)));
    if (file && file->machine == m_files.front().elf.machine) return &m_files.emplace_back(m_tree, std::move(*file));
  }
  return nullptr;
}

// Breadth first, as the loader does, since the first library of a name is the one that all get.
void Loader::load_needed() {
  for (; m_files_done < std::min(m_files.size(), k_most_libraries); ++m_files_done) {
    const sys::ElfFile& user = std::next(m_files.begin(), static_cast<std::ptrdiff_t>(m_files_done))->elf;
    const Strings folders = folders_for(user);
    for (const std::string& name : user.needed) {
      if (!is_base_library(name)) search(name, folders);
    }
  }
}

}  // namespace ibdoctor::collect
