// graphs.csv: a row for each graph, with its label, its split and features of its own.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "host/data/read_options.h"
#include "host/data/tables/tables.h"

namespace cugat {

/// In an option, this marks a name as that of a column of the graph table.
inline constexpr std::string_view kGraphPrefix = "graphs.";

/// Which table gives what.
struct TablePlan {
  Level level = Level::nodes;
  bool reads_graphs = false;
  bool labels_nodes = true;  ///< Whether the labels are in the node table.
  /// The options, each less those that name columns of another table.
  ReadOptions of_nodes, of_graphs;
};

/// Decides from the headers. Opens `graphs` from `graphs_path`, which may be empty, if it needs to.
TablePlan plan_tables(std::optional<TableFile>& nodes, const std::filesystem::path& graphs_path,
                      std::optional<TableFile>& graphs, const ReadOptions& options,
                      const Encoding& earlier, Dataset& dataset);

/// Gives each node its graph's features, and the data set the plan's level. Call it with the nodes
/// and the edges read.
void join_graph_table(TableFile& file, const TablePlan& plan, const Encoding& earlier,
                      Dataset& dataset, Encoding& encoding);

}  // namespace cugat
