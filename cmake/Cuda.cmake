# Finds the toolkit and picks the architectures. Sets CUGAT_NVCC if nvcc compiles the CUDA back end,
# and CUDAToolkit_FOUND if its headers are there for the emulated device.
set(CUGAT_NVCC OFF)
if(CUGAT_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
if(NOT CUGAT_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA toolkit (12.4 or later) in use: building the CPU back end only")
  set(CUDAToolkit_FOUND OFF)
  return()
endif()
if(CUGAT_SANITIZE)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" present "${capabilities}")
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  set(architectures "")
  foreach(architecture IN LISTS present)
    if(NOT failed AND known MATCHES "sm_${architecture}\n")
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES architectures)
  if(NOT architectures) # PTX serves every card from Turing on.
    set(architectures 75-virtual)
    if(NOT CUGAT_NATIVE)
      list(PREPEND architectures 90-real)
    endif()
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures}) # Not cached, so each configuring looks again.
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
set(CUGAT_NVCC ON)
message(STATUS "CUDA ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}")

set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
endif()
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--extended-lambda;--expt-relaxed-constexpr>")
# The host code of these files only fills in arguments and launches.
add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<CONFIG:Release>>:-Xcompiler=-O1>)
# Every program holds a copy of the kernels. This takes a fifth of nvcc's time, and before CUDA 13
# it would also need a newer driver.
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13.0 AND NOT CUGAT_NATIVE)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>)
endif()

# cugat_cuda_unit(TARGET NAME SOURCES...) adds CUDA sources to a target, as one file in a unity
# build. CMake does this itself only from 3.31 on.
function(cugat_cuda_unit target name)
  set(sources ${ARGN})
  if(CMAKE_UNITY_BUILD)
    list(TRANSFORM sources REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
    list(JOIN sources "" content)
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${content}")
    set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  target_sources(${target} PRIVATE ${sources})
endfunction()
