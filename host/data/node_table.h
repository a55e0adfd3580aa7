// The steps that turn a node table into a data set. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/encoding.h"
#include "host/data/missing.h"
#include "host/data/notation.h"
#include "host/io/table.h"

namespace cugat {

/// One column's text, kept until all of it has shown what the column is.
class Cells {
 public:
  void add(std::string_view cell) { bytes_.append(cell).push_back('\0'); }

  /// Calls visit(node, cell) for each.
  template <class Visit>
  void for_each(const Visit& visit) const {
    Index node = 0;
    for (std::size_t at = 0; at < bytes_.size(); ++node) {
      const std::string_view cell(&bytes_[at]);
      visit(node, cell);
      at += cell.size() + 1;
    }
  }

  /// Whether test(node, cell) holds for each.
  template <class Test>
  bool all_of(const Test& test) const {
    bool all = true;
    for_each([&](Index node, std::string_view cell) { all = all && test(node, cell); });
    return all;
  }

  void release() { std::string().swap(bytes_); }

 private:
  std::string bytes_;  ///< Each cell and then a null, which no cell holds.
};

struct Column : ColumnEncoding {
  bool open = true;       ///< Its role is yet to be decided.
  bool replayed = false;  ///< Its role, categories and offset are those of the earlier encoding.
  Cells cells;

  void assign(Role new_role) {
    role = new_role;
    open = false;
  }
  void ignore(std::string why) {
    assign(Role::ignored);
    reason = std::move(why);
  }
};

struct NodeTable {
  const LoadOptions& options;
  const Encoding& earlier;  ///< The one to replay, or else empty.
  MissingMarks missing{options.missing_marks};

  std::vector<Column> columns;      ///< In the file's order.
  std::vector<std::size_t> labels;  ///< Positions of the label columns, in the outputs' order.
  std::vector<std::int64_t> lines;  ///< [nodes]
  Evidence decimal_marks, date_orders;

  Index nodes() const { return static_cast<Index>(lines.size()); }
  Column* find(Role role);
};

/// Finds the header, and gives a role to each column that an option, the earlier encoding or a
/// usual name speaks for.
void assign_roles(Table& file, NodeTable& table, Dataset& dataset);

/// From the split column, or else from masks or a column of train, val and test under any name.
void read_split(NodeTable& table, Dataset& dataset);

/// Decides the open columns, and gathers evidence from those of numbers and dates.
void infer_kinds(NodeTable& table, Dataset& dataset);

/// Fills the features, and the columns' categories and offsets, and releases their cells.
void encode_features(NodeTable& table, DecimalMark mark, DateOrder order, Dataset& dataset);

}  // namespace cugat
