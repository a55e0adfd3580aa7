cmake_minimum_required(VERSION 3.22)

# A default that the user's own flags replace. It must be set before project() sets CMake's.
if(CUGAT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1" CACHE STRING "Flags of the Release build")
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of the Release build")
endif()

project(cugat VERSION 0.1.0 DESCRIPTION "Graph Attention Networks in C++20 and CUDA" LANGUAGES CXX)

option(CUGAT_CUDA "Build the CUDA back end if a toolkit is found" ON)
option(CUGAT_TESTS "Build the tests and the emulated device" OFF)
option(CUGAT_BENCH "Build cugat-bench" ${CUGAT_TESTS})
option(CUGAT_PYTHON "Build the Python package into python/ of the build folder" OFF)
option(CUGAT_SANITIZE "Build with ASan and UBSan, leaving out what only nvcc compiles" OFF)
option(CUGAT_WERROR "Treat warnings as errors" OFF)

include(cmake/Options.cmake)
include(cmake/Cuda.cmake)
include(cmake/Layers.cmake)

add_subdirectory(kernels)
if(SKBUILD) # The Python package needs the kernels alone.
  add_subdirectory(python)
  return()
endif()

add_subdirectory(host)
include(cmake/Install.cmake)
if(CUGAT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CUGAT_PYTHON)
  add_subdirectory(python)
endif()
if(CUGAT_BENCH)
  add_subdirectory(bench)
endif()
