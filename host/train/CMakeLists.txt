find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_train STATIC ${sources})
target_link_libraries(cugat_train
  PUBLIC cugat_model
  PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ZLIB::ZLIB)
