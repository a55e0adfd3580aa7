// The files of TU and OGB: rows of numbers, with no header.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/sets.h"
#include "host/io/context.h"
#include "host/io/input_file.h"

namespace cugat {

struct PlainFile {
  std::string name;  ///< For messages.
  std::function<InputFile()> open;
};

PlainFile plain_file(const std::filesystem::path& path);

/// Calls `use` for each row, all of which have `width` cells; 0 stands for the first row's width.
void for_each_row(const PlainFile& file, std::size_t width, const auto& use) {
  naming(file.name, [&] {
    for (TextTable table(file.open()); table.next(); use(table)) {
      if (width == 0) width = table.row().size();
      if (table.row().size() != width) {
        table.fail_here("expected ", width, " cells, but found ", table.row().size());
      }
    }
  });
}

/// A whole number in [least, bound).
Index read_within(Table& table, std::size_t column, Index least, Index bound);

/// How many rows a file must have, and which other file says so.
struct RowCount {
  std::int64_t rows = 0;
  std::string_view given_by;

  void check(const PlainFile& file, std::int64_t found) const;
};

/// What it means if every row ends in an empty cell.
enum class EmptyEnd { stray_delimiter, missing_column };

/// Fills [rows, columns], with NaN for a missing value, and returns the columns. For float and
/// double.
template <class Number>
Index read_number_rows(const PlainFile& file, const RowCount& count, EmptyEnd end,
                       std::vector<Number>& values);

/// Adds the file's columns to the set as NAME_0, NAME_1..., or as NAME if it has one. `coded` is
/// Column::coded.
void read_plain_columns(const PlainFile& file, const std::string& name, bool coded,
                        const RowCount& count, RowSet& set);

/// Gives such columns the roles that the options and the model do, and encodes them.
TableEncoding encode_plain_columns(NodeSet& nodes);

/// Counts the rows of a file that has `least` or more. Throws Error if
/// an empty line leaves that in doubt.
std::int64_t count_item_rows(const PlainFile& file, std::int64_t least);

}  // namespace cugat
