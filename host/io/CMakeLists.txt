find_package(CURL REQUIRED)
find_package(FastFloat REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
# Debian's CMake package for libzip also demands its command-line tools.
find_library(ZIP_LIBRARY zip REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_io STATIC ${sources})
target_include_directories(cugat_io SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(cugat_io
  PUBLIC cugat_base
  PRIVATE CURL::libcurl FastFloat::fast_float OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB
          nlohmann_json::nlohmann_json ${CSV_LIBRARY} ${UTF8PROC_LIBRARY} ${ZIP_LIBRARY})
