#include "host/io/row_batch.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace cugat {
namespace {

constexpr std::size_t kBatchCells = 512;
/// Few, so that the simple rows below them are soon tried again.
constexpr std::size_t kCopiedRows = 32;
constexpr std::size_t kBatchBytes = 1 << 14;

constexpr std::ptrdiff_t kWordBytes = sizeof(std::uint64_t);

/// The first byte that may be more than a letter of a cell: one below '-', above 'z', or ';'. That
/// takes in every delimiter, blank, quote, brace and comment mark. Null if `end` comes too soon.
const char* find_mark(const char* next, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101, kTops = kOnes * 0x80;
  for (; end - next >= kWordBytes; next += kWordBytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, next, sizeof word);
    // A borrow or a carry can spoil only the bytes after the first mark.
    const std::uint64_t marks = (word | (word - kOnes * '-') | (word + kOnes * (0x7F - 'z')) |
                                 ((word ^ kOnes * ';') - kOnes)) &
                                kTops;
    if (marks != 0) return next + std::countr_zero(marks) / 8;
  }
  return nullptr;
}

/// Adds the cells of a line that has no empty one, and no mark but its delimiters and its end,
/// while `cells` has room. Returns the start of the next line, or else null.
const char* split_simple_line(const char* next, const char* end, char delimiter,
                              std::vector<std::string_view>& cells) {
  for (bool first = true; cells.size() < cells.capacity(); first = false) {
    const char* const mark = find_mark(next, end);
    if (mark == nullptr || mark == next) return nullptr;
    cells.emplace_back(next, mark);
    next = mark + 1;
    if (*mark == '\n') return next;
    if (*mark == '\r') return next != end && *next == '\n' ? next + 1 : nullptr;
    if (first && delimiter == CsvSplitter::kBlanks && *mark == '\t') delimiter = '\t';
    if (*mark != delimiter) return nullptr;
  }
  return nullptr;
}

}  // namespace

/// Splits simple lines where they lie. Nearly all those of a large file are such.
void RowBatch::take_simple_rows(TextTable& file) {
  const std::string_view ahead = file.ahead();
  const Names& header = file.header();
  const char* start = ahead.data();
  for (std::int64_t line = file.lines_taken() + 1;; ++line) {
    const std::size_t first = cells_.size();
    const char* const next =
        split_simple_line(start, ahead.data() + ahead.size(), file.delimiter(), cells_);
    const std::span<const std::string_view> row = std::span(cells_).subspan(first);
    if (next == nullptr) break;
    if (!header.empty() &&
        (row.size() != header.size() || (row[0][0] == header[0][0] && row[0] == header[0])))
      break;
    rows_.push_back({row, {}, line});
    start = next;
  }
  file.skip(start - ahead.data(), std::ssize(rows_));
}

inline std::string_view RowBatch::keep(std::string_view cell) {
  char* const start = bytes_.data() + used_;
  used_ += cell.copy(start, cell.size());
  return {start, cell.size()};
}

void RowBatch::copy_rows() {
  cells_.clear();
  used_ = 0;
  try {
    while (rows_.size() < kCopiedRows && (std::exchange(is_row_waiting_, false) || table_.next())) {
      const std::span<const std::string_view> row = table_.row();
      std::size_t bytes = table_.dictionary().size();
      for (const std::string_view cell : row) bytes += cell.size();
      // The views into the two buffers must not move.
      if (used_ + bytes > bytes_.size() || cells_.size() + row.size() > cells_.capacity()) {
        is_row_waiting_ = !rows_.empty();
        if (is_row_waiting_) break;
        bytes_.resize(std::max({bytes, kBatchBytes, bytes_.size()}));
        cells_.reserve(std::max(row.size(), kBatchCells));
      }
      for (const std::string_view cell : row) cells_.push_back(keep(cell));
      rows_.push_back(
          {std::span(cells_).last(row.size()), keep(table_.dictionary()), table_.line()});
    }
  } catch (const Error&) {
    if (rows_.empty()) throw;
    error_ = std::current_exception();
  }
}

std::span<const Row> RowBatch::next() {
  if (error_) std::rethrow_exception(error_);
  rows_.clear();
  cells_.clear();
  auto* const file = dynamic_cast<TextTable*>(&table_);
  if (file != nullptr && !is_row_waiting_) take_simple_rows(*file);
  if (rows_.empty()) copy_rows();
  return rows_;
}

}  // namespace cugat
