// What the readers make of the files: sets of nodes and sets of edges, each with the columns of its
// table. One encoder turns those into features, and `flatten` makes the flat Dataset of the sets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cugat/dataset.h"
#include "host/data/columns/column.h"
#include "host/data/columns/missing.h"
#include "host/data/columns/notation.h"
#include "host/data/encoding.h"
#include "host/data/read_options.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "host/io/table.h"

namespace cugat {

/// What every set has: a table, how to read it, and the features and the split that it gives.
struct RowSet {
  RowSet(const ReadOptions& own, TableEncoding replayed, Notes list)
      : options(own), earlier(std::move(replayed)), notes(list) {}

  std::string name;       ///< That of its file or its side, for messages and ids.
  ReadOptions options;    ///< Less those that speak of another table.
  TableEncoding earlier;  ///< The encoding to replay, or else empty.
  Notes notes;
  MissingMarks missing{options.missing_marks, options.old_cells};
  /// Not for the edges, whose inputs are dense. They keep only the commonest categories and words.
  bool takes_wide_columns = true;
  bool takes_text = true;  ///< Whether it does with no option.
  /// Whether a cell that does not fit its column's kind is missing, while any other fits. A code
  /// such as DNF then leaves no doubt about a column of numbers.
  bool forgives_cells = false;
  /// Whether the replayed columns were learned from some of these rows, and not by a model.
  bool replays_itself = false;

  /// The delimiter of a table that a person may have saved. Other layouts have a decimal point.
  std::optional<char> delimiter;
  std::vector<Column> columns;      ///< In the file's order, until they are encoded.
  std::vector<std::int64_t> lines;  ///< [rows]
  Evidence decimal_marks, date_orders;

  Features features;
  Names feature_names;
  std::vector<double> feature_offsets;
  std::vector<Split> split;  ///< Empty if the files give none.
  int splits = 1;            ///< How many the files hold.

  Index rows() const { return static_cast<Index>(lines.size()); }
  std::size_t max_categories() const {
    return takes_wide_columns ? kMaxCategories : kMaxEdgeCategories;
  }
  /// The first column with this role, or null.
  Column* find(Role role);
  /// The column of this name, exactly or else without regard to case, or null.
  Column* find(const std::string& wanted);
  /// The one spelling of a category or a class.
  std::string spelled(std::string_view cell) const {
    return options.old_cells ? std::string(cell) : composed(cell);
  }
  /// Runs `action`, and returns the set's notes from it in place of adding them to the others.
  Names collect_notes(const auto& action) {
    Names own;
    const Notes others = std::exchange(notes, own);
    action();
    notes = others;
    return own;
  }
};

/// Nodes of one kind. Whole graphs are such a set too, to which each node has a key. The fields
/// mean what those of Dataset do.
struct NodeSet : RowSet {
  using RowSet::RowSet;

  bool of_graphs = false;
  Index size = 0;  ///< More than rows() if edges name nodes that the table lacks.
  Names ids, names;
  std::vector<Index> graph_ids;
  Names graph_names;

  /// Whether the features are one matrix. A program made such a table, so it has no row of totals,
  /// and its labels mean what those of an array do.
  bool has_matrix = false;
  bool labelled = true;  ///< If not, the label columns are found only to be left out.
  std::vector<std::size_t> label_columns;  ///< Their positions, in the outputs' order.
  Task task = Task::classes;
  Names class_names;
  std::vector<Index> labels;
  std::vector<float> targets;
  std::vector<double> target_offsets;

  const char* noun() const { return of_graphs ? "graph" : "node"; }
  Index outputs() const { return static_cast<Index>(class_names.size()); }
  /// Adds a node that has only an id, and returns its number.
  Index add(std::string id);
  /// Gives the nodes past the table's rows no label, and features that are all missing.
  void fill_added_rows();
};

/// Edges of one kind. The columns are those beside their two ends.
struct EdgeSet : RowSet {
  using RowSet::RowSet;

  Coo ends;             ///< Moves to Dataset::edges when the sets are flattened.
  bool wanted = false;  ///< Whether to keep the cells, and not only the columns' names.
  std::vector<double> unlinked_times;  ///< One for each of Dataset::unlinked, or empty.

  /// Throws Error, with the line, if the edge joins two graphs of `nodes`.
  void connect(const NodeSet& nodes, Index source, Index target, std::int64_t line);
  /// The edges so far get an empty cell. Returns the column's position.
  std::size_t add_column(std::string column_name);
  /// `cells` has one for each column.
  void add_cells(std::int64_t line, std::span<const std::string_view> cells);
  /// Adds a matrix [edges, width] as the columns STEM_0, STEM_1..., or as STEM if it has one.
  void add_numbers(const std::string& stem, std::span<const double> values, std::size_t width);
  /// Leaves only the cells of those edges, which must rise.
  void keep_cells(std::span<const Index> edges);
  /// Throws Error: `option` names a column that the edges lack.
  [[noreturn]] void fail_no_column(const std::string& wanted_name, const char* option) const;
};

}  // namespace cugat
