cmake_minimum_required(VERSION 3.25)
project(rollick VERSION 0.1.0 DESCRIPTION "A fast reinforcement-learning engine" LANGUAGES CXX)

option(ROLLICK_PROFILER "Compile in the profiler's zones and counters" ON)
option(ROLLICK_PYTHON "Build the Python extension" OFF)
option(ROLLICK_UNITY "Compile each folder as one file, which is faster from cold" ON)
option(ROLLICK_TESTS "Build the tests" OFF)
option(ROLLICK_WERROR "Treat compiler warnings as errors" OFF)
set(ROLLICK_TORCH "" CACHE STRING "A Python whose torch to build the torch module against")
set(ROLLICK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/compiler.cmake)
include(cmake/embed.cmake)

function(rollick_sources result)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT group STREQUAL kernels)  # Highway includes each of those again for every instruction set.
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

rollick_sources(runtime_sources core kernels nn)
add_library(rollick_runtime SHARED ${runtime_sources})
target_link_libraries(rollick_runtime PRIVATE $<BUILD_INTERFACE:rollick_internal> $<BUILD_INTERFACE:${rollick_highway}>
  ${CMAKE_DL_LIBS})
target_include_directories(rollick_runtime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(rollick_runtime PUBLIC cxx_std_20)

rollick_sources(engine_sources games logic envs search evaluate learn report run)
rollick_embed(embedded_configs configs run/embedded.h configs *.toml)
rollick_embed(embedded_page page report/html.h src/report/page *)
rollick_embed(embedded_demo demo logic/graph.h examples/family *.txt)
add_library(rollick SHARED ${engine_sources} ${embedded_configs} ${embedded_page} ${embedded_demo})
target_link_libraries(rollick PUBLIC rollick_runtime PRIVATE $<BUILD_INTERFACE:rollick_internal>)
add_library(rollick::rollick ALIAS rollick)

rollick_sources(command_sources cli)
list(FILTER command_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(rollick_commands OBJECT ${command_sources})
target_link_libraries(rollick_commands PUBLIC rollick rollick_internal PRIVATE CLI11::CLI11)
target_compile_options(rollick_commands PRIVATE -O0)  # It only parses and prints, and CLI11 is slow to optimise.
add_executable(rollick_cli src/cli/main.cpp)
target_link_libraries(rollick_cli PRIVATE rollick_commands)
set_target_properties(rollick_cli PROPERTIES OUTPUT_NAME rollick)

set_target_properties(rollick_runtime rollick rollick_commands PROPERTIES UNITY_BUILD ${ROLLICK_UNITY} UNITY_BUILD_MODE GROUP)

if(ROLLICK_PYTHON)
  include(cmake/python.cmake)
endif()
if(ROLLICK_TORCH)
  add_subdirectory(modules/torch)
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/librollick_torch.so)  # One from an earlier set-up would go stale.
endif()
include(cmake/install.cmake)

if(ROLLICK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

option(ROLLICK_MICRO "Build the micro-benchmarks" OFF)
if(ROLLICK_MICRO)
  add_subdirectory(bench/micro)
endif()
