# Sets rollick_highway_options, which choose the instruction sets that the kernels are compiled for. The scalar kernels
# are always there.

# The kernels hold vectors in arrays, which SVE and RVV forbid. The other two add build time and no speed.
set(disabled HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV HWY_SSSE3 HWY_AVX3_DL)

if(ROLLICK_INSTRUCTION_SETS STREQUAL host)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null OUTPUT_VARIABLE host_macros)
  if(host_macros MATCHES __AVX512BW__)
    list(APPEND disabled HWY_AVX2 HWY_SSE4)
  elseif(host_macros MATCHES __AVX2__)
    list(APPEND disabled HWY_AVX3 HWY_SSE4)
  else()
    list(APPEND disabled HWY_AVX3 HWY_AVX2)
  endif()
elseif(NOT ROLLICK_INSTRUCTION_SETS STREQUAL all)
  message(FATAL_ERROR "ROLLICK_INSTRUCTION_SETS is '${ROLLICK_INSTRUCTION_SETS}'; expected all or host")
endif()

list(JOIN disabled | disabled)
set(rollick_highway_options "-DHWY_DISABLED_TARGETS=(${disabled})")
