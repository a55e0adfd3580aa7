find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(Threads REQUIRED)

# NVIDIA's headers are the real ones; none of its libraries is linked.
add_library(cugat_emulator STATIC
  arena.cpp cublas.cpp cusparse.cpp cusparse_descriptors.cpp graphs.cpp instructions.cpp
  machine.cpp memory.cpp runtime.cpp scheduler.cpp spgemm.cpp streams.cpp)
foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
  target_include_directories(cugat_emulator SYSTEM PUBLIC ${folder})
  if(EXISTS ${folder}/cccl)
    target_include_directories(cugat_emulator SYSTEM PUBLIC ${folder}/cccl)
  endif()
endforeach()
target_link_libraries(cugat_emulator PRIVATE Boost::context PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(cugat_emulator PRIVATE -O2 -ftree-vectorize)
if(CUGAT_SANITIZE) # Kernels are instrumented; the emulator only tells ASan what they may touch.
  target_compile_options(cugat_emulator PRIVATE -fno-sanitize=all)
  target_compile_definitions(cugat_emulator PRIVATE CUGAT_SANITIZE)
endif()

# Makes a static library of CUDA sources, compiled as C++ for the emulated device. A source's
# language is set for a whole directory, so each .cu is included from a generated .cpp, which leaves
# it free to be compiled by nvcc as well.
function(cugat_emulate target)
  set(sources "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    if(source MATCHES "\\.cu$")
      cmake_path(GET source FILENAME name)
      set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${target}.sources/${name}.cpp)
      file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
      set(source ${wrapper})
    endif()
    list(APPEND sources ${source})
  endforeach()
  add_library(${target} STATIC ${sources})
  target_compile_definitions(${target} PRIVATE
    CUGAT_EMULATED THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  target_compile_options(${target} PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing
    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(CUGAT_SANITIZE) # Thrust picks overloads by references to null. ASan still stops a null access.
    target_compile_options(${target} PRIVATE -fno-sanitize=null)
  endif()
  target_link_libraries(${target} PUBLIC cugat_emulator)
endfunction()

if(CUGAT_CUDA_SOURCES)
  cugat_emulate(cugat_cuda_emulated ${CUGAT_CUDA_SOURCES})
  target_link_libraries(cugat_cuda_emulated PUBLIC cugat_cpu)
endif()

add_executable(cugat-emulator-tests
  instructions_test.cpp kernel_test.cpp library_test.cpp runtime_test.cpp)
target_compile_definitions(cugat-emulator-tests PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_compile_options(cugat-emulator-tests PRIVATE -fno-strict-aliasing)
target_link_libraries(cugat-emulator-tests PRIVATE cugat_emulator cugat_test_support)
gtest_discover_tests(cugat-emulator-tests DISCOVERY_MODE PRE_TEST)
