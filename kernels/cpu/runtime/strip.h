// How vectors map to the [heads, width] elements of a row.
//
// A row is done in strips of up to four vectors, which stay in registers while its edges go by. A
// strip holds whole heads, or one slice of a wide head. What there is one of for each head (scores,
// weights) sits in one more vector, a head to a lane, and a permute spreads it over the columns.
// With AVX-512, 8 x 8 is one strip.
#pragma once

#include <cstdint>

#include "kernels/cpu/runtime/simd.h"

namespace cugat::cpu::CUGAT_ISA {

inline constexpr int kStripColumns = 4 * kLanes;

template <int N>
struct Block {
  static constexpr int kVectors = N;

  Floats at[N];

  CUGAT_PORTABLE Floats& operator[](int i) { return at[i]; }
  CUGAT_PORTABLE Floats operator[](int i) const { return at[i]; }

  /// The block of function(0), function(1)...
  template <class Function>
  CUGAT_PORTABLE static Block of(Function function) {
    Block block;
#pragma GCC unroll 8
    for (int i = 0; i < N; ++i) block[i] = function(i);
    return block;
  }

  CUGAT_PORTABLE Block operator*(const Block& other) const {
    return of([&](int i) { return at[i] * other[i]; });
  }
  CUGAT_PORTABLE Block operator*(float factor) const {
    return of([&](int i) { return at[i] * factor; });
  }
  CUGAT_PORTABLE Block operator+(const Block& other) const {
    return of([&](int i) { return at[i] + other[i]; });
  }
  CUGAT_PORTABLE void operator+=(const Block& other) { *this = *this + other; }

  /// The sum of all lanes, in each lane.
  CUGAT_PORTABLE Floats total() const {
    Floats sum = at[0];
#pragma GCC unroll 8
    for (int i = 1; i < N; ++i) sum += at[i];
    return sum_runs(sum, kLanes);
  }
};

/// A Strip or a WideStrip gives and takes these.
template <class AnyStrip>
using ValuesOf = typename AnyStrip::Values;

/// Where a strip lies in a row of `heads` x `width`.
struct StripPlace {
  Index heads;
  Index width;
  Index head;     ///< The first.
  Index feature;  ///< The first, within that head.
  int head_count;
  int columns;
};

/// `kWhole` says that all N vectors are full, in this slice and any later one.
template <int N, bool kWhole = false>
class Strip {
 public:
  using Values = Block<N>;

  CUGAT_PORTABLE explicit Strip(const StripPlace& place)
      : place_(place),
        column_(place.head * place.width + place.feature),
        pitch_(std::int64_t{place.heads} * place.width),
        head_part_(place.head_count) {
    for (int i = 0; i < N; ++i) {
      parts_[i] = Part(place.columns - i * kLanes);
      const Floats centres = __builtin_convertvector(lane_numbers() + i * kLanes, Floats) + 0.5F;
      head_of_[i] = __builtin_convertvector(centres / static_cast<float>(place.width), Ints);
    }
  }

  CUGAT_PORTABLE Index head() const { return place_.head; }
  CUGAT_PORTABLE Index heads() const { return place_.heads; }
  CUGAT_PORTABLE int head_count() const { return place_.head_count; }
  CUGAT_PORTABLE bool first_slice() const { return place_.feature == 0; }

  /// Calls `function` with this strip and then, if it is a slice of a wide head, with each later
  /// one.
  template <class Function>
  CUGAT_PORTABLE void for_each_slice(Function function) const {
    Strip slice = *this;
    do {
      function(slice);
    } while (slice.advance());
  }

  // Arrays of [rows, heads, width].
  CUGAT_PORTABLE const float* address(const void* array, Index row) const {
    return static_cast<const float*>(array) + row * pitch_ + column_;
  }
  CUGAT_PORTABLE Floats load_vector(const float* first, std::int64_t i) const {
    return part(i).load(first + i * kLanes);
  }
  CUGAT_PORTABLE Values load(const void* array, Index row = 0) const {
    const float* first = address(array, row);
    return Values::of([&](int i) { return load_vector(first, i); });
  }
  CUGAT_PORTABLE void store(void* array, Index row, const Values& values) const {
    float* first = static_cast<float*>(array) + row * pitch_ + column_;
#pragma GCC unroll 4
    for (int i = 0; i < N; ++i, first += kLanes) part(i).store(first, values[i]);
  }

