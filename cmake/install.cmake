include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(rollick_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
# Highway has a folder of its own, so that it never replaces or shadows the system's copy.
set_target_properties(rollick rollick_runtime PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/rollick")
set_target_properties(rollick_runtime PROPERTIES EXPORT_NAME runtime)

if(NOT SKBUILD)  # A wheel holds no links, and its command is a Python script.
  set_target_properties(rollick rollick_runtime PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS rollick_cli)
endif()
install(TARGETS rollick rollick_runtime EXPORT rollick)
install(DIRECTORY include/rollick TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

get_target_property(highway_type ${rollick_highway} TYPE)
if(highway_type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS ${rollick_highway} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rollick)
endif()
FetchContent_GetProperties(hwy)
find_file(HIGHWAY_LICENSE NAMES LICENSE copyright NO_DEFAULT_PATH
  PATHS ${hwy_SOURCE_DIR} /usr/share/doc/libhwy1 /usr/share/doc/libhwy1t64 /usr/share/licenses/highway)
if(HIGHWAY_LICENSE)
  install(FILES ${HIGHWAY_LICENSE} TYPE DOC RENAME LICENSE.highway)
else()
  message(WARNING "Highway's licence was not found; set HIGHWAY_LICENSE to its path before you share an installation")
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rollick)
install(EXPORT rollick NAMESPACE rollick:: FILE rollickConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rollickConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/rollickConfigVersion.cmake DESTINATION ${package_folder})
