// graphs.csv: a row for each graph, with its label, its split and features of its own.
#include <set>

#include "host/data/column_names.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// The row of each node's graph. A graph that has none gets one, with nothing in it.
std::vector<Index> match_graphs(const NodeRows& rows, const Dataset& dataset, NodeSet& graphs) {
  const Index listed = graphs.size;
  std::vector<Index> row_of_graph;
  for (const std::string& name : dataset.graph_names) {
    const std::optional<Index> row = rows.ids.find(name);
    row_of_graph.push_back(row ? *row : graphs.add(name));
  }
  if (graphs.size > listed) {
    graphs.fill_added_rows();
    note(graphs.notes, "there is no row for ", counted(graphs.size - listed, "graph"), ", such as ",
         quote(graphs.ids[listed]), "; such a graph has no label, and its features are missing");
  }
  return pick_rows(row_of_graph, dataset.graph_ids);
}

/// A row that no node names is more often a misspelling, or a row of totals, than a graph.
void check_all_have_nodes(const NodeRows& rows, std::span<const Index> row_of_node,
                          const NodeSet& graphs) {
  std::vector<bool> used(graphs.size);
  for (const Index row : row_of_node) used[row] = true;
  const auto listed_end = used.begin() + rows.ids.size();
  if (std::count(used.begin(), listed_end, true) == 0) {
    fail("none of its graphs, such as ", quote(graphs.ids[0]),
         ", is among those of the nodes, such as ", quote(graphs.ids[row_of_node[0]]));
  }
  const auto unused = std::find(used.begin(), listed_end, false);
  if (unused == listed_end || graphs.options.unknown_nodes == UnknownNodes::drop) return;
  fail("line ", graphs.lines[unused - used.begin()], ": the graph ",
       quote(graphs.ids[unused - used.begin()]),
       " has no node; mend it, or leave such graphs out with --unknown-nodes drop");
}

void append_graph_features(const NodeSet& graphs, std::span<const Index> row_of_node,
                           Dataset& dataset) {
  if (graphs.features.columns == 0) return;
  if (dataset.features.columns == 0) make_constant_feature(dataset);
  std::set<std::string> taken;
  for (const std::string& name : dataset.feature_names) taken.insert(lower(name));
  for (const std::string& name : graphs.feature_names) {
    dataset.feature_names.push_back(taken.contains(lower(name)) ? text(kGraphPrefix, name) : name);
  }
  std::vector<double>& offsets = dataset.feature_offsets;
  if (!graphs.feature_offsets.empty()) {
    offsets.resize(dataset.features.columns);
    offsets.insert(offsets.end(), graphs.feature_offsets.begin(), graphs.feature_offsets.end());
  }
  dataset.features =
      join_columns(std::move(dataset.features), pick_rows(graphs.features, row_of_node));
  if (!offsets.empty()) offsets.resize(dataset.features.columns);
}

}  // namespace

void join_graph_table(TableFile& file, bool labels_graphs, Reading& reading) {
  Dataset& dataset = reading.dataset;
  NodeSet& graphs = reading.graphs;
  if (!graphs.earlier.decimal_mark)
    graphs.earlier.decimal_mark = reading.encoding.nodes.decimal_mark;
  if (!graphs.earlier.date_order) graphs.earlier.date_order = reading.encoding.nodes.date_order;
  std::vector<Index> row_of_node;
  const auto read = [&] {
    const NodeRows rows = read_nodes(file, graphs, reading.encoding.graphs);
    row_of_node = match_graphs(rows, dataset, graphs);
    if (labels_graphs) check_all_have_nodes(rows, row_of_node, graphs);
  };
  for (const std::string& each : file.use([&](Table&) { return graphs.collect_notes(read); }))
    note(dataset.notes, "in the graphs, ", each);
  file.note_skipped_lines(dataset.notes);

  append_graph_features(graphs, row_of_node, dataset);
  if (labels_graphs) {
    dataset.graph_ids = std::move(row_of_node);
    dataset.graph_names = std::move(graphs.ids);
    raise_to_graphs(dataset, graphs);
  } else if (dataset.split.empty()) {
    dataset.split = pick_rows(graphs.split, row_of_node);
  }
}

}  // namespace cugat
