#include "host/data/tables/graph_table.h"

#include <algorithm>
#include <set>

#include "host/data/defaults.h"
#include "host/data/graph_level.h"
#include "host/data/matrices.h"

namespace cugat {
namespace {

/// The row of each node's graph. A graph that has none gets one, with nothing in it.
std::vector<Index> match_graphs(const NodeRows& rows, const Encoding& encoding,
                                const Dataset& dataset, Dataset& graphs) {
  const Index listed = graphs.nodes();
  std::vector<Index> row_of_graph;
  for (const std::string& name : dataset.graph_names) {
    const std::optional<Index> row = rows.ids.find(name);
    row_of_graph.push_back(row ? *row : graphs.edges.nodes++);
    if (!row) graphs.ids.push_back(name);
  }
  if (graphs.nodes() > listed) {
    fill_added_rows(listed, encoding.columns, graphs);
    graphs.notes.push_back(text("there is no row for ", counted(graphs.nodes() - listed, "graph"),
                                ", such as ", quote(graphs.ids[listed]),
                                "; such a graph has no label, and its features are missing"));
  }
  return pick_rows(row_of_graph, dataset.graph_ids);
}

/// A row that no node names is more often a slip of spelling, or a row of totals, than a graph.
void check_all_have_nodes(const NodeRows& rows, std::span<const Index> row_of_node,
                          const ReadOptions& options, const Dataset& graphs) {
  std::vector<bool> used(graphs.nodes());
  for (const Index row : row_of_node) used[row] = true;
  const auto listed_end = used.begin() + rows.ids.size();
  if (std::count(used.begin(), listed_end, true) == 0) {
    fail("none of its graphs, such as ", quote(graphs.ids[0]),
         ", is among those of the nodes, such as ", quote(graphs.ids[row_of_node[0]]));
  }
  const auto unused = std::find(used.begin(), listed_end, false);
  if (unused == listed_end || options.unknown_nodes == UnknownNodes::drop) return;
  fail("line ", rows.lines[unused - used.begin()], ": the graph ",
       quote(graphs.ids[unused - used.begin()]),
       " has no node; mend it, or leave such graphs out with --unknown-nodes drop");
}

void append_graph_features(const Dataset& graphs, std::span<const Index> row_of_node,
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

void join_graph_table(TableFile& file, const TablePlan& plan, const Encoding& earlier,
                      Dataset& dataset, Encoding& encoding) {
  const Encoding replayed{
      .class_names = earlier.class_names,
      .label_form = earlier.graph_label_form,
      .columns = earlier.graph_columns,
      .decimal_mark =
          earlier.graph_decimal_mark ? earlier.graph_decimal_mark : encoding.decimal_mark,
      .date_order = earlier.graph_date_order ? earlier.graph_date_order : encoding.date_order,
      .old_cells = earlier.old_cells};
  Dataset graphs{.level = Level::graphs};
  Encoding read;
  std::vector<Index> row_of_node = file.use([&](Table& table) {
    const NodeRows rows =
        read_nodes(table, file.path(), plan.of_graphs, replayed, !plan.labels_nodes, graphs, read);
    std::vector<Index> matched = match_graphs(rows, read, dataset, graphs);
    if (plan.level == Level::graphs) check_all_have_nodes(rows, matched, plan.of_graphs, graphs);
    return matched;
  });
  for (const std::string& note : graphs.notes) dataset.notes.push_back("in the graphs, " + note);
  file.note_skipped_lines(dataset);
  encoding.graph_columns = std::move(read.columns);
  encoding.graph_decimal_mark = read.decimal_mark;
  encoding.graph_date_order = read.date_order;
  encoding.graph_label_form = read.label_form;

  append_graph_features(graphs, row_of_node, dataset);
  if (plan.level == Level::graphs) {
    dataset.graph_ids = std::move(row_of_node);
    dataset.graph_names = std::move(graphs.ids);
    raise_to_graphs(dataset, graphs);
  } else if (dataset.split.empty()) {
    dataset.split = pick_rows(graphs.split, row_of_node);
  }
}

}  // namespace cugat
