cmake_minimum_required(VERSION 3.25)
project(rollick VERSION 0.1.0 DESCRIPTION "A fast reinforcement-learning engine" LANGUAGES CXX)

option(ROLLICK_PROFILER "Compile in the profiler's zones and counters" ON)
option(ROLLICK_PYTHON "Build the Python extension" OFF)
option(ROLLICK_UNITY "Compile many files as one, which is faster from cold" ON)
option(ROLLICK_MPI "Build the mpi module" OFF)
option(ROLLICK_TESTS "Build the tests" OFF)
option(ROLLICK_WERROR "Turn on many compiler warnings, as errors" OFF)
set(ROLLICK_TORCH "" CACHE STRING "A Python whose torch to build the torch module against")
set(ROLLICK_CUDA auto CACHE STRING "With the torch module, build the cuda one: ON, OFF, or auto for if it can be")
set(ROLLICK_ROCKETSIM "" CACHE FILEPATH "RocketSim's source archive, to build the rocket_league module from")
set(ROLLICK_INSTRUCTION_SETS all CACHE STRING "The kernels' instruction sets: all, or host for this machine's best")
set(ROLLICK_KERNEL_LEVEL "" CACHE STRING "The optimisation level of the kernels, if not the build's own")
set(ROLLICK_COLD_LEVEL -Og CACHE STRING "The optimisation level of code that takes none of a run's time")
set(ROLLICK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(rollick_root ${PROJECT_SOURCE_DIR})
if(WIN32)  # A program finds the DLLs that lie beside it, and so does a Python extension.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(SKBUILD)
    set(CMAKE_INSTALL_BINDIR .)
  endif()
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/instruction_sets.cmake)
include(cmake/units.cmake)

# The linker keeps the first copy of an inline function, so each library lists its cold unit last.
set(plain_kernels kernels/convolution_index.cpp kernels/dot_products.cpp kernels/targets.cpp)
set(cold_runtime core/os core/archive.cpp core/json.cpp core/modules.cpp core/options.cpp core/settings.cpp core/text.cpp
  nn/actor_critic.cpp nn/blocks.cpp nn/body.cpp nn/imported_graph.cpp nn/layer_list.cpp nn/modules.cpp nn/network_check.cpp nn/trunk.cpp
  policy/offsets.cpp policy/policy.cpp nn/spec_json.cpp deploy/onnx)
add_library(rollick_runtime SHARED)
rollick_unit(rollick_runtime kernels HIGHWAY LEVEL ${ROLLICK_KERNEL_LEVEL} OPTIONS ${rollick_highway_options}
  SOURCES kernels EXCEPT ${plain_kernels})
rollick_unit(rollick_runtime runtime OPTIONS ${rollick_highway_options}
  SOURCES core ${plain_kernels} nn policy deploy EXCEPT ${cold_runtime})
rollick_unit(rollick_runtime cold_runtime LEVEL ${ROLLICK_COLD_LEVEL} SOURCES ${cold_runtime} EXCEPT core/os)
# The systems' headers define many short macros, so they are kept to a unit of their own.
if(WIN32)
  rollick_unit(rollick_runtime os LEVEL ${ROLLICK_COLD_LEVEL} SOURCES core/os EXCEPT core/os/posix)
  target_link_libraries(rollick_runtime PRIVATE ws2_32)
else()
  rollick_unit(rollick_runtime os LEVEL ${ROLLICK_COLD_LEVEL} SOURCES core/os EXCEPT core/os/windows)
endif()
target_link_libraries(rollick_runtime PRIVATE $<BUILD_INTERFACE:rollick_internal> $<BUILD_INTERFACE:${rollick_highway}>
  $<BUILD_INTERFACE:rollick_utf8proc> ${CMAKE_DL_LIBS})
target_include_directories(rollick_runtime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(rollick_runtime PUBLIC cxx_std_20)
add_library(rollick::runtime ALIAS rollick_runtime)

set(metrics report/curves.cpp report/metrics_log.cpp report/tensorboard.cpp)  # They work on every row of a run.
set(parser cli/command_line.cpp cli/parser.cpp)
set(cold_engine games/azul_text.cpp games/game_record.cpp games/notation.cpp evaluate/engine_player.cpp evaluate/tournament.cpp
  envs/*conformance.cpp envs/env_source.cpp envs/grid/builder.cpp
  envs/grid/map.cpp envs/no_env.cpp envs/python_env.cpp envs/registry.cpp search/options.cpp evaluate/ladder.cpp learn/options.cpp
  learn/curriculum.cpp learn/distill/shrink.cpp learn/off_policy/objective.cpp learn/off_policy/algorithm.cpp
  learn/off_policy/sac.cpp learn/off_policy/td3.cpp learn/off_policy/dqn.cpp learn/off_policy/clone.cpp learn/off_policy/iql.cpp
  learn/off_policy/offline.cpp learn/ppo/algorithm.cpp learn/ppo/roles.cpp learn/q/summary.cpp train commands sweep
  bench/bench.cpp bench/comparison.cpp domains/built_in.cpp domains/registration.cpp domains/options.cpp
  domains/commands.cpp domains/output.cpp domains/narde/text.cpp domains/narde/web_board.cpp domains/proofs/query_engine.cpp
  domains/proofs/ranker/algorithm.cpp  domains/proofs/logic/graph_files.cpp domains/proofs/logic/column_names.cpp
  domains/rocket_league/match.cpp domains/rocket_league/env/physics.cpp domains/rocket_league/env/replay.cpp cli)
add_library(rollick SHARED)
rollick_unit(rollick envs SOURCES games envs domains EXCEPT ${cold_engine})
rollick_unit(rollick learners SOURCES search evaluate learn ${metrics} bench EXCEPT ${cold_engine})
rollick_unit(rollick cold_engine LEVEL ${ROLLICK_COLD_LEVEL} SOURCES report ${cold_engine} EXCEPT ${metrics} ${parser} cli/main.cpp)
rollick_embed(configs configs *.toml)
rollick_embed(page src/report/page *)
rollick_embed(play_page src/commands/web/page *)
rollick_embed(narde_board src/domains/narde *.js)
rollick_embed(demo examples/family *.txt)
rollick_embed(replay src/domains/rocket_league/env *.html)
foreach(domain narde proofs rocket_league)
  rollick_embed(${domain}_configs src/domains/${domain}/configs *.toml)
endforeach()
rollick_add_embedded(rollick)
target_link_libraries(rollick PUBLIC rollick_runtime PRIVATE $<BUILD_INTERFACE:rollick_internal> $<BUILD_INTERFACE:headers::flatbuffers>)
add_library(rollick::rollick ALIAS rollick)

add_library(rollick_parser OBJECT)
rollick_unit(rollick_parser parser LEVEL -O0 SOURCES ${parser})  # CLI11 is slow to optimise.
target_link_libraries(rollick_parser PUBLIC rollick rollick_internal PRIVATE headers::cli11)
add_executable(rollick_cli src/cli/main.cpp)
target_link_libraries(rollick_cli PRIVATE rollick_parser)
set_target_properties(rollick_cli PROPERTIES OUTPUT_NAME rollick)

if(ROLLICK_PYTHON)
  include(cmake/python.cmake)
endif()
include(cmake/modules.cmake)
add_subdirectory(modules/http)
include(cmake/install.cmake)
include(cmake/sdk.cmake)

if(ROLLICK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

option(ROLLICK_MICRO "Build the micro-benchmarks" OFF)
if(ROLLICK_MICRO)
  add_subdirectory(bench/micro)
  add_subdirectory(bench/narde_values)
endif()
