// Choosing which of the edges' columns are features. The nodes' encoder does the rest.
#include <algorithm>
#include <utility>

#include "host/data/columns/edge_cells.h"
#include "host/data/tables/graph_table.h"
#include "host/data/tables/tables.h"
#include "host/io/context.h"
#include "host/io/limits.h"

namespace cugat {
namespace {

/// Exactly if it can, and otherwise without regard to case.
Column* column_named(std::vector<Column>& columns, const std::string& name) {
  const auto exact = std::ranges::find(columns, name, &Column::name);
  if (exact != columns.end()) return &*exact;
  const std::optional<std::size_t> at = find_column(names_of(columns), {name});
  return at ? &columns[*at] : nullptr;
}

void choose_edge_column(const std::string& name, const char* option, ColumnKind kind,
                        const Names& of_nodes, std::vector<Column>& columns) {
  if (find_column(of_nodes, {name})) return;
  const std::string trimmed(trim(name));
  Column* column = lower(trimmed).starts_with(kEdgePrefix)
                       ? column_named(columns, trimmed.substr(kEdgePrefix.size()))
                       : nullptr;
  if (column == nullptr) column = column_named(columns, trimmed);
  if (column == nullptr) {
    fail("no column is named ", quote(name), " (see ", option, "); the nodes have ",
         of_nodes.empty() ? "no named column" : quote_list(of_nodes), ", and the edges ",
         columns.empty() ? "only their ends" : quote_list(names_of(columns)));
  }
  if (!column->open) fail("the column ", quote(column->name), " is given two roles");
  column->choose(role_of(kind));
}

/// A column that the model takes may be absent: its features are then missing.
void replay_edge_columns(ColumnTable& table, Dataset& dataset, Encoding& encoding) {
  for (const ColumnEncoding& earlier : table.earlier.columns) {
    Column* column = is_unnamed(earlier.name) ? nullptr : column_named(table.columns, earlier.name);
    if (column != nullptr && (column->open || column->role == earlier.role)) {
      const bool chosen = column->chosen;
      column->replay(earlier);
      column->chosen |= chosen;
    } else if (is_feature(earlier.role) && (column == nullptr || !is_feature(column->role))) {
      encoding.edge_columns.push_back(earlier);
      encoding.edge_columns.back().missing = std::ssize(dataset.edges.sources);
    }
  }
  if (encoding.edge_columns.empty()) return;
  dataset.notes.push_back(text("the model takes ", quote_list(names_of(encoding.edge_columns)),
                               " of each edge, which it is not given; took that as missing"));
}

/// Such as "label", "label_spam", or "source_churn" where the nodes' label is "churn".
bool is_edge_label(const std::string& name, const std::vector<ColumnEncoding>& of_nodes) {
  const Names words = words_of(name);
  if (std::ranges::count(words, "label") + std::ranges::count(words, "labels") > 0) return true;
  return std::ranges::any_of(of_nodes, [&](const ColumnEncoding& column) {
    if (column.role != Role::label) return false;
    return lower(column.name) == lower(name) ||
           (names_an_end(name, /*loose=*/true) &&
            !std::ranges::search(words, words_of(column.name)).empty());
  });
}

bool is_constant(const ColumnTable& table, const Column& column) {
  std::optional<std::string_view> first;
  return column.cells.all_of([&](Index, std::string_view cell) {
    if (!first) first = without_zero_fraction(cell);
    return without_zero_fraction(cell) == first && !table.missing.among_text(cell);
  });
}

/// Why a column is no feature whatever its kind, or null.
const char* reason_to_leave(const ColumnTable& table, const Column& column,
                            const std::vector<ColumnEncoding>& of_nodes) {
  const std::string name = lower(column.name);
  if (is_unnamed(name)) return "no name";
  if (!table.earlier.columns.empty()) return "not an input of the model";
  if (is_edge_label(column.name, of_nodes)) return "a label";
  if (name == "split" || holds_a_split(table, column)) return "a split";
  const Names graphs = graph_column_names({}, of_nodes, Role::graph);
  if (find_column(graphs, {name}) || names_an_end(column.name, /*loose=*/false)) {
    return "ids or row numbers";
  }
  return is_constant(table, column) ? "the same on every edge" : nullptr;
}

/// The edges' own cells decide how they write numbers and dates. Where they leave a doubt, an
/// option does, then the model's training data, then the node table.
void encode_edge_columns(ColumnTable& table, std::optional<char> delimiter,
                         const ReadOptions& options, const Encoding& earlier, Dataset& encoded,
                         Encoding& encoding) {
  const auto first_of = [](auto one, auto two, auto three) {
    return one ? one : two ? two : three;
  };
  infer_kinds(table, encoded);
  if (delimiter) {
    // As among the nodes, 1.250 is in doubt only beside semicolons.
    const std::optional<Sighting>& doubtful = table.decimal_marks.ambiguous;
    const bool in_doubt =
        doubtful && (delimiter == ';' || doubtful->cell.find(',') != std::string::npos);
    const auto of_nodes = in_doubt ? encoding.decimal_mark : std::nullopt;
    encoding.edge_decimal_mark = settle_decimal_mark(
        table.decimal_marks, *delimiter,
        first_of(options.decimal_mark, earlier.edge_decimal_mark, of_nodes), encoded);
  }
  encoding.edge_date_order =
      settle_date_order(table.date_orders,
                        first_of(options.date_order, earlier.edge_date_order, encoding.date_order));
  order_as_earlier(table);
  encode_features(table, encoding.edge_decimal_mark.value_or(DecimalMark::point),
                  encoding.edge_date_order.value_or(DateOrder::day_first), encoded);
  if (encoded.features.columns > kMaxEdgeColumns) {
    fail("the columns make ", encoded.features.columns, " edge features, and the limit is ",
         kMaxEdgeColumns, "; see --ignore-column");
  }
  note_columns(table, encoded);
}

void encode_edge_cells(EdgeCells cells, const ReadOptions& options, const Encoding& earlier,
                       Dataset& dataset, Encoding& encoding) {
  ReadOptions reading{{.missing_marks = options.missing_marks}};
  if (!cells.delimiter) reading.decimal_mark = DecimalMark::point;
  const Encoding replayed{.columns = earlier.edge_columns, .old_cells = earlier.old_cells};
  ColumnTable table{.options = reading,
                    .earlier = replayed,
                    .max_categories = kMaxEdgeCategories,
                    .columns = std::move(cells.columns),
                    .lines = std::move(cells.lines)};
  replay_edge_columns(table, dataset, encoding);
  if (table.columns.empty()) return;
  for (Column& column : table.columns) {
    if (!column.open) continue;
    if (const char* reason = reason_to_leave(table, column, encoding.columns))
      column.ignore(reason);
  }

  Dataset encoded;
  naming(cells.file,
         [&] { encode_edge_columns(table, cells.delimiter, options, earlier, encoded, encoding); });
  const Names absent = names_of(encoding.edge_columns);
  Names taken;
  for (const Column& column : table.columns) {
    if (is_feature(column.role) && !column.replayed) taken.push_back(column.name);
    if (!find_column(absent, {column.name})) encoding.edge_columns.push_back(column);
  }
  if (!taken.empty()) dataset.notes.push_back("took " + quote_list(taken) + " as edge features");
  for (const std::string& note : encoded.notes) dataset.notes.push_back("in the edges, " + note);
  if (encoded.features.columns == 0) return;
  dataset.edge_features = std::move(encoded.features);
  dataset.edge_feature_names = std::move(encoded.feature_names);
  dataset.edge_feature_offsets = std::move(encoded.feature_offsets);
}

EdgeCells of_training_edges(const EdgeCells& cells, std::span<const Split> split) {
  std::vector<Index> training;
  for (Index edge = 0; edge < std::ssize(split); ++edge) {
    if (split[edge] == Split::train) append(training, edge);
  }
  return cells.only(training);
}

}  // namespace

bool wants_edge_features(const ReadOptions& options, const Encoding& earlier) {
  return options.edge_features.value_or(
      std::ranges::any_of(earlier.edge_columns, is_feature, &ColumnEncoding::role));
}

void choose_edge_columns(EdgeCells& cells, const ReadOptions& options, const Encoding& encoding) {
  const Names of_nodes = names_of(encoding.columns);
  Names of_graphs = names_of(encoding.graph_columns);
  for (const ColumnEncoding& column : encoding.graph_columns) {
    of_graphs.push_back(text(kGraphPrefix, column.name));
  }
  const auto choose = [&](const std::string& name, const char* option, ColumnKind kind) {
    if (!find_column(of_graphs, {name}))
      choose_edge_column(name, option, kind, of_nodes, cells.columns);
  };
  for (const std::string& name : options.ignored_columns) {
    choose(name, "--ignore-column", ColumnKind::ignore);
  }
  for (const auto& [name, kind] : options.column_kinds) choose(name, "--column", kind);
}

void encode_edges(EdgeCells cells, const ReadOptions& options, const Encoding& earlier,
                  Dataset& dataset, Encoding& encoding) {
  std::erase_if(cells.columns, [](const Column& column) {
    return column.role == Role::split || column.role == Role::graph || column.role == Role::label;
  });
  if (!cells.wanted && !cells.columns.empty()) {
    dataset.notes.push_back("ignored these columns of the edges: " +
                            quote_list(names_of(cells.columns)));
    cells.columns.clear();
  }
  if (dataset.edge_split.empty() || cells.columns.empty() || !earlier.edge_columns.empty()) {
    return encode_edge_cells(std::move(cells), options, earlier, dataset, encoding);
  }
  Encoding learned = encoding;
  encode_edge_cells(of_training_edges(cells, dataset.edge_split), options, earlier, dataset,
                    learned);
  const std::size_t notes = dataset.notes.size();
  encode_edge_cells(std::move(cells), options, learned, dataset, encoding);
  dataset.notes.resize(notes);
}

}  // namespace cugat
