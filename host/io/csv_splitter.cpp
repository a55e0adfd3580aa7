#include "host/io/csv_splitter.h"

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

CsvSplitter::CsvSplitter(char delimiter) : delimiter_(delimiter) {
  csv_init(&parser_, CSV_STRICT | CSV_APPEND_NULL);
  csv_set_blk_size(&parser_, 1 << 16);
}

CsvSplitter::~CsvSplitter() { csv_free(&parser_); }

bool CsvSplitter::parse(std::string_view bytes) {
  // These are called from C and must not throw, so `feed` reserves what they need.
  const auto on_cell = [](void* cell, std::size_t size, void* self) {
    static_cast<CsvSplitter*>(self)->joined_.append(static_cast<char*>(cell), size + 1);
  };
  const auto on_row = [](int, void* self) {
    static_cast<CsvSplitter*>(self)->inside_quotes_ = false;
  };
  const std::size_t parsed = csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row, this);
  if (csv_error(&parser_) == CSV_ENOMEM) throw std::bad_alloc();
  return parsed == bytes.size();
}

inline void CsvSplitter::add_cell(std::string_view cell) {
  if (cells_.size() == kMaxColumns) fail("the row has more cells than the limit of ", kMaxColumns);
  if (delimiter_ != kBlanks || !cell.empty()) cells_.push_back(trim(cell));
}

/// Most lines have no quote, and need neither the parser nor a copy. Returns false for any other.
bool CsvSplitter::split_plain(std::string_view line, char delimiter) {
  const char* start = line.data();
  const auto end_cell = [&](const char* end) {
    while (start != end && *start == ' ') ++start;
    add_cell({start, end});
    start = end + 1;
  };
  for (const char& next : line) {
    if (next == delimiter) {
      end_cell(&next);
    } else if (next == '"') {
      cells_.clear();
      return false;
    }
  }
  end_cell(line.data() + line.size());
  return true;
}

CsvSplitter::Outcome CsvSplitter::feed(std::string_view line) {
  if (!inside_quotes_) {
    joined_.clear();
    cells_.clear();
    row_bytes_ = 0;
    if (trim(line).empty()) return Outcome::complete;
    char delimiter = delimiter_;
    if (delimiter_ == kBlanks) {
      line = trim(line);
      delimiter = line.find('\t') == std::string_view::npos ? ' ' : '\t';
    }
    if (split_plain(line, delimiter)) return Outcome::complete;
    csv_set_delim(&parser_, delimiter);
  }
  row_bytes_ += line.size() + 1;
  if (row_bytes_ > kMaxLineBytes + 1) fail("a quote is still open after ", kMaxLineBytes, " bytes");
  if (row_bytes_ > joined_.capacity()) joined_.reserve(row_bytes_);

  inside_quotes_ = true;
  if (!parse(line) || !parse("\n")) return Outcome::stray_quote;
  if (inside_quotes_) return Outcome::inside_quotes;

  for (const char* next = joined_.data(); next != joined_.data() + joined_.size();) {
    const std::string_view cell(next);
    next += cell.size() + 1;
    add_cell(cell);
  }
  return Outcome::complete;
}

}  // namespace cugat
