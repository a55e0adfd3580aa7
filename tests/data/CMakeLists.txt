find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(cugat-data-tests
  files_test.cpp formats_test.cpp layouts_test.cpp limits_test.cpp tables_test.cpp
  loopback_server.cpp support.cpp ../fuzz/targets.cpp)
set_property(SOURCE support.cpp PROPERTY
  COMPILE_DEFINITIONS CUGAT_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
# The time goes to the libraries under test, so optimising the tests would only slow the build.
target_compile_options(cugat-data-tests PRIVATE -O0)
target_link_libraries(cugat-data-tests PRIVATE
  cugat_data cugat_io cugat_test_support Threads::Threads ZLIB::ZLIB ${ZIP_LIBRARY})
gtest_discover_tests(cugat-data-tests DISCOVERY_MODE PRE_TEST)
