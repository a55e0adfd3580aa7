// Delimited text as people save it. The caller adds the file's name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/csv_splitter.h"
#include "host/io/input_file.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

using Names = std::vector<std::string>;

/// The position of the first of `wanted` that is among `names`, without regard to case.
std::optional<std::size_t> find_column(const Names& names, const Names& wanted);

class Table {
 public:
  /// Until a header is found, the delimiter is that of the first line which is not a comment.
  explicit Table(InputFile file);
  explicit Table(const std::filesystem::path& path) : Table(InputFile(path)) {}

  std::string_view first_line() const;

  /// The first `count` rows, each split by the delimiter that it seems to have.
  std::vector<Names> preview(std::size_t count) const;

  /// Whether a preview can reach the end of the file.
  bool is_short() const { return is_short_; }

  /// In a file with no header, passes over `count` rows of the preview. Call it before `next`.
  void skip_rows(std::size_t count);

  /// Looks among the first lines, under each delimiter, for a header that passes `test`. Lines
  /// above it are a title. Call it before `next`.
  bool find_header(const std::function<bool(const Names&)>& test);
  const Names& header() const { return header_; }
  char delimiter() const { return delimiter_; }

  /// Moves to the next row that is neither empty nor a comment. Where there is a header, every row
  /// has as many cells.
  bool next();
  std::span<const std::string_view> row() { return splitter_->cells(); }
  /// In a file with no header, NetworkX's dictionary at the end of the row, or nothing. The row
  /// has only its opening brace.
  std::string_view dictionary() const { return dictionary_; }
  std::int64_t line() const { return row_line_; }

  /// For a faster reader of simple rows: see LineReader::ahead. Empty among the first lines.
  std::string_view ahead() { return lines_taken_ < std::ssize(opening_) ? "" : lines_.ahead(); }
  void skip(std::size_t bytes, std::int64_t lines) {
    lines_.skip(bytes, lines);
    lines_taken_ += lines;
  }
  std::int64_t lines_taken() const { return lines_taken_; }

  /// Lines of title, comment and repeated header that were passed over.
  std::int64_t skipped_lines() const { return skipped_lines_; }

  template <class... Parts>
  [[noreturn]] void fail_here(const Parts&... parts) const {
    fail("line ", row_line_, ": ", parts...);
  }

 private:
  std::optional<std::string_view> next_line();
  void split_row(std::string_view line);
  void start_at(std::int64_t line, char delimiter);
  void take_header(std::size_t line, char delimiter);
  bool is_comment(std::string_view line) const;

  LineReader lines_;
  std::vector<std::string> opening_;  ///< The first lines, read ahead.
  bool is_short_ = false;
  char delimiter_ = CsvSplitter::kBlanks;
  std::optional<CsvSplitter> splitter_;
  Names header_;
  std::string dictionary_;
  std::int64_t lines_taken_ = 0;
  std::int64_t row_line_ = 0;
  std::int64_t skipped_lines_ = 0;
};

}  // namespace cugat
