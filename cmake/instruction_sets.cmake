# Sets rollick_highway_options, which choose the instruction sets that the kernels are compiled for. On x86-64 the scalar
# kernels are always there. Every ARM64 processor has NEON.

# The kernels hold vectors in arrays, which SVE and RVV forbid. Highway's other targets add build time and no speed.
set(wanted HWY_AVX3 HWY_AVX2 HWY_SSE4)

if(ROLLICK_INSTRUCTION_SETS STREQUAL host AND NOT MSVC)
  file(TOUCH ${PROJECT_BINARY_DIR}/empty.cpp)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E ${PROJECT_BINARY_DIR}/empty.cpp
    OUTPUT_VARIABLE host_macros ERROR_QUIET)
  if(host_macros MATCHES __AVX512BW__)
    set(wanted HWY_AVX3)
  elseif(host_macros MATCHES __AVX2__)
    set(wanted HWY_AVX2)
  else()
    set(wanted HWY_SSE4)
  endif()
elseif(NOT ROLLICK_INSTRUCTION_SETS MATCHES "^(all|host)$")
  message(FATAL_ERROR "ROLLICK_INSTRUCTION_SETS is '${ROLLICK_INSTRUCTION_SETS}'; expected all or host")
endif()

# The lowest bit is the best of the NEON targets that the compiler may assume.
list(APPEND wanted "(HWY_BASELINE_NEON&-HWY_BASELINE_NEON)" HWY_SCALAR)
list(JOIN wanted | wanted)
set(rollick_highway_options "-DHWY_DISABLED_TARGETS=(~(${wanted}))" -DHWY_BROKEN_EMU128=1)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ would move a block's loads ahead of its products, and then have no registers left for all the sums.
  list(APPEND rollick_highway_options -fno-schedule-insns)
endif()
