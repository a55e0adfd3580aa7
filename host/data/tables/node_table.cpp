// nodes.csv, graphs.csv, and the .content file of LINQS.
#include <array>

#include "host/data/columns/columns.h"
#include "host/data/matrices.h"
#include "host/data/tables/tables.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Each time the cells have grown by this much, there must be room for them to double.
constexpr std::size_t kBytesBetweenChecks = 64 << 20;

/// A .content file has no header: the id, the features, then the class.
void assign_content_roles(const Table& file, NodeSet& nodes) {
  const std::vector<Names> rows = file.preview(1);
  if (rows.empty() || rows[0].size() < 2) fail("expected rows of an id, features and a class");
  for (std::size_t at = 0; at < rows[0].size(); ++at) {
    Column& column = nodes.columns.emplace_back();
    column.name = std::to_string(at + 1);
    column.assign(at == 0 ? Role::id : Role::number);
  }
  nodes.columns.back().name = "label";
  nodes.columns.back().assign(Role::label);
  nodes.columns.back().chosen = true;
  nodes.label_columns = {nodes.columns.size() - 1};
}

/// Takes whole the columns of numbers that a table in memory has. Returns the positions of the
/// others that are to be read.
std::vector<std::size_t> take_numbers(Table& file, NodeSet& nodes) {
  std::vector<std::size_t> others;
  for (std::size_t at = 0; at < nodes.columns.size(); ++at) {
    Column& column = nodes.columns[at];
    if (!column.open && column.role == Role::ignored && !may_name_nodes(nodes, column)) {
      file.pass_over(at);
      continue;
    }
    if (column.role != Role::id && column.role != Role::graph)
      column.cells = Cells(file.take_numbers(at));
    if (!column.cells.is_numeric()) others.push_back(at);
  }
  return others;
}

void read_rows(Table& file, NodeSet& nodes) {
  const std::vector<std::size_t> positions = take_numbers(file, nodes);
  NodeIds graphs;
  std::size_t bytes = 0, checked = 0;
  while (file.next()) {
    const std::span<const std::string_view> row = file.row();
    if (row.size() != nodes.columns.size()) {
      file.fail_here("expected ", nodes.columns.size(), " cells, as in the first row, but found ",
                     row.size());
    }
    append(nodes.lines, file.line());
    for (const std::size_t at : positions) {
      Column& column = nodes.columns[at];
      if (column.role == Role::id) {
        if (row[at].empty()) file.fail_here("the ", nodes.of_graphs ? "graph" : "id", " is empty");
        append(nodes.ids, nodes.of_graphs ? plain_id(row[at]) : std::string(row[at]));
      } else if (column.role == Role::graph) {
        if (row[at].empty()) file.fail_here("the graph is empty");
        add_to_graph(row[at], graphs, nodes);
      } else {
        column.cells.add(row[at]);
        bytes += row[at].size() + 1;
      }
    }
    if (bytes < checked + kBytesBetweenChecks) continue;
    checked = bytes;
    require_memory("the data", static_cast<double>(bytes), free_host_bytes());
  }
  if (nodes.lines.empty()) fail("it has a header but no ", nodes.noun(), 's');
  nodes.size = checked_index(std::ssize(nodes.lines), "nodes");
}

/// Returns the message for the first id that is repeated, or nothing.
std::string number_each(const NodeSet& nodes, NodeRows& rows) {
  const Names& ids = nodes.ids;
  rows.ids = {};
  for (Index node = 0; node < std::ssize(ids); ++node) {
    if (const Index first = rows.ids.add(ids[node]); first != node) {
      return text("line ", nodes.lines[node], ": the id ", quote(ids[node]),
                  " is repeated from line ", nodes.lines[first]);
    }
  }
  return "";
}

NodeRows number_ids(NodeSet& nodes) {
  NodeRows rows;
  Names& ids = nodes.ids;
  if (std::ranges::all_of(ids, is_whole_id)) {
    for (std::string& id : ids) id = plain_id(id);
  }
  rows.first_repeat = number_each(nodes, rows);
  if (rows.first_repeat.empty()) return rows;
  if (nodes.graph_names.size() < 2) fail(rows.first_repeat);
  for (Index node = 0; node < nodes.size; ++node) {
    ids[node] = id_in_graph(nodes.graph_names[nodes.graph_ids[node]], ids[node]);
  }
  if (const std::string repeat = number_each(nodes, rows); !repeat.empty()) fail(repeat);
  note(nodes.notes, "the nodes' ids restart in each graph, so each is named with its graph, as in ",
       quote(ids[0]));
  return rows;
}

/// Shown values are rounded, so their sum may differ by this share.
constexpr double kMaxSumError = 1e-4;
/// The fewest values in a sum. One may well equal the sum of fewer by chance.
constexpr Index kMinAddends = 3;

