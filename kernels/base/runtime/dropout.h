// Dropout from counters: the same mask on every back end, and none stored.
//
// A draw is two rounds of a 32-bit avalanche hash, one over the row and one over the column, under
// a 64-bit key. That is about 20 instructions, so each lane hashes the element it holds; a Philox
// block costs three times as much and would have to be shared between lanes.
#pragma once

#include <cstdint>

#include "cugat/ops.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {

/// Output number `counter` of the SplitMix64 generator that starts at `seed`.
CUGAT_PORTABLE constexpr std::uint64_t split_mix(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t x = seed + (counter + 1) * 0x9E3779B97F4A7C15ULL;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

class DropoutMask {
 public:
  CUGAT_PORTABLE explicit DropoutMask(const Dropout& dropout) {
    if (dropout.rate <= 0.0F) return;
    const std::uint64_t key = split_mix(*dropout.seed, dropout.site);
    key_low_ = static_cast<std::uint32_t>(key);
    key_high_ = static_cast<std::uint32_t>(key >> 32);
    const bool keeps_some = dropout.rate < 1.0F;
    threshold_ = keeps_some ? static_cast<std::uint32_t>(dropout.rate * 0x1p32F) : ~0U;
    scale_ = keeps_some ? 1.0F / (1.0F - dropout.rate) : 0.0F;
  }

  CUGAT_PORTABLE bool active() const { return threshold_ != 0; }
  /// What a kept element is multiplied by.
  CUGAT_PORTABLE float scale() const { return scale_; }

  /// Rows and columns are 32-bit unsigned integers, or SIMD vectors of them.
  template <class Row, class Column>
  CUGAT_PORTABLE auto keeps(Row row, Column column) const {
    return avalanche(avalanche(row ^ key_low_) + key_high_ + column * 0x9E3779B9U) >= threshold_;
  }

  /// 0 or scale().
  CUGAT_PORTABLE float factor(Index row, Index column) const {
    if (!active()) return 1.0F;
    return keeps(static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(column)) ? scale_
                                                                                      : 0.0F;
  }

 private:
  /// The multipliers are from Chris Wellons's hash prospector.
  template <class Word>
  CUGAT_PORTABLE static Word avalanche(Word x) {
    x = (x ^ (x >> 16)) * 0x21F0AAADU;
    x = (x ^ (x >> 15)) * 0x735A2D97U;
    return x ^ (x >> 15);
  }

  std::uint32_t key_low_ = 0;
  std::uint32_t key_high_ = 0;
  std::uint32_t threshold_ = 0;
  float scale_ = 1.0F;
};

}  // namespace cugat
