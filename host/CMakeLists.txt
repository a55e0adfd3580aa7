find_package(OpenMP REQUIRED COMPONENTS CXX)

add_subdirectory(io)
add_subdirectory(graph)
add_subdirectory(data)

# A library of all the sources in some folders. An executable links one CUDA back end beside them.
function(cugat_host_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "FOLDERS;LINKS")
  list(TRANSFORM library_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${library_FOLDERS})
  add_library(cugat_${name} STATIC ${sources})
  target_link_libraries(cugat_${name} PUBLIC ${library_LINKS})
endfunction()

cugat_host_library(model FOLDERS model batches
                   LINKS cugat_data cugat_io cugat_cpu nlohmann_json::nlohmann_json ZLIB::ZLIB)
cugat_host_library(config FOLDERS config LINKS cugat_model fmt::fmt)
cugat_host_library(tasks FOLDERS tasks infer LINKS cugat_config)
cugat_host_library(train FOLDERS train LINKS cugat_tasks OpenMP::OpenMP_CXX)
cugat_host_library(api FOLDERS api reasons report LINKS cugat_train)
cugat_host_library(autotune FOLDERS autotune LINKS cugat_train)
# The table of options is built once, and optimising it would take a long time.
target_compile_options(cugat_config PRIVATE -O0)

add_subdirectory(cli)
