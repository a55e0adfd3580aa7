target_sources(cugat-tests-objects PRIVATE authors_test.cpp family_test.cpp file_test.cpp
                                           trainer_test.cpp dense_model.cpp toy.cpp)
if(CUDAToolkit_FOUND)
  target_sources(cugat-tests-emulated PRIVATE epoch_test.cpp)
endif()
