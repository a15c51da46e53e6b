include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(rollick_cli PROPERTIES INSTALL_RPATH "${rollick_own_folder}/${bin_to_lib}")
# Highway has a folder of its own, so that it never replaces or shadows the system's copy.
set_target_properties(rollick rollick_runtime PROPERTIES INSTALL_RPATH "${rollick_own_folder};${rollick_own_folder}/rollick")
set_target_properties(rollick_runtime PROPERTIES EXPORT_NAME runtime)

if(NOT SKBUILD)  # A wheel holds no links, and its command is a Python script.
  set_target_properties(rollick rollick_runtime PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS rollick_cli)
endif()
install(TARGETS rollick rollick_runtime EXPORT rollick)
if(MINGW)  # Windows has none of the compiler's own libraries. They go beside ours, in the build folder too.
  foreach(name libstdc++-6 libgcc_s_seh-1 libwinpthread-1)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}.dll OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
    cmake_path(ABSOLUTE_PATH found BASE_DIRECTORY ${compiler_folder})
    file(COPY ${found} DESTINATION ${PROJECT_BINARY_DIR} FOLLOW_SYMLINK_CHAIN)
    install(FILES ${found} TYPE BIN)
  endforeach()
endif()
install(DIRECTORY include/rollick TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

get_target_property(highway_type ${rollick_highway} TYPE)
if(highway_type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS ${rollick_highway} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rollick)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rollick)
install(EXPORT rollick NAMESPACE rollick:: FILE rollickConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rollickConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rollickConfigVersion.cmake DESTINATION ${package_folder})
