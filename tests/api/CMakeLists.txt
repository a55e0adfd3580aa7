target_sources(cugat-tests PRIVATE fit_test.cpp options_test.cpp)
target_link_libraries(cugat-tests PRIVATE cugat_api)
