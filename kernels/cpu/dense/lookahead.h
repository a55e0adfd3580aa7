// Asking for the next tile's rows during this tile's products. A product keeps the arithmetic busy
// and the memory idle, and the passes around it do the opposite.
#pragma once

#include <cstdint>

#include "cugat/graph.h"
#include "kernels/base/runtime/portable.h"

namespace cugat::cpu::CUGAT_ISA {

class Lookahead {
 public:
  /// Rows [begin, end) of an array of [rows, columns], unless that is null.
  CUGAT_PORTABLE void add(const void* array, Index columns, Index begin, Index end) {
    if (array == nullptr || begin >= end || count_ == kMaxArrays) return;
    const auto* rows = static_cast<const float*>(array);
    spans_[count_++] = {rows + std::int64_t{begin} * columns, std::int64_t{end - begin} * columns};
  }

  /// Asks for about this many more cache lines.
  CUGAT_PORTABLE void advance(int lines) {
    if (done_ == count_) return;
    Span& span = spans_[done_];
    const std::int64_t floats = smaller(span.size, lines * kLineFloats);
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < floats; at += kLineFloats)
      __builtin_prefetch(span.first + at, 0, kToSecondCache);
    span = {span.first + floats, span.size - floats};
    if (span.size == 0) ++done_;
  }

 private:
  static constexpr int kMaxArrays = 12;
  static constexpr int kToSecondCache = 2;  // The first holds the product's operands.
  static constexpr std::int64_t kLineFloats = 16;

  struct Span {
    const float* first;
    std::int64_t size;
  };
  Span spans_[kMaxArrays];
  int count_ = 0;
  int done_ = 0;
};

}  // namespace cugat::cpu::CUGAT_ISA
