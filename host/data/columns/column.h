// One column of a table, from its cells to the role that it is given.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cugat/dataset.h"
#include "host/data/encoding.h"
#include "host/io/limits.h"

namespace cugat {

/// One column's cells, kept until all of them have shown what the column is. They are text, or the
/// numbers of a table in memory.
class Cells {
 public:
  Cells() = default;
  /// NaN is an empty cell.
  explicit Cells(std::vector<double> numbers) : numbers_(std::move(numbers)) {}

  /// The numbers, or none if the cells are text.
  const std::vector<double>& numbers() const { return numbers_; }
  bool is_numeric() const { return !numbers_.empty(); }

  void add(std::string_view cell) {
    make_room(bytes_, cell.size() + 1);
    bytes_.append(cell).push_back('\0');
  }
  /// The cells of those rows, which must rise.
  Cells pick(std::span<const Index> rows) const;
  void keep(std::span<const Index> rows) { *this = pick(rows); }
  void release() { Cells spent = std::exchange(*this, {}); }

  /// Whether test(row, cell) holds for each cell as text, which lasts as long as the cells do.
  bool all_of(const auto& test) const {
    if (bytes_.empty()) spell_numbers();
    Index row = 0;
    for (std::size_t at = 0; at < bytes_.size(); ++row) {
      const std::string_view cell(&bytes_[at]);
      if (!test(row, cell)) return false;
      at += cell.size() + 1;
    }
    return true;
  }
  void for_each(const auto& visit) const {
    all_of([&](Index row, std::string_view cell) {
      visit(row, cell);
      return true;
    });
  }

 private:
  void spell_numbers() const;

  std::vector<double> numbers_;
  mutable std::string bytes_;  ///< Each cell and then a null, which no cell holds.
};

struct Column : ColumnEncoding {
  bool open = true;        ///< Its role is yet to be decided.
  bool replayed = false;   ///< Its role, categories and offset are those of the earlier encoding.
  bool coded = false;      ///< In its layout, a column of whole numbers is one of categories.
  std::int64_t place = 0;  ///< In an edge list with no header: its position, from 1.
  Cells cells;

  void assign(Role new_role) {
    role = new_role;
    open = false;
  }
  void ignore(std::string why) {
    assign(Role::ignored);
    reason = std::move(why);
  }
  /// Keeps of text only which cells are empty, if any are.
  void leave_out_text(std::string why);
  /// Assigns a role that an option gives.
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

/// The role of a column to which an option gives this kind.
Role role_of(ColumnKind kind);

}  // namespace cugat
