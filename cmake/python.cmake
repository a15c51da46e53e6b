find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# For Python 3.12 and later, a wheel is built against the stable ABI.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP)
rollick_unit(_native bindings SOURCES bindings)
target_link_libraries(_native PRIVATE rollick_parser)

if(SKBUILD)
  set_target_properties(_native PROPERTIES INSTALL_RPATH "${rollick_own_folder}/${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS _native LIBRARY DESTINATION .)
  file(GLOB license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  install(FILES ${license} TYPE DOC RENAME LICENSE.nanobind)
  return()
endif()

# With python/ of the build folder on PYTHONPATH, the package runs from the source tree as it is.
set(package ${PROJECT_BINARY_DIR}/python/rollick)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
set(source ${PROJECT_SOURCE_DIR}/python/rollick)
file(GLOB_RECURSE stale ${package}/*.py ${package}/*.pyi)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${source} ${source}/*.py ${source}/*.pyi)
file(REMOVE ${stale} ${package}/include)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${source}/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)
