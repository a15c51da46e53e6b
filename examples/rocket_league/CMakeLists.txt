# With rollick and its rocket_league module installed in PREFIX:
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build
#   build/striker train RUN
#   build/striker bot RUN
cmake_minimum_required(VERSION 3.25)
project(striker LANGUAGES CXX)

find_package(rollick REQUIRED)

add_executable(striker striker.cpp)
target_link_libraries(striker PRIVATE rollick::rollick)
