find_package(nlohmann_json 3.11 REQUIRED)
find_package(tsl-robin-map REQUIRED)
# The name of its CMake target changed in version 0.8.
find_library(YAML_LIBRARY yaml-cpp REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_data STATIC ${sources})
target_link_libraries(cugat_data
  PUBLIC cugat_graph
  PRIVATE cugat_io nlohmann_json::nlohmann_json tsl::robin_map ${YAML_LIBRARY})
