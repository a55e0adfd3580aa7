find_package(Threads REQUIRED)

add_executable(cugat-data-tests
  arrays_test.cpp arrow_test.cpp cells_test.cpp split_test.cpp
  columns_test.cpp edge_features_test.cpp edges_test.cpp files_test.cpp
  formats_test.cpp graphs_test.cpp layouts_test.cpp limits_test.cpp links_test.cpp replay_test.cpp
  empty_graphs_test.cpp ogb_test.cpp ogb_split_test.cpp names_test.cpp times_test.cpp
  database_test.cpp schema_test.cpp sqlite_test.cpp database_support.cpp
  leaks_test.cpp link_context_test.cpp molecules_test.cpp typed_graphs_test.cpp
  tables_test.cpp wide_columns_test.cpp loopback_server.cpp support.cpp ../fuzz/targets.cpp)
target_compile_definitions(cugat-data-tests PRIVATE
  CUGAT_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(cugat-data-tests PRIVATE
  cugat_data cugat_io cugat_test_support OpenSSL::SSL SQLite::SQLite3 Threads::Threads ZLIB::ZLIB
  ${ZIP_LIBRARY})
gtest_discover_tests(cugat-data-tests DISCOVERY_MODE PRE_TEST)
