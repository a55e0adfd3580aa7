// Reading the tables of the nodes, the edges and the graphs as one data set.
#include "host/data/formats/layouts.h"
#include "host/data/tables/graph_table.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

GraphScope scope_of(const std::optional<NodeRows>& rows, const TablePlan& plan,
                    const ReadOptions& options, const Encoding& earlier, const Encoding& encoding) {
  if (rows) {
    if (rows->first_repeat.empty()) return {};
    return {graph_column_names(options, encoding.columns, Role::graph),
            text("the nodes' ids restart in each graph (", rows->first_repeat, ')')};
  }
  if (!plan.reads_graphs && plan.level != Level::graphs) return {};
  return {graph_column_names(options, earlier.graph_columns, Role::id),
          plan.reads_graphs ? "there is a graph table but no node table" : ""};
}

}  // namespace

Dataset read_tables(const Source& source, const ReadOptions& options, const Encoding& earlier,
                    Encoding& encoding, EdgeCells& cells) {
  Dataset dataset;
  std::optional<TableFile> nodes, graphs;
  if (!source.nodes.empty()) nodes.emplace(source.nodes);
  const TablePlan plan = plan_tables(nodes, source.graphs, graphs, options, earlier, dataset);

  std::optional<NodeRows> rows;
  if (nodes) {
    rows = nodes->use([&](Table& table) {
      return read_nodes(table, source.nodes, plan.of_nodes, earlier, plan.labels_nodes, dataset,
                        encoding);
    });
    nodes->note_skipped_lines(dataset);
  }
  const NodeIds* known = rows ? &rows->ids : nullptr;
  cells.file = source.path.string();
  TableFile edges(source.path);
  edges.use([&](Table& table) {
    const GraphScope scope = scope_of(rows, plan, options, earlier, encoding);
    if (lower(table.first_line()).find("%matrixmarket") > 1) {
      read_edges(table, source.path, known, scope, options, earlier, dataset, encoding, cells);
    } else if (known == nullptr && plan.reads_graphs) {
      fail("a matrix does not say which graph each node is in; --nodes adds a table that does");
    } else {
      read_matrix_market(table, known, dataset, cells);
    }
    if (dataset.nodes() == 0) fail("it has no edges");
  });
  edges.note_skipped_lines(dataset);

  if (rows) {
    naming(source.nodes.string(), [&] { check_no_totals(dataset, *rows); });
    if (dataset.nodes() > known->size()) fill_added_rows(known->size(), encoding.columns, dataset);
  } else if (!plan.reads_graphs && plan.level == Level::nodes) {
    dataset.notes.emplace_back("an edge list has no labels; --nodes adds a node table");
  }
  if (plan.reads_graphs) join_graph_table(*graphs, plan, earlier, dataset, encoding);
  return dataset;
}

}  // namespace cugat
