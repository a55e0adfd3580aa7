add_library(cugat_model_tests OBJECT
  authors_test.cpp edge_inputs_test.cpp family_test.cpp file_test.cpp general_test.cpp
  graphs_test.cpp links_test.cpp live_rows_test.cpp precision_test.cpp ranker_test.cpp
  samples_test.cpp sharing_test.cpp tables_test.cpp trainer_test.cpp dense_model.cpp toy.cpp
  toy_database.cpp)
target_sources(cugat_model_tests PRIVATE first_batch.cpp rounded_model.cpp tracked.cpp)
target_link_libraries(cugat_model_tests PUBLIC cugat_test_support)
target_link_libraries(cugat-tests PRIVATE cugat_model_tests)
target_sources(cugat-tests PRIVATE renumbering_test.cpp) # Too large for the emulated device.
target_sources(cugat-tests PRIVATE calibration_test.cpp) # It needs no device.

if(CUDAToolkit_FOUND)
  add_library(cugat_epoch_tests OBJECT epoch_test.cpp)
  target_link_libraries(cugat_epoch_tests PRIVATE cugat_emulator cugat_test_support)
  target_link_libraries(cugat-tests-emulated PRIVATE cugat_model_tests cugat_epoch_tests)
endif()
