cmake_minimum_required(VERSION 3.20)
project(ibdoctor VERSION 0.1.0 LANGUAGES CXX)

option(IBDOCTOR_TESTS "Build the tests" OFF)
option(IBDOCTOR_WERROR "Treat warnings as errors" OFF)
option(IBDOCTOR_SANITIZE "Build with sanitizers, and the fuzzer; needs Clang" OFF)
option(IBDOCTOR_OLD_GLIBC "Link this system's static libraries against an older glibc" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Most of a file's compile and lint time goes into its headers, so each folder is compiled as one unit.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(fmt 9 REQUIRED)
get_target_property(FMT_INCLUDE_DIR fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
# People copy the one executable to a cluster, so all but the C library is linked statically where it can be.
find_library(RE2_LIBRARY NAMES libre2.a re2 REQUIRED)
find_library(ELF_LIBRARY NAMES libelf.a elf REQUIRED)
find_library(INIH_LIBRARY NAMES libinih.a inih REQUIRED)
find_path(NL_INCLUDE_DIR netlink/msg.h PATH_SUFFIXES libnl3 REQUIRED)
find_library(NL_LIBRARY NAMES libnl-3.a nl-3 REQUIRED)
find_path(HS_INCLUDE_DIR hs.h PATH_SUFFIXES hs REQUIRED)
find_library(HS_LIBRARY NAMES libhs.a hs REQUIRED)
find_library(NETTLE_LIBRARY NAMES libnettle.a nettle REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE src)
target_include_directories(settings SYSTEM INTERFACE ${FMT_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR} ${TOML_INCLUDE_DIR}
  ${NL_INCLUDE_DIR} ${HS_INCLUDE_DIR})
target_compile_definitions(settings INTERFACE IBDOCTOR_VERSION="${PROJECT_VERSION}" _GLIBCXX_ASSERTIONS)
# GCC 12 reports restrict and maybe-uninitialized in correct uses of std::string and std::optional.
target_compile_options(settings INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -ffunction-sections -fdata-sections
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized> $<$<BOOL:${IBDOCTOR_WERROR}>:-Werror>)
target_link_libraries(settings INTERFACE CLI11::CLI11 nlohmann_json::nlohmann_json
  ${RE2_LIBRARY} ${HS_LIBRARY} ${ELF_LIBRARY} ${INIH_LIBRARY} ${NL_LIBRARY} ${NETTLE_LIBRARY} ${ZLIB_LIBRARY}
  Threads::Threads ${CMAKE_DL_LIBS})

if(IBDOCTOR_SANITIZE)
  target_compile_options(settings INTERFACE -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  target_link_options(settings INTERFACE -fsanitize=address,undefined,fuzzer-no-link)
endif()

add_library(core STATIC)
target_link_libraries(core PUBLIC settings)
function(add_unit name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE settings)
  target_sources(core PRIVATE $<TARGET_OBJECTS:${name}>)
  # Only these have loops over much data. The others compile a quarter faster when optimised for size.
  if(NOT name MATCHES "^(logs|model|util|verbs|fabric)$")
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
endfunction()

# The slowest come first, so that no core is left idle at the end.
foreach(folder cli collect stacks launch report model logs judge cluster assess fabric advice sys repair verbs ports util)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  add_unit(${folder} ${sources})
endforeach()
# RapidJSON 1.1 adds to a null pointer when it first grows its stack.
add_library(rapidjson INTERFACE)
target_compile_options(rapidjson INTERFACE $<$<BOOL:${IBDOCTOR_SANITIZE}>:-fno-sanitize=pointer-overflow>)
target_link_libraries(model PRIVATE rapidjson)
# Rules change most often, so each group of them is a unit of its own.
file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/rules src/rules/*)
list(FILTER groups EXCLUDE REGEX "[.]")
foreach(group ${groups})
  file(GLOB sources CONFIGURE_DEPENDS src/rules/${group}/*.cpp)
  add_unit(rules_${group} ${sources})
endforeach()
# A test links its own list of stacks in the place of this one, which is why it is an object by itself.
set_source_files_properties(src/stacks/catalog.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(core PRIVATE src/rules/catalog.cpp cmake/fmt.cpp)

include(cmake/embed_signatures.cmake)

# Of a template that several units have compiled, the linker keeps the first copy, which should be a fast one.
add_executable(ibdoctor $<TARGET_OBJECTS:model> $<TARGET_OBJECTS:logs> $<TARGET_OBJECTS:util> src/main.cpp)
target_link_libraries(ibdoctor PRIVATE core)
target_link_options(ibdoctor PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed)
if(IBDOCTOR_OLD_GLIBC)
  target_sources(ibdoctor PRIVATE cmake/old_glibc.cpp)
endif()

include(cmake/install.cmake)

if(IBDOCTOR_TESTS)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/toy_stack)
  add_subdirectory(tests/spy)
  # Only the sanitizers' build makes it, but every build with tests describes it to clang-tidy.
  add_executable(fuzzer EXCLUDE_FROM_ALL tests/fuzz/targets.cpp)
  target_link_libraries(fuzzer PRIVATE core)
  target_compile_definitions(fuzzer PRIVATE IBDOCTOR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
