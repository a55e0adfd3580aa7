#include "host/data/tables/tables.h"

#include <cmath>
#include <set>

#include "host/io/limits.h"

namespace cugat {
namespace {

/// The features of a node that has no row: no number, and no category.
std::vector<float> missing_features(const Dataset& dataset,
                                    const std::vector<ColumnEncoding>& columns) {
  if (columns.empty()) return std::vector(dataset.features.columns, std::nanf(""));
  std::vector<float> row;
  for (const ColumnEncoding& column : columns) {
    row.resize(row.size() + feature_names_of(column).size(),
               column.role == Role::category ? 0 : std::nanf(""));
  }
  return row;
}

}  // namespace

void TableFile::note_skipped_lines(Dataset& dataset) const {
  if (table_.skipped_lines() == 0) return;
  dataset.notes.push_back(text("skipped ", counted(table_.skipped_lines(), "line"),
                               " of title, header or comment in ",
                               quote(path_.filename().string())));
}

void add_to_graph(std::string_view name, NodeIds& graphs, Dataset& dataset) {
  std::string plain = plain_id(name);
  append(dataset.graph_ids, graphs.add(plain));
  if (graphs.size() > std::ssize(dataset.graph_names))
    append(dataset.graph_names, std::move(plain));
}

std::string id_in_graph(std::string_view graph, std::string_view id) {
  return plain_id(graph) + ':' + plain_id(id);
}

void fill_added_rows(Index first, const std::vector<ColumnEncoding>& columns, Dataset& dataset) {
  Features& features = dataset.features;
  const std::vector<float> row = missing_features(dataset, columns);
  for (Index node = first; node < dataset.nodes(); ++node) {
    for (Index column = 0; column < features.columns; ++column) {
      if (features.sparse() && row[column] == 0) continue;
      append(features.values, row[column]);
      if (features.sparse()) append(features.column_indices, column);
    }
    if (!features.sparse()) continue;
    append(features.row_offsets, checked_index(std::ssize(features.values), "non-zero features"));
  }
  if (!dataset.split.empty()) dataset.split.resize(dataset.nodes(), Split::none);
  if (dataset.task == Task::classes) {
    dataset.labels.resize(dataset.nodes(), -1);
  } else {
    const std::size_t added = static_cast<std::size_t>(dataset.nodes() - first) * dataset.outputs();
    make_room(dataset.targets, added);
    dataset.targets.resize(dataset.targets.size() + added, std::nanf(""));
  }
}

void add_edge(std::int64_t line, Index source, Index target, Dataset& dataset) {
  if (!dataset.graph_ids.empty() && dataset.graph_ids[source] != dataset.graph_ids[target]) {
    fail("line ", line, ": the edge joins ", quote(dataset.id(source)), " and ",
         quote(dataset.id(target)), ", which are in different graphs");
  }
  Coo& edges = dataset.edges;
  if (edges.sources.size() == edges.sources.capacity()) {
    make_room(edges.sources, 1);
    make_room(edges.targets, 1);
  }
  edges.sources.push_back(source);
  edges.targets.push_back(target);
}

Names chosen_or(const std::string& chosen, Names usual) {
  return chosen.empty() ? std::move(usual) : Names{chosen};
}

bool is_unnamed(const std::string& name) {
  return name.empty() || lower(name).starts_with("unnamed: ");
}

void check_distinct(const Table& table) {
  std::set<std::string> seen;
  for (const std::string& name : table.header()) {
    if (!name.empty() && !seen.insert(name).second) {
      table.fail_here("two columns are named ", quote(name));
    }
  }
}

void fail_no_column(const Table& table, const std::string& name, const std::string& option,
                    std::string_view advice) {
  const std::vector<Names> rows =
      table.header().empty() ? table.preview(1) : std::vector<Names>{table.header()};
  if (rows.empty()) fail("it has no rows");
  fail("no column is named ", quote(name), " (see ", option, "); the ",
       table.header().empty() ? "first row" : "header", " has ", quote_list(rows[0]), advice);
}

}  // namespace cugat
