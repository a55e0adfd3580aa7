find_package(nlohmann_json 3.11 REQUIRED)
find_package(tsl-robin-map REQUIRED)

add_library(cugat_data STATIC
  array_files.cpp array_folder.cpp cache.cpp column_kinds.cpp column_roles.cpp column_table.cpp
  converted.cpp defaults.cpp edge_cells.cpp edge_ends.cpp edge_features.cpp edge_shapes.cpp
  edge_split.cpp edge_table.cpp encoding.cpp feature_columns.cpp first_line.cpp graph_level.cpp
  graph_table.cpp label_cells.cpp labels.cpp link_level.cpp load.cpp load_options.cpp manifest.cpp
  matrices.cpp matrix_market.cpp missing.cpp node_ids.cpp node_table.cpp notation.cpp
  npz_layouts.cpp offsets.cpp ogb.cpp pairs.cpp plain_files.cpp planetoid.cpp ppi.cpp sides.cpp
  item_rows.cpp ogb_files.cpp ogb_parts.cpp ogb_split.cpp
  source.cpp split_columns.cpp splits.cpp synthetic.cpp table_layout.cpp table_plan.cpp tables.cpp
  totals.cpp tu.cpp validate.cpp)
target_link_libraries(cugat_data
  PUBLIC cugat_graph
  PRIVATE cugat_io nlohmann_json::nlohmann_json tsl::robin_map)
