# Adds the optional modules that the options ask for, to the main build or to that of `rollick install`.

# rollick_module(TARGET [FOLDER...]): the folders have libraries that the module needs when it is loaded.
function(rollick_module target)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH "${rollick_own_folder};${ARGN}")
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
  foreach(user rollick_cli _native)  # Whatever builds the program or the package keeps the module up to date.
    if(TARGET ${user})
      add_dependencies(${user} ${target})
    endif()
  endforeach()
endfunction()

if(ROLLICK_TORCH)
  add_subdirectory(${rollick_root}/modules/torch modules/torch)
endif()
if(ROLLICK_ROCKETSIM)
  add_subdirectory(${rollick_root}/modules/rocket_league modules/rocket_league)
endif()
if(ROLLICK_MPI)
  add_subdirectory(${rollick_root}/modules/mpi modules/mpi)
endif()

foreach(module torch cuda rocket_league mpi)
  if(NOT TARGET rollick_${module})  # One from an earlier set-up would go stale.
    file(REMOVE ${PROJECT_BINARY_DIR}/${CMAKE_SHARED_LIBRARY_PREFIX}rollick_${module}${CMAKE_SHARED_LIBRARY_SUFFIX})
  endif()
endforeach()
