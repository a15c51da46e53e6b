# rollick_internal holds what every file of ours is compiled with.

# -O3 builds more slowly and runs no faster: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(rollick_internal INTERFACE)
target_include_directories(rollick_internal INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rollick_internal INTERFACE
  Threads::Threads nlohmann_json::nlohmann_json headers::fmt headers::protozero headers::tomlplusplus headers::xxhash)
target_compile_options(rollick_internal INTERFACE
  "$<$<BOOL:${ROLLICK_WERROR}>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Werror>"
  -ffp-contract=off  # A result must not depend on which products the compiler chose to fuse.
  -fno-math-errno -fno-semantic-interposition -fvisibility-inlines-hidden)
# Calls inside one library go straight to their function.
target_link_options(rollick_internal INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic-functions>)
target_compile_definitions(rollick_internal INTERFACE ROLLICK_VERSION="${PROJECT_VERSION}"
  ROLLICK_PROFILER=$<IF:$<BOOL:${ROLLICK_PROFILER}>,true,false>)

if(ROLLICK_SANITIZE)
  target_compile_options(rollick_internal INTERFACE -fsanitize=${ROLLICK_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(rollick_internal INTERFACE -fsanitize=${ROLLICK_SANITIZE})
endif()
