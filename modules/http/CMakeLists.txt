add_library(rollick_http SHARED module.cpp)
target_link_libraries(rollick_http PRIVATE rollick_internal ${rollick_httplib} $<$<BOOL:${WIN32}>:ws2_32>)
target_compile_options(rollick_http PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-Og>)
rollick_module(rollick_http)
