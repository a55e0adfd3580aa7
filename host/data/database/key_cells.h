// The cells of keys: spelling them, numbering them and finding the rows that they name.
#pragma once

#include <string>
#include <string_view>

#include "host/data/database/related_tables.h"

namespace cugat {

/// Calls visit(row, id) with each cell in its one spelling, in which 7.0 is 7.
void for_each_id(const Column& column, const auto& visit) {
  column.cells.for_each([&](Index row, std::string_view cell) {
    const auto may_change = [](char byte) {
      return static_cast<signed char>(byte) < 0 || byte == '.' || byte == ',' || byte == '+';
    };
    if (std::ranges::none_of(cell, may_change)) return visit(row, cell);
    visit(row, plain_id(composed(cell)));
  });
}

inline bool is_null_key(const RowSet& table, std::string_view cell) {
  return table.missing.among_text(cell) || may_be_missing(cell);
}

/// Why the column cannot be a primary key: a cell that is empty or repeated. Empty if it can.
std::string flaw_of_key(const RowSet& table, const Column& column, bool allows_nulls = false);

NodeIds index_of_column(const Column& column);
/// That of the table's primary key.
const NodeIds& index_of_table(RelatedTable& table);

/// What a sample of a column's keys shows, leaving out the null ones.
struct KeyMatch {
  Index filled = 0, found = 0, numbers = 0;
  std::string stray;  ///< The first that is not found.

  KeyMatch(const RowSet& table, const Column& column, const NodeIds& ids);

  bool mostly_dangles() const { return 2 * found < filled; }
  bool nearly_all_found() const { return filled > 0 && 10 * found >= 9 * filled; }
  /// Small numbers are among the ids of every table, but text is so by no chance.
  bool is_text() const { return 2 * numbers < filled; }
};

}  // namespace cugat
