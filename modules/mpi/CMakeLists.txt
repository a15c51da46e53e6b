set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_library(rollick_mpi SHARED module.cpp)
target_link_libraries(rollick_mpi PRIVATE rollick_runtime rollick_internal MPI::MPI_CXX)
set_target_properties(rollick_mpi PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS rollick_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Whatever builds the program or the package keeps the module up to date.
add_dependencies(rollick_cli rollick_mpi)
if(ROLLICK_PYTHON)
  add_dependencies(_native rollick_mpi)
endif()
