# With rollick installed in PREFIX:
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build
#   build/busker
cmake_minimum_required(VERSION 3.25)
project(busker LANGUAGES CXX)

find_package(rollick REQUIRED)

add_executable(busker busker.cpp)
target_link_libraries(busker PRIVATE rollick::rollick)
