find_package(CLI11 2.1 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

# Everything but main and the CUDA back end, which the tests swap for the emulated one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp report/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(cugat_cli STATIC ${sources})
target_link_libraries(cugat_cli
  PUBLIC cugat_train
  PRIVATE cugat_autotune cugat_io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Parsing the flags takes no time, and optimising CLI11 takes a long time.
set_source_files_properties(arguments.cpp data_flags.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(cugat-cli main.cpp)
set_target_properties(cugat-cli PROPERTIES OUTPUT_NAME cugat)
target_compile_definitions(cugat-cli PRIVATE CUGAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(cugat-cli PRIVATE cugat_cli cugat_train cugat_cuda)

if(CUGAT_TESTS AND CUDAToolkit_FOUND)
  add_executable(cugat-emulated main.cpp)
  target_compile_definitions(cugat-emulated PRIVATE
    CUGAT_VERSION="${PROJECT_VERSION} on an emulated device, for tests only")
  target_link_libraries(cugat-emulated PRIVATE cugat_cli cugat_train cugat_cuda_emulated)
endif()
