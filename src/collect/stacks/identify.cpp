#include "collect/stacks/identify.hpp"

#include <cstring>

#include <fmt/format.h>

#include "model/variables.hpp"

namespace ibdoctor::collect {
namespace {

std::string version_at_start(std::string_view text) {
  text = trim(text, " \t:v");
  return std::string(trim(text.substr(0, text.find_first_not_of("0123456789.")), "."));
}

std::string version_after(const sys::ElfFile& file, std::string_view label) {
  for (const std::string& text : constants_with(file, label)) {
    if (std::string version = version_at_start(cut(text, label).second); !version.empty()) return version;
  }
  return "";
}

// What an MPICH was built on shows in what it calls.
Strings mpich_components(const sys::ElfFile& library) {
  Strings components;
  const std::string device = library.exported_text("MPII_Version_device");
  if (library.mentions("ucp_") || has(device, "ucx")) components.emplace_back("ucx");
  if (library.mentions("fi_getinfo") || has(device, "ofi")) components.emplace_back("ofi");
  if (library.mentions("ibv_")) components.emplace_back("verbs");
  if (components.empty() && (device.starts_with("ch3") || !constants_with(library, "ch3:").empty()))
    components.emplace_back("tcp");
  components.emplace_back(library.mentions("PMIx_Init") ? "pmi:pmix" : "pmi:pmi2");
  if (contains(library.needed, "libpmi.so.0")) components.emplace_back("pmi:any");
  return components;
}

// The version is an unlabelled "1.18.0", which the linker may have joined to the end of other data.
std::string ucx_version(const sys::ElfFile& library) {
  for (const std::string& text : constants_with(library, "1.")) {
    const std::string tail = text.substr(text.find_last_not_of("0123456789.") + 1);
    if (tail.starts_with("1.") && split(tail, ".").size() == 3) return tail;
  }
  return "";
}

Stack identify_ucx(Loader& loader, const sys::ElfFile& library) {
  Stack stack{.kind = StackKind::ucx,
              .version = ucx_version(library),
              .components = Strings{},
              .library = real_path(loader, library)};
  const std::string modules = loader.environment().contains("UCX_MODULE_DIR")
                                  ? loader.environment().at("UCX_MODULE_DIR")
                                  : parent_of(stack.library) + "/ucx";
  const sys::ElfFile* transports = loader.loaded("libuct.so");
  // Before 1.6, verbs was no module. A missing libibverbs is the node's fault, not the build's.
  if (loader.tree().exists(modules + "/libuct_ib.so.0") || (transports != nullptr && transports->mentions("ibv_")))
    stack.components->emplace_back("ib");
  const sys::ElfFile* services = loader.loaded("libucs.so");
  for (const std::string& text : services != nullptr ? constants_with(*services, "/ucx") : Strings{}) {
    if (text.starts_with('/') && text.ends_with("etc/ucx")) stack.config_folder = text;
  }
  return stack;
}

Stack identify_libfabric(Loader& loader, const sys::ElfFile& library) {
  Stack stack{.kind = StackKind::libfabric, .components = Strings{"tcp"}, .library = real_path(loader, library)};
  if (library.mentions("ibv_") && library.mentions("rdma_")) stack.components->emplace_back("verbs");
  if (library.mentions("psm2_")) stack.components->emplace_back("psm2");
  Strings folders = split(value_of(loader.environment(), "FI_PROVIDER_PATH"), ":");
  append(folders, {parent_of(stack.library) + "/libfabric", parent_of(stack.library) + "/prov"});
  for (const std::string& folder : folders) {
    for (const std::string& path : loader.tree().files_in(folder, "-fi.so")) {
      const std::string name(cut(cut(base_name(path), "lib").second, "-").first);
      add_once(*stack.components, name == "psmx2" ? "psm2" : name);
    }
  }
  // The library holds no release number, but its pkg-config file does.
  stack.version = version_at_start(
      cut(loader.tree().value(parent_of(stack.library) + "/pkgconfig/libfabric.pc"), "Version:").second);
  return stack;
}

}  // namespace

Strings constants_with(const sys::ElfFile& file, std::string_view part) {
  constexpr size_t k_most = 2000;
  const std::string_view all = file.constants();
  Strings found;
  for (size_t at = 0; found.size() < k_most;) {
    const void* hit = memmem(all.data() + at, all.size() - at, part.data(), part.size());
    if (hit == nullptr) break;
    const auto offset = static_cast<size_t>(static_cast<const char*>(hit) - all.data());
    const size_t start = all.rfind('\0', offset) + 1;
    at = std::min(all.find('\0', offset), all.size());
    found.emplace_back(all.substr(start, at - start));
  }
  return found;
}

std::string real_path(Loader& loader, const sys::ElfFile& file) {
  return loader.tree().resolve(file.path).value_or(file.path);
}

std::optional<Stack> identify_mpi(Loader& loader, const sys::ElfFile& library) {
  if (library.mentions("ompi_mpi_")) return identify_open_mpi(loader, library);
  Stack stack{.components = Strings{}, .library = real_path(loader, library)};
  const std::string configured = library.exported_text("MPII_Version_configure");
  if (library.mentions("hpmp_") || base_name(library.path).starts_with("libpcmpi")) {
    stack.kind = StackKind::platform_mpi;
    stack.version = version_after(library, "Platform MPI");
  } else if (library.mentions("mv2_") || library.mentions("MVP_") || library.mentions("MPIR_CVAR_MV2") ||
             has(lower(configured), "mvapich")) {
    stack.kind = StackKind::mvapich;
    stack.version = library.exported_text("MPIR_Version_string") + library.exported_text("MPII_Version_string");
    stack.components = mpich_components(library);
  } else if (configured.empty() && !constants_with(library, "Intel(R) MPI Library").empty()) {
    stack.kind = StackKind::intel_mpi;
    stack.version = version_after(library, "Intel(R) MPI Library");
    // It opens the libfabric that it ships, wherever that release keeps it.
    for (const char* folder : {"/../opt/mpi/libfabric/lib", "/../../libfabric/lib", "/libfabric", ""}) {
      if (loader.loaded("libfabric.so") == nullptr) loader.load(parent_of(stack.library) + folder + "/libfabric.so.1");
    }
    loader.load_library("libucp.so.0");
  } else if (!configured.empty() || !constants_with(library, "MPICH Version:").empty()) {
    stack.kind = StackKind::mpich;
    stack.version = library.exported_text("MPII_Version_string") + library.exported_text("MPIR_Version_string");
    stack.components = mpich_components(library);
    // From 4.1 the version is not exported.
    const std::string header =
        stack.version.empty() ? loader.tree().value(parent_of(stack.library) + "/../include/mpi.h") : "";
    if (!header.empty()) stack.version = version_at_start(cut(header, "#define MPICH_VERSION \"").second);
  } else {
    return std::nullopt;
  }
  return stack;
}

std::vector<Stack> identify_lower_layers(Loader& loader) {
  std::vector<Stack> stacks;
  if (const sys::ElfFile* library = loader.loaded("libucp.so")) stacks.push_back(identify_ucx(loader, *library));
  if (const sys::ElfFile* library = loader.loaded("libfabric.so"))
    stacks.push_back(identify_libfabric(loader, *library));
  for (const auto& [name, kind] : {std::pair{"libpsm_infinipath.so", StackKind::psm},
                                   {"libpsm2.so", StackKind::psm2},
                                   {"libnccl.so", StackKind::nccl}}) {
    const sys::ElfFile* library = loader.loaded(name);
    if (library == nullptr) continue;
    const std::string path = real_path(loader, *library);
    stacks.push_back({.kind = kind,
                      .version = kind == StackKind::nccl ? version_at_start(cut(path, ".so.").second) : "",
                      .components = Strings{},
                      .library = path});
    if (kind == StackKind::nccl && loader.load_library("libnccl-net.so") != nullptr)
      stacks.back().components = {"plugin"};
  }
  return stacks;
}

}  // namespace ibdoctor::collect
