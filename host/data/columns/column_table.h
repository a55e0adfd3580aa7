// The steps that turn the columns of the nodes, or of the edges, into a data set. The caller adds
// the file's name to errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/columns/missing.h"
#include "host/data/columns/notation.h"
#include "host/data/encoding.h"
#include "host/data/read_options.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "host/io/table.h"

namespace cugat {

/// One column's text, kept until all of it has shown what the column is.
class Cells {
 public:
  void add(std::string_view cell) {
    make_room(bytes_, cell.size() + 1);
    bytes_.append(cell).push_back('\0');
  }
  void remove_first() { bytes_.erase(0, bytes_.find('\0') + 1); }

  /// Calls visit(row, cell) for each.
  template <class Visit>
  void for_each(const Visit& visit) const {
    Index row = 0;
    for (std::size_t at = 0; at < bytes_.size(); ++row) {
      const std::string_view cell(&bytes_[at]);
      visit(row, cell);
      at += cell.size() + 1;
    }
  }

  /// Whether test(row, cell) holds for each.
  template <class Test>
  bool all_of(const Test& test) const {
    bool all = true;
    for_each([&](Index row, std::string_view cell) { all = all && test(row, cell); });
    return all;
  }

  void release() { std::string().swap(bytes_); }

 private:
  std::string bytes_;  ///< Each cell and then a null, which no cell holds.
};

struct Column : ColumnEncoding {
  bool open = true;       ///< Its role is yet to be decided.
  bool replayed = false;  ///< Its role, categories and offset are those of the earlier encoding.
  bool coded = false;     ///< In its layout, a column of whole numbers is one of categories.
  Cells cells;

  void assign(Role new_role) {
    role = new_role;
    open = false;
  }
  void ignore(std::string why) {
    assign(Role::ignored);
    reason = std::move(why);
  }
  /// For a role that an option gives.
  void choose(Role new_role) {
    assign(new_role);
    chosen = true;
    if (role == Role::ignored) reason = "an option says so";
  }
  void replay(const ColumnEncoding& earlier) {
    static_cast<ColumnEncoding&>(*this) = earlier;
    open = false;
    replayed = true;
  }
};

struct ColumnTable {
  const ReadOptions& options;
  const Encoding& earlier;  ///< The one to replay, or else empty.
  MissingMarks missing{options.missing_marks, earlier.old_cells};
  std::size_t max_categories = kMaxCategories;
  bool of_graphs = false;  ///< A row is a graph.
  bool labelled = true;    ///< If not, the label columns are found only to be left out.

  std::vector<Column> columns;      ///< In the file's order.
  std::vector<std::size_t> labels;  ///< Positions of the label columns, in the outputs' order.
  std::vector<std::int64_t> lines;  ///< [rows]
  Evidence decimal_marks, date_orders;

  Index rows() const { return static_cast<Index>(lines.size()); }
  Column* find(Role role);
  /// The one spelling of a category or a class.
  std::string spelled(std::string_view cell) const {
    return earlier.old_cells ? std::string(cell) : composed(cell);
  }
};

Role role_of(ColumnKind kind);

/// Throws Error if the node table, or the graph table, has no header with an id.
void find_id_header(Table& file, const ColumnTable& table);

/// Whether assign_roles would find a label in this header.
bool names_a_label(const Names& header, const ReadOptions& options,
                   const std::vector<ColumnEncoding>& earlier);

/// Finds the table's header, and gives a role to each column that an option, the earlier
/// encoding or a usual name speaks for.
void assign_roles(Table& file, ColumnTable& table, Dataset& dataset);

/// For a word in lower case, such as "train" or "dev".
std::optional<Split> part_named(std::string_view word);

/// From the split column, or else from masks or a column of train, val and test under any name.
void read_split(ColumnTable& table, Dataset& dataset);

/// Whether the column is a mask such as `train_mask`, or holds only the words of a split.
bool holds_a_split(const ColumnTable& table, const Column& column);

/// Decides the open columns, and gathers evidence from those of numbers and dates.
void infer_kinds(ColumnTable& table, Dataset& dataset);

/// Puts the columns in the order of the earlier encoding, and those that it lacks after them.
void order_as_earlier(ColumnTable& table);

/// Fills the features, and the columns' categories and offsets, and releases their cells.
void encode_features(ColumnTable& table, DecimalMark mark, DateOrder order, Dataset& dataset);

/// Notes what became of the columns, unless the user or the model decided it.
void note_columns(const ColumnTable& table, Dataset& dataset);

}  // namespace cugat
