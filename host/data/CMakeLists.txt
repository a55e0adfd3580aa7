file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cugat_data STATIC ${sources})
target_link_libraries(cugat_data
  PUBLIC cugat_graph
  PRIVATE cugat_io nlohmann_json::nlohmann_json tsl::robin_map ${YAML_LIBRARY})
