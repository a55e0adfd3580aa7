// The files of TU and OGB: rows of numbers, with no header.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/data/columns/column_table.h"
#include "host/data/read_options.h"
#include "host/io/context.h"

namespace cugat {

struct PlainFile {
  std::string name;  ///< For messages.
  std::function<InputFile()> open;
};

PlainFile plain_file(const std::filesystem::path& path);

/// Calls `use` for each row, all of which have `width` cells; 0 stands for the first row's width.
template <class Use>
void for_each_row(const PlainFile& file, std::size_t width, const Use& use) {
  naming(file.name, [&] {
    for (Table table(file.open()); table.next(); use(table)) {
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

/// Adds the file's columns as NAME_0, NAME_1..., or as NAME if it has one, and sets `lines`.
/// `coded` is Column::coded.
void read_plain_columns(const PlainFile& file, const std::string& name, bool coded,
                        const RowCount& count, std::vector<Column>& columns,
                        std::vector<std::int64_t>& lines);

/// Makes the nodes' features from such columns, as from those of a node table.
void encode_plain_columns(std::vector<Column> columns, std::vector<std::int64_t> lines,
                          const ReadOptions& options, const Encoding& earlier, Dataset& dataset,
                          Encoding& encoding);

}  // namespace cugat
