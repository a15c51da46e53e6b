# macOS on Apple silicon, with the zig that `scripts/test --ports` installs. Nothing here can run the result.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
file(GLOB zig ${CMAKE_CURRENT_LIST_DIR}/../../build/zig/ziglang/zig)
set(CMAKE_C_COMPILER ${zig} cc -target aarch64-macos.13.3)
set(CMAKE_CXX_COMPILER ${zig} c++ -target aarch64-macos.13.3)
find_program(CMAKE_AR llvm-ar-19 REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib-19 REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 REQUIRED)
# With modules, Apple's math.h and zig's float.h each leave macros to the other. zig would sanitize what it does not optimise.
set(CMAKE_CXX_FLAGS_INIT "-fno-cxx-modules -fno-sanitize=undefined")
