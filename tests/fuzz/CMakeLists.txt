# A project of its own, which scripts/fuzz builds with Clang: the readers, and no kernels.
cmake_minimum_required(VERSION 3.22)
project(cugat_fuzz LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include_directories(${root} ${root}/include)
add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

add_library(cugat_base STATIC
  ${root}/kernels/base/runtime/limits.cpp ${root}/kernels/base/graph/graph_check.cpp)
add_subdirectory(${root}/host/graph graph)
add_subdirectory(${root}/host/io io)
add_subdirectory(${root}/host/data data)

add_executable(cugat-fuzz main.cpp targets.cpp)
target_link_libraries(cugat-fuzz PRIVATE cugat_data cugat_io)
target_link_options(cugat-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
