// Random choices from counters. Each is a function of its seed and its index alone, so any thread
// of any back end can make it.
#pragma once

#include <cstdint>

#include "kernels/base/runtime/dropout.h"

namespace cugat {

/// From 64 random bits to a number in [0, limit): the top of their 96-bit product.
CUGAT_PORTABLE Index draw_below(std::uint64_t bits, Index limit) {
  const auto range = static_cast<std::uint64_t>(limit);
  return static_cast<Index>(((bits >> 32) * range + ((bits & 0xFFFFFFFF) * range >> 32)) >> 32);
}

/// Floyd's algorithm: `count` distinct numbers below `limit`, with every set equally likely.
CUGAT_PORTABLE void draw_distinct(std::uint64_t seed, Index limit, Index count, Index* drawn) {
  for (Index next = 0; next < count; ++next) {
    const Index highest = limit - count + next;
    const Index candidate = draw_below(split_mix(seed, next), highest + 1);
    bool taken = false;
    for (Index earlier = 0; earlier < next; ++earlier) taken |= drawn[earlier] == candidate;
    drawn[next] = taken ? highest : candidate;
  }
}

/// A shuffle of [0, size) that needs no sort and no memory. It is a Feistel network over the next
/// power of two, applied again until the result is in range.
class Shuffle {
 public:
  CUGAT_PORTABLE Shuffle(std::uint64_t seed, Index size)
      : key_low_(static_cast<std::uint32_t>(seed)),
        key_high_(static_cast<std::uint32_t>(seed >> 32)),
        size_(static_cast<std::uint32_t>(size)) {
    int bits = kMinBits;
    while ((size_ - 1) >> bits != 0 && bits < 31) ++bits;
    low_bits_ = bits / 2;
    masks_[0] = (1U << low_bits_) - 1;
    masks_[1] = (1U << (bits - low_bits_)) - 1;
  }

  CUGAT_PORTABLE Index item_at(Index position) const { return walk<false>(position); }
  CUGAT_PORTABLE Index position_of(Index item) const { return walk<true>(item); }

 private:
  static constexpr int kRounds = 4;
  /// A narrower network favours some orders.
  static constexpr int kMinBits = 8;

  template <bool kInverse>
  CUGAT_PORTABLE Index walk(Index start) const {
    auto value = static_cast<std::uint32_t>(start);
    do {
      std::uint32_t low = value & masks_[0];
      std::uint32_t high = value >> low_bits_;
      for (int pair = 0; pair < kRounds; pair += 2) {
        const int round = kInverse ? kRounds - 2 - pair : pair;
        if (!kInverse) low ^= mix(high, round) & masks_[0];
        high ^= mix(low, round + 1) & masks_[1];
        if (kInverse) low ^= mix(high, round) & masks_[0];
      }
      value = high << low_bits_ | low;
    } while (value >= size_);
    return static_cast<Index>(value);
  }

  CUGAT_PORTABLE std::uint32_t mix(std::uint32_t half, int round) const {
    const std::uint32_t x =
        ((half | static_cast<std::uint32_t>(round) << 16) ^ key_low_) * 0x21F0AAADU;
    return ((x ^ (x >> 15)) + key_high_) * 0x735A2D97U >> 16;
  }

  std::uint32_t key_low_;
  std::uint32_t key_high_;
  std::uint32_t size_;
  int low_bits_;
  std::uint32_t masks_[2];
};

}  // namespace cugat
