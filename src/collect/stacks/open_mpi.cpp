#include <fmt/format.h>

#include "collect/stacks/identify.hpp"
#include "model/variables.hpp"

namespace ibdoctor::collect {
namespace {

// Where the installation may keep something. Its own paths are unlabelled strings in libopen-pal, and may start
// with ${prefix} or ${libdir}; `part` picks the candidates among them.
Strings install_folders(Loader& loader, const Stack& stack, const std::string& variable, std::string_view part) {
  const Environment& environment = loader.environment();
  if (environment.contains(variable)) return {environment.at(variable)};
  const std::string libraries = parent_of(stack.library);
  const bool multiarch = has(base_name(libraries), "-linux-");
  const std::string prefix = environment.contains("OPAL_PREFIX")
                                 ? environment.at("OPAL_PREFIX")
                                 : parent_of(multiarch ? parent_of(libraries) : libraries);
  const sys::ElfFile* pal = loader.loaded("libopen-pal");
  Strings folders;
  for (const std::string& text : pal != nullptr ? constants_with(*pal, part) : Strings{}) {
    const std::string rest(cut(text, "}").second);
    if (text.starts_with('/')) folders.push_back(text);
    if (text.starts_with("${prefix}")) folders.push_back(prefix + rest);
    if (text.starts_with("${libdir}"))
      append(folders, {libraries + rest, fmt::format("{}/openmpi/lib{}", libraries, rest)});  // Debian's
  }
  append(folders, {libraries + std::string(part), prefix + std::string(part)});
  return folders;
}

std::string config_folder_of(Loader& loader, const Stack& stack) {
  const Strings folders = install_folders(loader, stack, "OPAL_SYSCONFDIR", "/etc");
  const std::string* found = first_where(
      folders, [&](const std::string& folder) { return loader.tree().exists(folder + "/openmpi-mca-params.conf"); });
  return found != nullptr ? *found : folders.back();
}

bool is_of_interest(std::string_view framework) {
  return is_one_of(framework, {"pml", "btl", "mtl", "pmix", "ess"});
}

// A plug-in whose libraries are missing does not load. Only pml ucx is tried, since the others cost time to follow.
void add_plugins(Loader& loader, const Stack& stack, Strings& components) {
  Strings folders = split(value_of(loader.environment(), "OMPI_MCA_mca_base_component_path"), ":");
  if (folders.empty()) folders = install_folders(loader, stack, "OPAL_PKGLIBDIR", "/openmpi");
  for (const std::string& folder : folders) {
    for (const std::string& path : loader.tree().files_in(folder, ".so")) {
      const std::string file = base_name(path);
      const auto [framework, name] = cut(cut(cut(file, "mca_").second, ".so").first, "_");
      const std::string component = fmt::format("{}:{}", framework, name);
      if (!is_of_interest(framework) || contains(components, component)) continue;
      if (is_one_of(component, {"pml:ucx", "mtl:ofi"}) && loader.load_plugin(path) == nullptr) continue;
      components.push_back(component);
      if (const auto plugin = component == "btl:openib" ? sys::ElfFile::open(loader.tree(), path) : std::nullopt;
          plugin && plugin->mentions("rdma_connect"))
        components.emplace_back("cpc:rdmacm");
    }
  }
}

// 5.0 links its components in. pml ucx is not exported, but its calls into UCX show.
void add_built_in(const sys::ElfFile* library, Strings& components) {
  if (library == nullptr) return;
  if (library->mentions("rdma_connect")) add_once(components, "cpc:rdmacm");
  if (library->mentions("ucp_tag_")) add_once(components, "pml:ucx");
  for (const std::string& component : split("pml:ob1 pml:cm pml:yalla mtl:ofi mtl:psm mtl:psm2 mtl:mxm btl:self btl:sm "
                                            "btl:vader btl:smcuda btl:tcp btl:openib btl:uct btl:ofi btl:usnic")) {
    const auto [framework, name] = cut(component, ":");
    if (library->mentions(fmt::format("mca_{}_{}_component", framework, name))) add_once(components, component);
  }
}

}  // namespace

Stack identify_open_mpi(Loader& loader, const sys::ElfFile& library) {
  Stack stack{.kind = StackKind::open_mpi,
              .version = library.exported_text("ompi_version_string"),
              .library = real_path(loader, library)};
  if (!Version::parse(stack.version)) stack.version.clear();  // --with-ident-string replaces it
  stack.config_folder = config_folder_of(loader, stack);
  Strings components;
  add_plugins(loader, stack, components);
  if (!contains(components, "pml:ob1")) {
    add_built_in(&library, components);
    add_built_in(loader.loaded("libopen-pal"), components);
  }
  // Every build has ob1, so without it the components were not found.
  if (contains(components, "pml:ob1")) stack.components = components;
  return stack;
}

}  // namespace ibdoctor::collect
