cmake_minimum_required(VERSION 3.22)
project(cugat VERSION 0.1.0 DESCRIPTION "Graph Attention Networks in C++20 and CUDA" LANGUAGES CXX)

option(CUGAT_CUDA "Build the CUDA back end if a toolkit is found" ON)
option(CUGAT_TESTS "Build the tests and the emulated device" OFF)
option(CUGAT_BENCH "Build cugat-bench" ${CUGAT_TESTS})
option(CUGAT_SANITIZE "Build with ASan and UBSan, leaving out what only nvcc compiles" OFF)
option(CUGAT_WERROR "Treat warnings as errors" OFF)

include(cmake/Options.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(kernels)
if(SKBUILD) # The Python package needs the kernels alone.
  add_subdirectory(python)
  return()
endif()

add_subdirectory(host)
if(CUGAT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CUGAT_BENCH)
  add_subdirectory(bench)
endif()
