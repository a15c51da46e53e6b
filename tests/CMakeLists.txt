include(GoogleTest)

# rollick_test_program(NAME LIBRARY...)
function(rollick_test_program name)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} rollick_internal GTest::gtest_main)
  target_include_directories(${name} PRIVATE .)
  target_compile_definitions(${name} PRIVATE ROLLICK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES PROPERTIES LABELS ${name})
endfunction()

set(in_tests ROOT ${CMAKE_CURRENT_SOURCE_DIR} LEVEL ${ROLLICK_COLD_LEVEL})
rollick_test_program(runtime_test rollick_runtime)
rollick_unit(runtime_test runtime_tests ${in_tests} SOURCES core kernels nn policy deploy)
rollick_test_program(engine_test rollick)
rollick_unit(engine_test engine_tests ${in_tests} SOURCES games envs search evaluate learn report train sweep domains
  EXCEPT envs/trace domains/rocket_league)

add_executable(env_trace envs/trace/main.cpp)
target_link_libraries(env_trace PRIVATE rollick rollick_internal)
target_include_directories(env_trace PRIVATE .)
target_compile_options(env_trace PRIVATE -O0)

if(ROLLICK_TORCH)
  # Only the mock sees LibTorch's headers, since those bring another fmt.
  add_library(mock_gpu STATIC)
  rollick_unit(mock_gpu mock_gpu ROOT ${CMAKE_CURRENT_SOURCE_DIR} LEVEL -O0 SOURCES torch/mock_*.cpp)
  target_link_libraries(mock_gpu PRIVATE rollick_torch rollick_runtime rollick_internal libtorch)
  target_include_directories(mock_gpu PRIVATE . ../modules)

  add_executable(torch_test)
  rollick_unit(torch_test torch_tests ${in_tests} SOURCES torch/*_test.cpp)
  target_link_libraries(torch_test PRIVATE mock_gpu rollick rollick_internal GTest::gtest_main)
  target_include_directories(torch_test PRIVATE . ../modules)
  if(TARGET rollick_cuda)
    add_dependencies(torch_test rollick_cuda)
  endif()
  # LibTorch is slow to load, so these tests share two processes.
  add_test(NAME torch COMMAND torch_test --gtest_filter=-*/cuda:*/mps)
  add_test(NAME gpu COMMAND torch_test --gtest_filter=*/cuda:*/mps)
  set_tests_properties(torch gpu PROPERTIES LABELS torch_test FAIL_REGULAR_EXPRESSION "Running 0 tests")
endif()

if(ROLLICK_ROCKETSIM)
  add_executable(rocket_league_trace domains/rocket_league/trace.cpp)
  target_link_libraries(rocket_league_trace PRIVATE rollick rollick_internal)
  target_compile_options(rocket_league_trace PRIVATE -O0)
  add_dependencies(rocket_league_trace rollick_rocket_league)
endif()
