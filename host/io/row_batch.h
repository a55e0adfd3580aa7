// Reading a table some rows ahead, so that their cells can be looked up together.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/table.h"

namespace cugat {

struct Row {
  std::span<const std::string_view> cells;
  std::string_view dictionary;  ///< See Table::dictionary.
  std::int64_t line = 0;

  [[noreturn]] void fail_here(const auto&... parts) const { fail("line ", line, ": ", parts...); }
};

class RowBatch {
 public:
  explicit RowBatch(Table& table) : table_(table) {}

  /// The next rows, which last until the following call, or none at the end. The Error of a row is
  /// thrown only once those above it have been given out.
  std::span<const Row> next();

 private:
  void take_simple_rows(TextTable& file);
  void copy_rows();
  std::string_view keep(std::string_view cell);

  Table& table_;
  std::string bytes_;
  std::size_t used_ = 0;  ///< Of `bytes_`, which never grows within a batch.
  std::vector<std::string_view> cells_;
  std::vector<Row> rows_;
  bool is_row_waiting_ = false;  ///< The table's row did not fit in the last batch.
  std::exception_ptr error_;
};

}  // namespace cugat
