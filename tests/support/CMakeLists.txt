add_library(cugat_test_support INTERFACE)
target_link_libraries(cugat_test_support INTERFACE GTest::gmock GTest::gtest_main)
# The time goes to the code under test, so optimising the tests fully would only slow the build.
target_compile_options(cugat_test_support INTERFACE -Og)

add_library(cugat_real_devices OBJECT real_devices.cpp)
target_link_libraries(cugat_real_devices PUBLIC cugat_test_support)
if(CUDAToolkit_FOUND)
  add_library(cugat_emulated_device OBJECT emulated_device.cpp)
  target_link_libraries(cugat_emulated_device PUBLIC cugat_test_support)
endif()

# cugat_device_tests(NAME SOURCES ... [LIBRARIES ...] [REAL_SOURCES ...] [EMULATED_SOURCES ...])
#
# Compiles SOURCES once, as the target NAME-objects, and links them twice: NAME runs on the CPU and
# a real GPU, and NAME-emulated, which needs the toolkit's headers, on the emulated device.
# LIBRARIES must not link a CUDA back end themselves.
function(cugat_device_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;REAL_SOURCES;EMULATED_SOURCES")
  add_library(${name}-objects OBJECT ${arg_SOURCES})
  target_link_libraries(${name}-objects PUBLIC cugat_test_support ${arg_LIBRARIES})

  add_executable(${name} ${arg_REAL_SOURCES} $<TARGET_OBJECTS:cugat_real_devices>)
  target_link_libraries(${name} PRIVATE ${name}-objects ${arg_LIBRARIES} cugat_cuda)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)

  if(CUDAToolkit_FOUND)
    add_executable(${name}-emulated ${arg_EMULATED_SOURCES} $<TARGET_OBJECTS:cugat_emulated_device>)
    target_link_libraries(${name}-emulated PRIVATE
      ${name}-objects ${arg_LIBRARIES} cugat_cuda_emulated)
    gtest_discover_tests(${name}-emulated
      DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
  endif()
endfunction()
