// Tables, and delimited text as people save it. The caller adds the name to errors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/io/csv_splitter.h"
#include "host/io/input_file.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

using Names = std::vector<std::string>;

/// The position of the first of `wanted` that is among `names`, without regard to case.
std::optional<std::size_t> find_column(const Names& names, const Names& wanted);

using DictionaryEntries = std::vector<std::pair<std::string_view, std::string_view>>;

/// Splits Table::dictionary into each key and value as text, without its quotes. A value that is
/// None is empty, and one that is nested stays whole. Unset if the text is no dictionary.
std::optional<DictionaryEntries> split_dictionary(std::string_view dictionary);

/// The rows of a file, or of a table in memory, as text.
class Table {
 public:
  static constexpr std::size_t kAllRows = SIZE_MAX;  ///< The longest preview that there is.

  virtual ~Table() = default;

  /// The first `count` rows, of which one may be the header.
  virtual std::vector<Names> preview(std::size_t count) const = 0;
  /// Whether a preview can reach the end.
  bool is_short() const { return is_short_; }
  /// Looks for a header that passes `test`. Call it before `next`.
  virtual bool find_header(const std::function<bool(const Names&)>& test) = 0;
  const Names& header() const { return header_; }

  /// Moves to the next row. Where there is a header, every row has as many cells.
  virtual bool next() = 0;
  virtual std::span<const std::string_view> row() = 0;
  std::int64_t line() const { return row_line_; }

  [[noreturn]] void fail_here(const auto&... parts) const {
    fail("line ", row_line_, ": ", parts...);
  }

  // What only a file has.

  virtual std::string_view first_line() const { return {}; }
  virtual char delimiter() const { return ','; }
  /// Passes over `count` rows of the preview, in a file with no header. Call it before `next`.
  virtual void skip_rows(std::size_t /*count*/) {}
  /// NetworkX's dictionary at the end of a row under no header, or nothing. The row
  /// has only its opening brace.
  virtual std::string_view dictionary() const { return {}; }
  /// Lines of title, comment and repeated header that were passed over.
  virtual std::int64_t skipped_lines() const { return 0; }
  /// Lets a row end early, with its other cells empty.
  virtual void allow_short_rows() {}
  /// The lines of such rows so far.
  virtual std::span<const std::int64_t> short_rows() const { return {}; }

  // What only a table in memory has.

  /// Whether the first row of the preview is known to be the columns' names.
  virtual bool has_names() const { return false; }
  /// Leaves a column's cells empty in the rows, which spares making their text.
  virtual void pass_over(std::size_t /*column*/) {}
  /// All values of a column of numbers, which is then passed over. NaN is an empty cell. Empty for
  /// any other column, and for whole numbers that a double would round.
  virtual std::vector<double> take_numbers(std::size_t /*column*/) { return {}; }
  /// The first column that has a list of equally many numbers in each row.
  virtual std::optional<std::size_t> matrix_column() const { return std::nullopt; }
  /// That column's numbers, row by row.
  virtual std::vector<double> matrix() const { return {}; }

 protected:
  Names header_;
  bool is_short_ = false;
  std::int64_t row_line_ = 0;
};

/// A file of delimited text. Its header may lie below a title, and empty rows and comments are
/// passed over.
class TextTable final : public Table {
 public:
  /// Until a header is found, the delimiter is that of the first line which is not a comment.
  explicit TextTable(InputFile file);
  explicit TextTable(const std::filesystem::path& path) : TextTable(InputFile(path)) {}

  /// Splits each row by the delimiter that it seems to have.
  std::vector<Names> preview(std::size_t count) const override;
  /// Looks among the first lines, under each delimiter.
  bool find_header(const std::function<bool(const Names&)>& test) override;
  bool next() override;
  std::span<const std::string_view> row() override { return splitter_->cells(); }
  std::string_view first_line() const override {
    return opening_.empty() ? "" : opening_[0].c_str();
  }
  char delimiter() const override { return delimiter_; }
  void skip_rows(std::size_t count) override;
  std::string_view dictionary() const override { return dictionary_; }
  std::int64_t skipped_lines() const override { return skipped_lines_; }
  void allow_short_rows() override { allows_short_rows_ = true; }
  std::span<const std::int64_t> short_rows() const override { return short_rows_; }

  /// LineReader::ahead, for a faster reader of simple rows. Empty among the first lines.
  std::string_view ahead() { return lines_taken_ < std::ssize(opening_) ? "" : lines_.ahead(); }
  void skip(std::size_t bytes, std::int64_t lines) {
    lines_.skip(bytes, lines);
    lines_taken_ += lines;
  }
  std::int64_t lines_taken() const { return lines_taken_; }

 private:
  std::optional<std::string_view> next_line();
  void split_row(std::string_view line);
  void start_at(std::int64_t line, char delimiter);
  bool is_comment(std::string_view line) const;

  LineReader lines_;
  std::vector<std::string> opening_;  ///< The first lines, read ahead.
  char delimiter_ = CsvSplitter::kBlanks;
  std::optional<CsvSplitter> splitter_;
  std::string dictionary_;
  std::int64_t lines_taken_ = 0;
  std::int64_t skipped_lines_ = 0;
  bool allows_short_rows_ = false;
  std::vector<std::int64_t> short_rows_;
};

}  // namespace cugat
