#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

namespace cugat {

/// Splits lines into trimmed cells, by the quoting rules of RFC 4180.
class CsvSplitter {
 public:
  /// The delimiter that stands for runs of tabs on a line that has one, otherwise runs of spaces.
  static constexpr char kBlanks = ' ';

  enum class Outcome { complete, inside_quotes, stray_quote };

  explicit CsvSplitter(char delimiter);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter();

  /// After `inside_quotes`, the next line continues the row.
  Outcome feed(std::string_view line);

  /// The latest complete row's cells. They last as long as its line, and until the next `feed`.
  std::vector<std::string_view>& cells() { return cells_; }

 private:
  bool parse(std::string_view bytes);
  bool split_plain(std::string_view line, char delimiter);
  void add_cell(std::string_view cell);

  csv_parser parser_{};
  char delimiter_;
  bool inside_quotes_ = false;
  std::size_t row_bytes_ = 0;
  std::string joined_;  ///< Each cell and then a null, which no line holds.
  std::vector<std::string_view> cells_;
};

}  // namespace cugat
