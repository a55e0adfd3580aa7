# A program of its own, since it forks, and so may not share a process with tests that use a device.
add_executable(cugat-autotune-tests autotune_test.cpp tuning_file_test.cpp)
target_link_libraries(cugat-autotune-tests PRIVATE cugat_autotune cugat_cuda_emulated cugat_test_support)
gtest_discover_tests(cugat-autotune-tests DISCOVERY_MODE PRE_TEST)
