set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_library(rollick_mpi SHARED module.cpp)
target_link_libraries(rollick_mpi PRIVATE rollick_runtime rollick_internal MPI::MPI_CXX)
set_target_properties(rollick_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
rollick_module(rollick_mpi)
