// Working out from the headers whether the nodes or the graphs have the labels.
#include <algorithm>

#include "host/data/formats/layouts.h"
#include "host/data/tables/graph_table.h"

namespace cugat {
namespace {

Names header_of(TableFile& file, const ReadOptions& options, const Encoding& earlier,
                bool of_graphs) {
  return file.use([&](Table& table) {
    find_id_header(table, {.options = options, .earlier = earlier, .of_graphs = of_graphs});
    return table.header();
  });
}

/// `name` as a column of the graph table, or empty if it is the node table's.
std::string as_graph_column(const std::string& name, const Names& of_nodes) {
  if (find_column(of_nodes, {name})) return "";
  const std::string trimmed(trim(name));
  return lower(trimmed).starts_with(kGraphPrefix) ? trimmed.substr(kGraphPrefix.size()) : name;
}

ReadOptions options_of_graphs(const ReadOptions& options, const Names& of_nodes) {
  ReadOptions result = options;
  result.id_column.clear();
  result.ignored_columns.clear();
  result.column_kinds.clear();
  for (const std::string& name : options.ignored_columns) {
    const std::string own = as_graph_column(name, of_nodes);
    if (!own.empty()) result.ignored_columns.push_back(own);
  }
  for (const auto& [name, kind] : options.column_kinds) {
    const std::string own = as_graph_column(name, of_nodes);
    if (!own.empty()) result.column_kinds.emplace(own, kind);
  }
  return result;
}

/// A table keeps the names that it has. The one with the labels keeps those that neither has, so
/// that it refuses them.
void drop_foreign_names(const Names& own, const Names& other, bool has_labels,
                        ReadOptions& options) {
  if (!has_labels) {
    std::erase_if(options.label_columns,
                  [&](const std::string& name) { return !find_column(own, {name}); });
    options.task.reset();
  }
  const Names split{options.split_column};
  if (!find_column(own, split) && (!has_labels || find_column(other, split))) {
    options.split_column.clear();
  }
}

}  // namespace

TablePlan plan_tables(std::optional<TableFile>& nodes, const std::filesystem::path& graphs_path,
                      std::optional<TableFile>& graphs, const ReadOptions& options,
                      const Encoding& earlier, Dataset& dataset) {
  const bool learned_graph_labels =
      std::ranges::count(earlier.graph_columns, Role::label, &ColumnEncoding::role) > 0;
  TablePlan plan{.level = options.level.value_or(Level::nodes), .of_nodes = options};
  plan.labels_nodes =
      plan.level == Level::nodes || (plan.level == Level::graphs && !learned_graph_labels);
  if (plan.level == Level::links) {
    plan.of_nodes.split_column.clear();
    if (nodes && !options.label_columns.empty()) {  // The others are for the edges.
      const Names header = header_of(*nodes, options, earlier, /*of_graphs=*/false);
      std::erase_if(plan.of_nodes.label_columns,
                    [&](const std::string& name) { return !find_column(header, {name}); });
    }
  }

  const bool learned_graph_features =
      std::ranges::any_of(earlier.graph_columns, is_feature, &ColumnEncoding::role);
  if (graphs_path.empty() && learned_graph_features) {
    fail(
        "the model takes features of each graph, but there is no graphs.csv; --graphs names "
        "another file");
  }
  const bool learned_without =
      options.level == Level::nodes && !options.encoding.empty() && earlier.graph_columns.empty();
  if (graphs_path.empty() || plan.level == Level::links || learned_without) return plan;

  Names of_nodes;
  if (nodes && extension_of(nodes->path()) != ".content") {
    of_nodes = header_of(*nodes, options, earlier, /*of_graphs=*/false);
  }
  const bool in_nodes = names_a_label(of_nodes, options, earlier.columns);
  const Names graph_names = graph_column_names(options, earlier.columns, Role::graph);
  if (nodes && !find_column(of_nodes, graph_names)) {
    const bool for_nodes = options.level ? plan.level == Level::nodes : in_nodes;
    if (!for_nodes || !options.graphs_file.empty() || learned_graph_features) {
      nodes->use([&](const Table& table) {
        fail_no_column(table, graph_names[0], "--graph-column",
                       "; with a graph table, each node must name its graph");
      });
    }
    dataset.notes.push_back(
        text("ignored ", quote(graphs_path.filename().string()),
             ", since no column of the nodes is named 'graph'; see --graph-column"));
    return plan;
  }

  plan.reads_graphs = true;
  plan.of_graphs = options_of_graphs(options, of_nodes);
  const Names of_graphs = header_of(graphs.emplace(graphs_path), plan.of_graphs,
                                    {.columns = earlier.graph_columns}, /*of_graphs=*/true);
  const bool in_graphs = names_a_label(of_graphs, plan.of_graphs, earlier.graph_columns);
  if (!options.level && in_nodes && in_graphs) {
    fail("both ", nodes->path().string(), " and ", graphs_path.string(),
         " have labels; --level nodes|graphs says which to predict, and --column label=category "
         "makes the nodes' a feature");
  }
  plan.level = options.level.value_or(in_nodes ? Level::nodes : Level::graphs);
  plan.labels_nodes = plan.level == Level::nodes || (plan.labels_nodes && in_nodes && !in_graphs);
  drop_foreign_names(of_nodes, of_graphs, plan.labels_nodes, plan.of_nodes);
  drop_foreign_names(of_graphs, of_nodes, !plan.labels_nodes, plan.of_graphs);
  // Only the table with the labels chooses among several splits.
  (plan.labels_nodes ? plan.of_graphs : plan.of_nodes).relax_split_index();
  return plan;
}

}  // namespace cugat
