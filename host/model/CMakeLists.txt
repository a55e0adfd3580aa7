# cugat_model: stages, model files and prediction. An executable links one CUDA back end beside it.
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp stages/*.cpp)
add_library(cugat_model STATIC ${sources})
target_link_libraries(cugat_model
  PUBLIC cugat_data cugat_io cugat_cpu
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
