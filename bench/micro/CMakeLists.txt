add_executable(rollick_micro)
rollick_unit(rollick_micro micro ROOT ${PROJECT_SOURCE_DIR}/bench SOURCES micro)
target_include_directories(rollick_micro PRIVATE ..)
target_link_libraries(rollick_micro PRIVATE rollick rollick_internal benchmark::benchmark)
