// Asking for the neighbours' rows ahead of their use.
#pragma once

#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

/// The `count` neighbours to prefetch while working on as many entries from `entry` on. They may be
/// those of later rows.
CUGAT_PORTABLE const Index* upcoming(const Rows& rows, Index entry, Index count = 1) {
  constexpr Index kDistance = 32;
  const Index end = whole_rows(rows.work)[rows.work.packed - 1].end;
  return rows.neighbours + entry + smaller(kDistance, end - entry - count);
}

/// Vectors [from, to) of a strip, in an array of [rows, heads, width].
template <class S>
CUGAT_PORTABLE void prefetch(const S& strip, const void* array, Index row, int from = 0,
                             int to = ValuesOf<S>::kVectors) {
  constexpr int kLineFloats = 16;
#pragma GCC unroll 4
  for (int column = from * kLanes; column < to * kLanes; column += kLineFloats)
    __builtin_prefetch(strip.address(array, row) + column);
}

template <class S>
CUGAT_PORTABLE void prefetch_heads(const S& strip, const float* array, std::int64_t row) {
  __builtin_prefetch(array + row * strip.heads() + strip.head());
}

}  // namespace cugat::cpu::CUGAT_ISA
