# Looks for what host/ requires, without failing. CUGAT_MISSING lists the Debian packages of those
# that are absent; pip then installs the layers without the trainer.
set(CUGAT_MISSING "")

macro(cugat_want_package debian name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND CUGAT_MISSING ${debian})
  endif()
endmacro()

macro(cugat_want_file debian command variable)
  cmake_language(CALL ${command} ${variable} ${ARGN})
  if(NOT ${variable})
    list(APPEND CUGAT_MISSING ${debian})
  endif()
endmacro()

cugat_want_package(libcli11-dev CLI11 2.1)
cugat_want_package(libcurl4-openssl-dev CURL)
cugat_want_package(libfast-float-dev FastFloat)
cugat_want_package(libfmt-dev fmt 8)
cugat_want_package(libsqlite3-dev SQLite3 3.37)
cugat_want_package(libssl-dev OpenSSL)
cugat_want_package(nlohmann-json3-dev nlohmann_json 3.11)
cugat_want_package(robin-map-dev tsl-robin-map)
cugat_want_package(zlib1g-dev ZLIB)
cugat_want_file(libcsv-dev find_library CSV_LIBRARY csv)
cugat_want_file(libutf8proc-dev find_library UTF8PROC_LIBRARY utf8proc)
cugat_want_file(libutfcpp-dev find_path UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp)
cugat_want_file(libyaml-cpp-dev find_library YAML_LIBRARY yaml-cpp)
cugat_want_file(libzip-dev find_library ZIP_LIBRARY zip)

if(CUGAT_NVCC)
  foreach(library cublas cusparse)
    if(NOT TARGET CUDA::${library})
      list(APPEND CUGAT_MISSING
           lib${library}-dev-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
      add_library(CUDA::${library} INTERFACE IMPORTED) # cugat_cuda names it, though it is not built.
    endif()
  endforeach()
endif()

if(CUGAT_MISSING)
  list(JOIN CUGAT_MISSING " " CUGAT_MISSING)
  message(WARNING "cugat.fit and the cugat command are left out. They need: ${CUGAT_MISSING}")
endif()
