# Turns src/logs/signatures/*.toml into a source file, so that the executable needs nothing beside it.
file(GLOB signature_files CONFIGURE_DEPENDS src/logs/signatures/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signature_files})
set(entries "")
foreach(path ${signature_files})
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(APPEND entries "    {\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT signature_files.cpp @ONLY CONTENT [[
#include "logs/signature_files.hpp"

std::span<const ibdoctor::logs::EmbeddedFile> ibdoctor::logs::signature_files() {
  static constexpr EmbeddedFile k_files[] = {
@entries@  };
  return k_files;
}
]])
target_sources(core PRIVATE ${CMAKE_BINARY_DIR}/signature_files.cpp)
set_target_properties(core PROPERTIES UNITY_BUILD OFF)
