# rollick_internal holds what every file of ours is compiled with.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
# -O3 builds more slowly and runs no faster: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# What a search path for libraries calls the folder of the file that it is in.
if(APPLE)
  set(rollick_own_folder @loader_path)
else()
  set(rollick_own_folder $ORIGIN)
endif()

find_package(Threads REQUIRED)
add_library(rollick_internal INTERFACE)
target_include_directories(rollick_internal INTERFACE ${rollick_root}/src)
target_link_libraries(rollick_internal INTERFACE Threads::Threads)
target_compile_definitions(rollick_internal INTERFACE FMT_HEADER_ONLY ROLLICK_VERSION="${rollick_VERSION}"
  ROLLICK_PROFILER=$<IF:$<BOOL:${ROLLICK_PROFILER}>,true,false>
  ROLLICK_LIBRARY_PREFIX="${CMAKE_SHARED_LIBRARY_PREFIX}" ROLLICK_LIBRARY_SUFFIX="${CMAKE_SHARED_LIBRARY_SUFFIX}")

if(MSVC)
  target_compile_options(rollick_internal INTERFACE /utf-8 /bigobj /Zc:preprocessor)
  target_link_options(rollick_internal INTERFACE /STACK:8388608)
else()
  target_compile_options(rollick_internal INTERFACE
    "$<$<BOOL:${ROLLICK_WERROR}>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion;-Werror>"
    -ffp-contract=off  # A result must not depend on which products the compiler chose to fuse.
    -fno-math-errno -fvisibility-inlines-hidden)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(rollick_internal INTERFACE -Wno-dangling-reference)  # It takes every span for a temporary's.
endif()
if(LINUX)  # Calls inside one library go straight to their function.
  target_compile_options(rollick_internal INTERFACE -fno-semantic-interposition)
  target_link_options(rollick_internal INTERFACE LINKER:-Bsymbolic-functions)
endif()
if(WIN32)
  target_compile_definitions(rollick_internal INTERFACE NOMINMAX=1 _WIN32_WINNT=0x0A00 TOML_ENABLE_WINDOWS_COMPAT=0)
endif()
if(MINGW)
  # g++ does not align the AVX vectors that it spills to the stack there (its bug 54412).
  target_compile_options(rollick_internal INTERFACE "$<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move,-mbig-obj>")
  target_link_options(rollick_internal INTERFACE LINKER:--stack,8388608)
endif()

if(ROLLICK_SANITIZE)
  target_compile_options(rollick_internal INTERFACE -fsanitize=${ROLLICK_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(rollick_internal INTERFACE -fsanitize=${ROLLICK_SANITIZE})
endif()
