file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_io STATIC ${sources})
target_include_directories(cugat_io SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(cugat_io
  PUBLIC cugat_base
  PRIVATE CURL::libcurl FastFloat::fast_float OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB
          nlohmann_json::nlohmann_json ${CSV_LIBRARY} ${UTF8PROC_LIBRARY} ${ZIP_LIBRARY})
