# The project that `rollick install` builds, in the sdk folder of an installed rollick. See cmake/sdk.cmake.
cmake_minimum_required(VERSION 3.25)
project(rollick_modules LANGUAGES CXX)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH rollick_root)
include(${rollick_root}/cmake/installation.cmake)
include(${rollick_root}/cmake/libraries.cmake)
add_library(rollick_runtime ALIAS runtime)

set(ROLLICK_CUDA auto)
set(ROLLICK_UNITY ON)
set(CMAKE_INSTALL_LIBDIR .)
set(CMAKE_INSTALL_DOCDIR licenses)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(${rollick_root}/cmake/compiler.cmake)
target_include_directories(rollick_internal SYSTEM INTERFACE ${rollick_root}/libraries)
include(${rollick_root}/cmake/units.cmake)
include(${rollick_root}/cmake/modules.cmake)
