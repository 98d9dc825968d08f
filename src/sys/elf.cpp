#include "sys/elf.hpp"

#include <gelf.h>

namespace ibdoctor::sys {
namespace {

std::string_view bytes_of(Elf_Scn* section) {
  const Elf_Data* data = elf_rawdata(section, nullptr);
  return data == nullptr || data->d_buf == nullptr
             ? std::string_view()
             : std::string_view(static_cast<const char*>(data->d_buf), data->d_size);
}

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  const std::string_view rest = table.substr(std::min<size_t>(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

template <typename Test>
std::optional<GElf_Sym> find_symbol(Elf* elf, size_t section, Test test) {
  Elf_Data* data = elf_getdata(elf_getscn(elf, section), nullptr);
  GElf_Sym symbol{};
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    if (test(symbol)) return symbol;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ElfFile> ElfFile::open(Tree& tree, const std::string& path) {
  elf_version(EV_CURRENT);
  ElfFile file;
  file.path = path;
  file.m_file = tree.open_plain(path);
  if (!file.m_file) return std::nullopt;
  file.m_elf = {elf_begin(file.m_file.get(), ELF_C_READ_MMAP, nullptr), elf_end};
  GElf_Ehdr header{};
  if (gelf_getehdr(file.m_elf.get(), &header) == nullptr) return std::nullopt;
  file.machine = header.e_machine;
  file.read_sections();
  return file;
}

void ElfFile::read_sections() {
  Elf* elf = m_elf.get();
  size_t section_names = 0;
  elf_getshdrstrndx(elf, &section_names);
  GElf_Shdr header{};
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header) != nullptr;
       section = elf_nextscn(elf, section)) {
    if (header.sh_type == SHT_DYNSYM) m_symbols = elf_ndxscn(section);
    if (string_at(bytes_of(elf_getscn(elf, section_names)), header.sh_name) == ".rodata") {
      m_constants = bytes_of(section);
      m_constants_address = header.sh_addr;
    }
    if (header.sh_type != SHT_DYNAMIC) continue;
    m_names = bytes_of(elf_getscn(elf, header.sh_link));
    GElf_Dyn entry{};
    for (int index = 0; gelf_getdyn(elf_getdata(section, nullptr), index, &entry) != nullptr; ++index) {
      if (entry.d_tag == DT_NEEDED) needed.emplace_back(string_at(m_names, entry.d_un.d_val));
      if (entry.d_tag == DT_RPATH) rpath = string_at(m_names, entry.d_un.d_val);
      if (entry.d_tag == DT_RUNPATH) runpath = string_at(m_names, entry.d_un.d_val);
    }
  }
}

bool ElfFile::mentions(std::string_view prefix) const {
  return has(m_names, '\0' + std::string(prefix));
}

std::string ElfFile::exported_text(std::string_view name) const {
  if (!has(m_names, name)) return "";
  const auto symbol =
      find_symbol(m_elf.get(), m_symbols, [&](const GElf_Sym& one) { return string_at(m_names, one.st_name) == name; });
  return std::string(symbol ? string_at(m_constants, symbol->st_value - m_constants_address) : "");
}

}  // namespace ibdoctor::sys
