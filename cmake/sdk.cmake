# Installs what `rollick install` builds modules from: their sources, our headers, and those of the libraries that our
# headers include. See src/core/modules.h and modules/CMakeLists.txt.

if(WIN32)  # It lies beside the runtime library.
  set(sdk ${CMAKE_INSTALL_BINDIR}/rollick/sdk)
else()
  set(sdk ${CMAKE_INSTALL_LIBDIR}/rollick/sdk)
endif()
cmake_path(NORMAL_PATH sdk)

install(DIRECTORY modules DESTINATION ${sdk} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY src DESTINATION ${sdk} FILES_MATCHING PATTERN *.h)
install(FILES requirements-rocketsim.txt requirements-rocket-league.txt DESTINATION ${sdk})
get_target_property(fmt_headers headers::fmt INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY ${fmt_headers}/fmt DESTINATION ${sdk}/libraries)

file(CONFIGURE OUTPUT installation.cmake CONTENT "set(rollick_VERSION ${rollick_VERSION})\nset(ROLLICK_PROFILER ${ROLLICK_PROFILER})\n")
install(FILES cmake/compiler.cmake cmake/modules.cmake cmake/units.cmake ${PROJECT_BINARY_DIR}/installation.cmake
  DESTINATION ${sdk}/cmake)
install(EXPORT rollick FILE libraries.cmake DESTINATION ${sdk}/cmake)
