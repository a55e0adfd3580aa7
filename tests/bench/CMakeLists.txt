find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(cugat-bench-tests bench_test.cpp)
target_link_libraries(cugat-bench-tests PRIVATE cugat_bench cugat_bench_gpu cugat_test_support)
gtest_discover_tests(cugat-bench-tests DISCOVERY_MODE PRE_TEST)
