find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(FastFloat REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

add_library(cugat_io STATIC array.cpp atomic_file.cpp input_file.cpp npy.cpp pickle.cpp
                            safetensors.cpp strings.cpp)
target_include_directories(cugat_io SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(cugat_io PUBLIC cugat_core
  PRIVATE ZLIB::ZLIB nlohmann_json::nlohmann_json FastFloat::fast_float)
