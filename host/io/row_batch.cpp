#include "host/io/row_batch.h"

#include <algorithm>

namespace cugat {
namespace {

constexpr std::size_t kBatchCells = 512;
constexpr std::size_t kBatchBytes = 1 << 14;

}  // namespace

inline std::string_view RowBatch::keep(std::string_view cell) {
  char* const start = bytes_.data() + used_;
  used_ += cell.copy(start, cell.size());
  return {start, cell.size()};
}

std::span<const Row> RowBatch::next() {
  rows_.clear();
  cells_.clear();
  used_ = 0;
  if (error_) std::rethrow_exception(error_);
  try {
    for (; is_row_waiting_ || table_.next(); is_row_waiting_ = false) {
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
  return rows_;
}

}  // namespace cugat
