file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rollick_micro ${sources})
target_link_libraries(rollick_micro PRIVATE rollick rollick_internal benchmark::benchmark)
