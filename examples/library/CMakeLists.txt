cmake_minimum_required(VERSION 3.22)
project(example LANGUAGES CXX)

find_package(cugat 0.1 REQUIRED)

add_executable(train train.cpp)
target_link_libraries(train PRIVATE cugat::cugat)

add_executable(attend attend.cpp)
target_link_libraries(attend PRIVATE cugat::cugat)