bool is_word_for_total(const std::string& id) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"total", "totaal", "gesamt", "insgesamt", "Итог", "Всего",
                                       "合計", "合计", "总计", "총계", "합계"});
  constexpr auto kWholeWords = std::to_array<std::string_view>(
      {"sum", "summe", "somme", "somma", "suma", "soma", "summa", "som", "razem", "celkem",
       "toplam", "yhteensä", "Összesen", "i alt"});
  std::string word = lower(id);
  if (word.ends_with(':')) word.pop_back();
  return word.ends_with(" total") || std::ranges::count(kWholeWords, word) > 0 ||
         std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return word.starts_with(start); });
}

/// One column's sum down to the last row, and its value there.
struct ColumnSum {
  double above = 0, last = 0;
  Index addends = 0;

  void add(double value, bool is_last) {
    if (is_last) {
      last = value;
    } else if (value != 0 && !std::isnan(value)) {
      above += value;
      ++addends;
    }
  }
  bool is_filled() const { return last != 0 && !std::isnan(last); }
  bool matches() const { return std::abs(above - last) < kMaxSumError * std::abs(above); }
};

/// Sums the features, and then the regression targets.
std::vector<ColumnSum> sum_columns(const NodeSet& nodes, Index last) {
  const Features& features = nodes.features;
  const std::size_t width = features.columns;
  const std::size_t outputs = nodes.task == Task::regression ? nodes.outputs() : 0;
  const auto offset = [](const std::vector<double>& offsets, std::size_t column) {
    return offsets.empty() ? 0 : offsets[column];
  };
  std::vector<ColumnSum> sums(width + outputs);
  for (Index node = 0; node <= last; ++node) {
    for_each_in_row(features, node, [&](Index column, float value) {
      sums[column].add(value + offset(nodes.feature_offsets, column), node == last);
    });
    for (std::size_t output = 0; output < outputs; ++output) {
      sums[width + output].add(
          nodes.targets[node * outputs + output] + offset(nodes.target_offsets, output),
          node == last);
    }
  }
  return sums;
}

/// `named` is whether the last row's id says that it holds sums.
void refuse_sums(const NodeSet& nodes, bool named) {
  const Index last = nodes.rows() - 1;
  const std::vector<ColumnSum> sums = sum_columns(nodes, last);
  const auto proofs = std::ranges::count_if(sums, [&](const ColumnSum& sum) {
    // A single 1 above a 1 is a category that two nodes share.
    return sum.matches() && (sum.addends >= kMinAddends || (named && sum.last != 1));
  });
  if (proofs == 0 || (!named && 2 * proofs < std::ranges::count_if(sums, &ColumnSum::is_filled))) {
    return;
  }
  fail("line ", nodes.lines.back(), ": the row ", quote(nodes.ids[last]),
       " holds sums of the rows above; delete it", named ? "" : ", or move it up if it is a node");
}

}  // namespace

NodeRows read_nodes(TableFile& file, NodeSet& nodes, TableEncoding& encoding) {
  Table& table = file.table();
  const bool has_header = extension_of(file.path()) != ".content";
  const std::optional<std::size_t> matrix = nodes.of_graphs ? std::nullopt : table.matrix_column();
  // Features with no names go by their places, so there is nothing to replay or to record.
  const bool named = has_header && !matrix;
  if (!named) nodes.earlier.columns.clear();
  has_header ? assign_roles(table, nodes) : assign_content_roles(table, nodes);
  nodes.delimiter = table.delimiter();
  if (!nodes.labelled) leave_out_labels(nodes);
  nodes.has_matrix = matrix.has_value();
  if (matrix) nodes.columns[*matrix].choose(Role::ignored);
  read_rows(table, nodes);
  NodeRows rows = number_ids(nodes);
  read_split(nodes);
  read_node_names(nodes);
  for (Column& column : nodes.columns) {
    if (matrix && (column.open || is_feature(column.role)))
      column.ignore("the matrix holds the features");
  }
  encoding = encode_labelled_table(nodes);
  if (named) return rows;
  encoding.columns.clear();
  nodes.feature_names.clear();
  if (matrix) {
    const std::vector<double> values = table.matrix();
    set_dense_features(values, static_cast<Index>(values.size() / nodes.size), nodes);
    note_missing_features(count_missing(nodes.features.values), nodes.notes);
  }
  return rows;
}

void check_no_totals(const NodeSet& nodes, const Coo& edges) {
  const Index last = nodes.rows() - 1;
  const bool named = is_word_for_total(nodes.ids[last]);
  // Under any other name, a node with edges may be the whole of which the others are parts.
  if (!named && (std::ranges::count(edges.sources, last) > 0 ||
                 std::ranges::count(edges.targets, last) > 0)) {
    return;
  }
  refuse_sums(nodes, named);
}

void check_no_named_totals(const NodeSet& nodes) {
  if (!nodes.ids.empty() && is_word_for_total(nodes.ids.back())) refuse_sums(nodes, /*named=*/true);
}

}  // namespace cugat
