# With rollick installed in PREFIX:
#   cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build
#   rollick train ppo cartpole --out run
#   build/balance run
#   build/decide run 0 0 0.1 1
cmake_minimum_required(VERSION 3.25)
project(balance LANGUAGES C CXX)

find_package(rollick REQUIRED)

add_executable(balance balance.cpp)
target_link_libraries(balance PRIVATE rollick::runtime)

add_executable(decide decide.c)
target_link_libraries(decide PRIVATE rollick::runtime)