  // Arrays of [rows, heads].
  CUGAT_PORTABLE Floats load_heads(const float* array, std::int64_t row = 0) const {
    return head_part_.load(array + row * place_.heads + place_.head);
  }
  CUGAT_PORTABLE void store_heads(float* array, std::int64_t row, Floats values) const {
    head_part_.store(array + row * place_.heads + place_.head, values);
  }
  /// Stores `start + sums` in a head's first slice, and adds `sums` in its later ones.
  CUGAT_PORTABLE void sum_into(float* array, std::int64_t row, Floats sums,
                               Floats start = Floats{}) const {
    store_heads(array, row, sums + (first_slice() ? start : load_heads(array, row)));
  }

  /// Each head's value in all of its columns.
  CUGAT_PORTABLE Values spread(Floats per_head) const {
    return Values::of([&](int i) { return permute(per_head, head_of_[i]); });
  }

  /// Vector i of that.
  CUGAT_PORTABLE Floats spread_vector(const Floats* per_head, int i) const {
    return permute(*per_head, head_of_[i]);
  }

  /// The sum of each head's columns.
  CUGAT_PORTABLE Floats head_sums(Values values) const {
    if (place_.head_count == 1) return values.total();
#if defined(__AVX2__) && !defined(__AVX512F__)
    if constexpr (N == 4) {
      if (place_.width == 8 || place_.width == 16)
        return sum_vectors(values.at, place_.width == 16);
    }
#endif
    const int power_of_two = place_.width & -place_.width;
    if (power_of_two == place_.width &&
        place_.width >= N) {  // Halve the row until heads are lanes.
      if constexpr (N == 4)
        values = {sum_pairs(values[0], values[1]), sum_pairs(values[2], values[3])};
      Floats sums = values[0];
      if constexpr (N > 1) sums = sum_pairs(values[0], values[1]);
      for (int left = place_.width / N; left > 1; left /= 2) sums = sum_pairs(sums, Floats{});
      return sums;
    }
    // Sum aligned runs that cannot cross a head, then let each head's lane collect its runs.
    const int run = power_of_two < kLanes ? power_of_two : kLanes;
    values = Values::of([&](int i) { return sum_runs(values[i], run); });
    Floats sums{};
    for (int feature = 0; feature < place_.width; feature += run) {
      const Ints columns = lane_numbers() * place_.width + feature;
      Floats collected = permute(values[0], columns);
      for (int i = 1; i < N; ++i) {
        collected = columns >= i * kLanes ? permute(values[i], columns) : collected;
      }
      sums += collected;
    }
    return sums;
  }

  CUGAT_PORTABLE Values dropped(const Values& values, const DropoutMask& mask, Index row) const {
    if (!mask.active()) return values;
    const Ints columns = lane_numbers() + column_;
    return Values::of(
        [&](int i) { return values[i] * dropout_factors(mask, row, columns + i * kLanes); });
  }

 private:
  CUGAT_PORTABLE Part part(std::int64_t i) const { return kWhole ? Part(kLanes) : parts_[i]; }

  CUGAT_PORTABLE bool advance() {
    if (N * kLanes < kStripColumns || place_.feature + kStripColumns >= place_.width) return false;
    place_.feature += kStripColumns;
    column_ += kStripColumns;
    for (int i = 0; i < N && !kWhole; ++i)
      parts_[i] = Part(place_.width - place_.feature - i * kLanes);
    return true;
  }

  StripPlace place_;
  Index column_;
  std::int64_t pitch_;
  Part head_part_;
  Part parts_[N];
  Ints head_of_[N];
};

/// Calls `function` with each strip of a row, a head's slices in order. With `kUseWhole` it is also
/// compiled for whole strips, which spares each load a branch where there are no mask registers.
template <bool kUseWhole = false, class Function>
CUGAT_PORTABLE void for_each_strip(Index heads, Index width, Function function) {
  const Index fitting = width >= kStripColumns ? 1 : kStripColumns / width;
  const Index strip_heads = smaller<Index>(fitting, kLanes);
  for (Index head = 0; head < heads; head += strip_heads) {
    for (Index feature = 0; feature < width; feature += kStripColumns) {
      const int head_count = smaller(strip_heads, heads - head);
      const int columns = head_count * smaller<Index>(width - feature, kStripColumns);
      const StripPlace place{heads, width, head, feature, head_count, columns};
      if constexpr (kUseWhole && kLanes == 8) {
        if (columns == kStripColumns && (head_count > 1 || width % kStripColumns == 0)) {
          function(Strip<4, true>(place));
          continue;
        }
      }
      if (columns <= kLanes) {
        function(Strip<1>(place));
      } else if (columns <= 2 * kLanes) {
        function(Strip<2>(place));
      } else {
        function(Strip<4>(place));
      }
    }
  }
}

}  // namespace cugat::cpu::CUGAT_ISA
