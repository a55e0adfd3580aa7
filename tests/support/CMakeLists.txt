add_library(cugat_test_support INTERFACE)
target_link_libraries(cugat_test_support INTERFACE GTest::gmock GTest::gtest_main)
