# Everything but main and the CUDA back end, which the tests swap for the emulated one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(cugat_cli STATIC ${sources})
target_link_libraries(cugat_cli PUBLIC cugat_api PRIVATE cugat_autotune CLI11::CLI11)
# Parsing the flags takes no time, and optimising CLI11 takes a long time.
target_compile_options(cugat_cli PRIVATE -O0)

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
