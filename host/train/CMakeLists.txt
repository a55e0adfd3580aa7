# cugat_train: the model and the trainer. An executable links one CUDA back end beside it.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
add_library(
  cugat_train STATIC
  ../model/batch.cpp ../model/features.cpp ../model/file.cpp ../model/layers.cpp
  ../model/neighbourhood.cpp ../model/parameters.cpp ../model/pass.cpp ../model/predict.cpp
  ../model/problem.cpp ../model/reach.cpp ../model/truth.cpp
  checkpoint.cpp job.cpp recipe.cpp session.cpp target_scale.cpp trainer.cpp)
target_link_libraries(
  cugat_train
  PUBLIC cugat_data cugat_io cugat_cpu
  PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)
