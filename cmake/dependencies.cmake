# Each library comes from the system, and otherwise from a pinned release.
include(FetchContent)
find_package(Threads REQUIRED)

set(HWY_ENABLE_CONTRIB OFF CACHE BOOL "")
set(HWY_ENABLE_EXAMPLES OFF CACHE BOOL "")
set(HWY_ENABLE_INSTALL OFF CACHE BOOL "")
set(HWY_ENABLE_TESTS OFF CACHE BOOL "")
set(INSTALL_GTEST OFF CACHE BOOL "")

function(rollick_dependency name repository tag)
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM
                       FIND_PACKAGE_ARGS GLOBAL ${ARGN})
  FetchContent_MakeAvailable(${name})
endfunction()

# For a library that is used header-only, although its own CMake target would link it.
function(rollick_headers name header repository tag folder)
  find_path(${name}_INCLUDE_DIR ${header})
  set(found ${${name}_INCLUDE_DIR})
  if(NOT found)
    FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON
                         SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(${name})
    set(found ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(headers::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(headers::${name} INTERFACE ${found})
endfunction()

rollick_dependency(hwy google/highway 1.0.3)
rollick_dependency(CLI11 CLIUtils/CLI11 v2.1.2)
rollick_dependency(nlohmann_json nlohmann/json v3.11.2)
rollick_headers(fmt fmt/format-inl.h fmtlib/fmt 9.1.0 include)
rollick_headers(tomlplusplus toml++/toml.h marzer/tomlplusplus v3.3.0 include)
rollick_headers(protozero protozero/pbf_writer.hpp mapbox/protozero v1.7.1 include)
rollick_headers(xxhash xxhash.h Cyan4973/xxHash v0.8.1 .)
if(ROLLICK_TESTS)
  rollick_dependency(GTest google/googletest release-1.12.1)
endif()

set(rollick_highway hwy)
if(TARGET hwy::hwy)
  set(rollick_highway hwy::hwy)
endif()
