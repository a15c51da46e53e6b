# Calls nvcc itself, since CMake's CUDA language wants a whole toolkit, which PyPI's compiler is not.
if(NOT ROLLICK_NVCC OR NOT EXISTS ${torch_root}/lib/libtorch_cuda.so)
  message(FATAL_ERROR "The cuda module needs nvcc and a torch for CUDA; 'pip install nvidia-cuda-nvcc' gets the first")
endif()
file(REAL_PATH ${ROLLICK_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
file(STRINGS ${torch_root}/version.py torch_cuda REGEX "^cuda")
string(REGEX REPLACE ".*'([0-9]+).*" "\\1" torch_cuda "${torch_cuda}")
execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release ${torch_cuda}\\.")
  message(FATAL_ERROR "torch is for CUDA ${torch_cuda}, and ${nvcc} is not; set ROLLICK_NVCC, or ROLLICK_CUDA=OFF")
endif()
find_library(cudart libcudart.so.${torch_cuda} NO_CACHE REQUIRED
  HINTS ${torch_root}/../nvidia/cu${torch_cuda}/lib ${torch_root}/../nvidia/cuda_runtime/lib ${nvcc_folder}/../lib64)

# Warning 554 is of a const View converting to itself.
# Machine code for the T4, the A100 and the H100, and PTX, which later GPUs compile for themselves.
add_custom_command(OUTPUT kernels.o DEPENDS kernels.cu DEPFILE kernels.d VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O2 --expt-relaxed-constexpr -Xcompiler -fPIC -diag-suppress 554
    -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]
    "$<$<BOOL:${ROLLICK_WERROR}>:-Werror;all-warnings>" -I${rollick_root}/src -I${rollick_root}/modules
    "-I$<JOIN:$<TARGET_PROPERTY:rollick_runtime,INTERFACE_INCLUDE_DIRECTORIES>,;-I>" -MD -MF kernels.d -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.o)

add_library(rollick_cuda MODULE module.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
target_include_directories(rollick_cuda PRIVATE ..)
target_include_directories(rollick_cuda SYSTEM PRIVATE ${nvcc_folder}/../include)
target_link_libraries(rollick_cuda PRIVATE rollick_torch rollick_runtime rollick_internal libtorch
  ${torch_root}/lib/libtorch_cuda.so ${torch_root}/lib/libc10_cuda.so ${cudart})
# libtorch_cuda registers its operators when it is loaded, so it must stay linked. Every name of ours must be found.
target_link_options(rollick_cuda PRIVATE LINKER:--no-as-needed LINKER:-z,defs)
target_compile_options(rollick_cuda PRIVATE -O1)
cmake_path(GET cudart PARENT_PATH cudart_folder)
rollick_module(rollick_cuda ${torch_root}/lib ${cudart_folder})
