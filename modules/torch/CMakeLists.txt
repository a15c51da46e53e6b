# Takes headers and libraries straight from the wheel, since its own CMake package wants a CUDA toolkit.
# -E undoes pip's isolation of a build, which hides the user's packages.
execute_process(
  COMMAND ${ROLLICK_TORCH} -E -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
  OUTPUT_VARIABLE torch_root OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "ROLLICK_TORCH names the Python '${ROLLICK_TORCH}', which has no torch; run 'pip install torch' with it")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${torch_root}/version.py)
file(STRINGS ${torch_root}/version.py torch_version REGEX "^__version__ = ")
string(REGEX REPLACE ".*'(.+)'.*" "\\1" torch_version "${torch_version}")
if(torch_version VERSION_LESS 2.7)  # Earlier wheels have another C++ ABI.
  message(FATAL_ERROR "The torch module needs torch 2.7 or later, but '${ROLLICK_TORCH}' has ${torch_version}")
endif()

add_library(libtorch INTERFACE IMPORTED GLOBAL)
target_include_directories(libtorch INTERFACE ${torch_root}/include)
target_link_libraries(libtorch INTERFACE ${torch_root}/lib/libtorch_cpu${CMAKE_SHARED_LIBRARY_SUFFIX}
  ${torch_root}/lib/libc10${CMAKE_SHARED_LIBRARY_SUFFIX})

add_library(rollick_torch SHARED)
rollick_unit(rollick_torch torch ROOT ${rollick_root}/modules LEVEL -O1 SOURCES torch)  # Its time goes in LibTorch.
target_include_directories(rollick_torch PRIVATE ..)
target_link_libraries(rollick_torch PRIVATE rollick_runtime rollick_internal libtorch)
target_compile_definitions(rollick_torch PRIVATE ROLLICK_TORCH_VERSION="${torch_version}")
rollick_module(rollick_torch ${torch_root}/lib)

find_program(ROLLICK_NVCC nvcc HINTS ${torch_root}/../nvidia/cu13/bin PATHS /usr/local/cuda/bin)
if(ROLLICK_CUDA STREQUAL auto AND NOT (ROLLICK_NVCC AND EXISTS ${torch_root}/lib/libtorch_cuda.so))
  message(STATUS "rollick: no cuda module, since that needs nvcc and a torch for CUDA")
elseif(ROLLICK_CUDA)
  add_subdirectory(../cuda ../cuda)
endif()
