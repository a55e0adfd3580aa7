// nodes.csv, graphs.csv, and the .content file of LINQS.
#include <algorithm>
#include <map>
#include <utility>

#include "host/data/columns/column_table.h"
#include "host/data/columns/label_cells.h"
#include "host/data/formats/layouts.h"
#include "host/data/labels.h"
#include "host/data/tables/tables.h"
#include "host/io/limits.h"

namespace cugat {
namespace {

/// Each time the cells have grown by this much, there must be room for them to double.
constexpr std::size_t kBytesBetweenChecks = 64 << 20;

/// A .content file has no header: the id, the features, then the class.
void assign_content_roles(const Table& file, ColumnTable& table) {
  const std::vector<Names> rows = file.preview(1);
  if (rows.empty() || rows[0].size() < 2) fail("expected rows of an id, features and a class");
  for (std::size_t at = 0; at < rows[0].size(); ++at) {
    Column& column = table.columns.emplace_back();
    column.name = std::to_string(at + 1);
    column.assign(at == 0 ? Role::id : Role::number);
  }
  table.columns.back().name = "label";
  table.columns.back().assign(Role::label);
  table.columns.back().chosen = true;
  table.labels = {table.columns.size() - 1};
}

void read_rows(Table& file, ColumnTable& table, Dataset& dataset) {
  NodeIds graphs;
  std::size_t bytes = 0, checked = 0;
  while (file.next()) {
    const std::span<const std::string_view> row = file.row();
    if (row.size() != table.columns.size()) {
      file.fail_here("expected ", table.columns.size(), " cells, as in the first row, but found ",
                     row.size());
    }
    append(table.lines, file.line());
    for (std::size_t at = 0; at < row.size(); ++at) {
      Column& column = table.columns[at];
      if (column.role == Role::id) {
        if (row[at].empty()) file.fail_here("the ", table.of_graphs ? "graph" : "id", " is empty");
        append(dataset.ids, table.of_graphs ? plain_id(row[at]) : std::string(row[at]));
      } else if (column.role == Role::graph) {
        if (row[at].empty()) file.fail_here("the graph is empty");
        add_to_graph(row[at], graphs, dataset);
      } else if (column.open || column.role != Role::ignored) {
        column.cells.add(row[at]);
        bytes += row[at].size() + 1;
      }
    }
    if (bytes < checked + kBytesBetweenChecks) continue;
    checked = bytes;
    require_memory("the data", static_cast<double>(bytes), free_host_bytes());
  }
  if (table.lines.empty()) fail("it has a header but no ", item_noun(dataset), 's');
  dataset.edges.nodes = checked_index(std::ssize(table.lines), "nodes");
}

/// Returns the message for the first id that is repeated, or nothing.
std::string number_each(const Names& ids, NodeRows& rows) {
  rows.ids = {};
  for (Index node = 0; node < std::ssize(ids); ++node) {
    if (const Index first = rows.ids.add(ids[node]); first != node) {
      return text("line ", rows.lines[node], ": the id ", quote(ids[node]),
                  " is repeated from line ", rows.lines[first]);
    }
  }
  return "";
}

void number_ids(Dataset& dataset, NodeRows& rows) {
  Names& ids = dataset.ids;
  if (std::ranges::all_of(ids, is_whole_id)) {
    for (std::string& id : ids) id = plain_id(id);
  }
  rows.first_repeat = number_each(ids, rows);
  if (rows.first_repeat.empty()) return;
  if (dataset.graph_names.size() < 2) fail(rows.first_repeat);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    ids[node] = id_in_graph(dataset.graph_names[dataset.graph_ids[node]], ids[node]);
  }
  if (const std::string repeat = number_each(ids, rows); !repeat.empty()) fail(repeat);
  dataset.notes.push_back(
      text("the nodes' ids restart in each graph, so each is named with its graph, as in ",
           quote(ids[0])));
}

void leave_out_labels(ColumnTable& table) {
  for (const std::size_t at : std::exchange(table.labels, {})) {
    table.columns[at].ignore("a label that is not to be predicted, and so no feature");
  }
}

/// A name that the nodes lack is refused only once the edges lack it too. If a column is refused
/// before that, the name may have been meant for it.
std::string hint_of_a_slip(const Names& header, const ReadOptions& options) {
  const auto hint = [&](const std::string& name, const char* option) {
    return text("; in this table no column is named ", quote(name), " (see ", option, ')');
  };
  for (const std::string& name : options.ignored_columns) {
    if (!find_column(header, {name})) return hint(name, "--ignore-column");
  }
  for (const auto& [name, kind] : options.column_kinds) {
    if (!find_column(header, {name})) return hint(name, "--column");
  }
  return "";
}

/// The labels keep their order among themselves, which is that of the model's outputs.
void record_columns(const ColumnTable& table, const Names& labels, Encoding& encoding) {
  std::map<std::string, const Column*> by_name;
  for (const Column& column : table.columns) by_name[column.name] = &column;
  auto label = labels.begin();
  for (const Column& column : table.columns) {
    encoding.columns.push_back(column.role == Role::label ? *by_name[*label++] : column);
  }
}

}  // namespace

NodeRows read_nodes(Table& file, const std::filesystem::path& path, const ReadOptions& options,
                    const Encoding& earlier, bool labelled, Dataset& dataset, Encoding& encoding) {
  ColumnTable table{.options = options,
                    .earlier = earlier,
                    .of_graphs = dataset.level == Level::graphs,
                    .labelled = labelled};
  const bool has_header = extension_of(path) != ".content";
  if (has_header) {
    assign_roles(file, table, dataset);
  } else {
    assign_content_roles(file, table);
  }
  if (!labelled) leave_out_labels(table);
  read_rows(file, table, dataset);
  NodeRows rows{.lines = table.lines};
  number_ids(dataset, rows);
  read_split(table, dataset);
  try {
    infer_kinds(table, dataset);
  } catch (const Error& error) {
    fail(error.what(), hint_of_a_slip(file.header(), options));
  }
  LabelCells labels(table, dataset);

  encoding.decimal_mark = options.decimal_mark
                              ? options.decimal_mark
                              : settle_decimal_mark(table.decimal_marks, file.delimiter(),
                                                    earlier.decimal_mark, dataset);
  encoding.date_order = options.date_order
                            ? options.date_order
                            : settle_date_order(table.date_orders, earlier.date_order);
  const DecimalMark mark = encoding.decimal_mark.value_or(DecimalMark::point);
  encoding.label_form = labels.store(mark, dataset);

  if (has_header) order_as_earlier(table);
  encode_features(table, mark, encoding.date_order.value_or(DateOrder::day_first), dataset);
  note_columns(table, dataset);
  if (has_header) {
    record_columns(table, labels.columns(), encoding);
  } else {
    dataset.feature_names.clear();
  }
  return rows;
}

}  // namespace cugat
