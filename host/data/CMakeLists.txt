find_package(nlohmann_json 3.11 REQUIRED)
find_package(tsl-robin-map REQUIRED)

add_library(cugat_data STATIC
  cache.cpp defaults.cpp edge_columns.cpp edge_table.cpp label_cells.cpp labels.cpp load.cpp
  matrices.cpp matrix_market.cpp node_table.cpp npz_layouts.cpp ogb.cpp planetoid.cpp ppi.cpp
  source.cpp synthetic.cpp tables.cpp validate.cpp)
target_link_libraries(cugat_data
  PUBLIC cugat_graph
  PRIVATE cugat_io nlohmann_json::nlohmann_json tsl::robin_map)
