// Choosing which of the edges' columns are features. The encoder does the rest.
#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/columns/idle_columns.h"
#include "host/io/context.h"

namespace cugat {
namespace {

void choose_edge_column(const std::string& name, const char* option, ColumnKind kind,
                        const Encoding& encoding, EdgeSet& edges) {
  const Names of_nodes = names_of(encoding.nodes.columns);
  Names others = of_nodes;
  for (const ColumnEncoding& column : encoding.graphs.columns)
    others.insert(others.end(), {column.name, text(kGraphPrefix, column.name)});
  if (find_column(others, {name})) return;
  const std::string trimmed(trim(name));
  Column* column = lower(trimmed).starts_with(kEdgePrefix)
                       ? edges.find(trimmed.substr(kEdgePrefix.size()))
                       : nullptr;
  if (column == nullptr) column = edges.find(trimmed);
  if (column == nullptr) {
    fail("no column is named ", quote(name), " (see ", option, "); the nodes have ",
         of_nodes.empty() ? "no named column" : quote_list(of_nodes), ", and the edges ",
         edges.columns.empty() ? "only their ends" : quote_list(names_of(edges.columns)));
  }
  if (!column->open) fail("the column ", quote(column->name), " is given two roles");
  column->choose(role_of(kind));
}

/// Returns the columns that the model takes and the edges lack, whose features are then missing.
std::vector<ColumnEncoding> replay_edge_columns(EdgeSet& edges, std::int64_t count) {
  std::vector<ColumnEncoding> absent;
  for (const ColumnEncoding& earlier : edges.earlier.columns) {
    Column* column = is_unnamed(earlier.name) ? nullptr : edges.find(earlier.name);
    if (column != nullptr && (column->open || column->role == earlier.role)) {
      const bool chosen = column->chosen;
      column->replay(earlier);
      column->chosen |= chosen;
    } else if (is_feature(earlier.role) && (column == nullptr || !is_feature(column->role))) {
      absent.emplace_back(earlier).missing = count;
    }
  }
  if (!absent.empty()) {
    note(edges.notes, "the model takes ", quote_list(names_of(absent)),
         " of each edge, which it is not given; took that as missing");
  }
  return absent;
}

/// Whether the name is such as "label", "label_spam", or "source_churn" where the nodes' label is
/// "churn".
bool is_edge_label(const std::string& name, const std::vector<ColumnEncoding>& of_nodes) {
  const Names words = words_of(name);
  if (std::ranges::count(words, "label") + std::ranges::count(words, "labels") > 0) return true;
  return std::ranges::any_of(of_nodes, [&](const ColumnEncoding& column) {
    if (column.role != Role::label) return false;
    return lower(column.name) == lower(name) ||
           (end_named(name, /*loose=*/true) != Side::none &&
            !std::ranges::search(words, words_of(column.name)).empty());
  });
}

bool is_constant(const RowSet& table, const Column& column) {
  const std::vector<double>& numbers = column.cells.numbers();
  if (column.cells.is_numeric())
    return std::ranges::count(numbers, numbers[0]) == table.rows() &&
           !table.missing.among_numbers(numbers[0]);
  std::optional<std::string_view> first;
  return column.cells.all_of([&](Index, std::string_view cell) {
    if (!first) first = without_zero_fraction(cell);
    return without_zero_fraction(cell) == first && !table.missing.among_text(cell);
  });
}

/// Why a column is no feature whatever its kind, or null.
const char* reason_to_leave(const RowSet& table, const Column& column,
                            const TableEncoding& of_nodes) {
  const std::string name = lower(column.name);
  if (is_unnamed(name)) return "no name";
  if (!table.earlier.columns.empty()) return "not an input of the model";
  if (is_edge_label(column.name, of_nodes.columns)) return "a label";
  if (name == "split" || holds_a_split(table, column)) return "a split";
  const Names graphs = graph_column_names("", of_nodes, Role::graph);
  if (find_column(graphs, {name}) || end_named(column.name, /*loose=*/false) != Side::none) {
    return "ids or row numbers";
  }
  return is_constant(table, column) ? "the same on every edge" : nullptr;
}

/// Encodes `count` edges. Their own cells decide how they write numbers and dates. Where those
/// leave a doubt, an option does, then the model's training data, then the node table.
TableEncoding encode_edge_set(EdgeSet& edges, std::int64_t count, const TableEncoding& of_nodes) {
  std::vector<ColumnEncoding> columns = replay_edge_columns(edges, count);
  if (edges.columns.empty()) return {.columns = std::move(columns)};
  for (Column& column : edges.columns) {
    if (!column.open) continue;
    if (const char* reason = reason_to_leave(edges, column, of_nodes)) column.ignore(reason);
  }
  TableEncoding &earlier = edges.earlier, encoding;
  if (const auto mark = std::exchange(edges.options.decimal_mark, {})) earlier.decimal_mark = mark;
  if (const auto order = std::exchange(edges.options.date_order, {})) earlier.date_order = order;
  if (!earlier.date_order) earlier.date_order = of_nodes.date_order;
  const Names notes = naming(edges.name, [&] {
    return edges.collect_notes([&] { encoding = encode_table(edges, of_nodes.decimal_mark); });
  });
  if (edges.features.columns > kMaxEdgeColumns) {
    fail(edges.name, ": the columns make ", edges.features.columns,
         " edge features, and the limit is ", kMaxEdgeColumns, "; see --ignore-column");
  }

  const Names absent = names_of(columns);
  Names taken;
  for (const Column& column : edges.columns) {
    if (is_feature(column.role) && !column.replayed && !may_be_idle(column))
      taken.push_back(column.name);
    if (!find_column(absent, {column.name})) columns.push_back(column);
  }
  if (!taken.empty()) note(edges.notes, "took ", quote_list(taken), " as edge features");
  for (const std::string& each : notes) note(edges.notes, "in the edges, ", each);
  encoding.columns = std::move(columns);
  return encoding;
}

}  // namespace

void choose_edge_columns(EdgeSet& edges, const Encoding& encoding) {
  for (const std::string& name : edges.options.ignored_columns)
    choose_edge_column(name, "--ignore-column", ColumnKind::ignore, encoding, edges);
  for (const auto& [name, kind] : edges.options.column_kinds)
    choose_edge_column(name, "--column", kind, encoding, edges);
}

void encode_edges(Reading& reading) {
  EdgeSet& edges = reading.edges;
  std::erase_if(edges.columns, [](const Column& column) {
    return column.role == Role::split || column.role == Role::graph || column.role == Role::label;
  });
  if (!*edges.options.edge_features) {
    Names unread = names_of(edges.columns);
    if (!reading.dataset.edge_times.empty()) std::erase(unread, reading.encoding.times.column);
    if (!unread.empty())
      note(edges.notes, "ignored these columns of the edges: ", quote_list(unread));
    edges.columns.clear();
  }
  edges.takes_text = reading.dataset.level != Level::links;  // No label could vouch for it.
  const auto encode = [&](EdgeSet& set) {
    const std::int64_t count = std::ssize(reading.dataset.edges.sources);
    reading.encoding.edges = encode_edge_set(set, count, reading.encoding.nodes);
  };
  const std::vector<Split>& split = reading.dataset.edge_split;
  if (split.empty() || edges.columns.empty() || !edges.earlier.columns.empty())
    return encode(edges);

  std::vector<Index> rows;
  for (Index edge = 0; edge < std::ssize(split); ++edge) {
    if (split[edge] == Split::train) append(rows, edge);
  }
  EdgeSet training = edges;
  training.keep_cells(rows);
  encode(training);
  training.features = {};
  edges.earlier = reading.encoding.edges;
  edges.collect_notes([&] { encode(edges); });  // They repeat those of the training edges.
}

}  // namespace cugat
