// Strips of 64 columns for the shapes that models use most, where vectors have 8 lanes. Strip would
// take such a row in two walks, with each exp and each dropout draw made twice and half empty. Here
// each vector lies in one head, so nothing is partial and nothing needs a table.
#pragma once

#include "kernels/cpu/runtime/strip.h"

namespace cugat::cpu::CUGAT_ISA {

#if defined(__AVX2__) && !defined(__AVX512F__)
/// Strip's interface, for `kHeads` heads, or a slice of one, of `kHeadVectors` vectors each.
template <int kHeads, int kHeadVectors>
class WideStrip {
  static constexpr int kVectors = kHeads * kHeadVectors;

 public:
  using Values = Block<kVectors>;

  CUGAT_PORTABLE WideStrip(Index heads, Index width, Index column)
      : heads_(heads),
        head_(column / width),
        column_(column),
        pitch_(std::int64_t{heads} * width),
        first_slice_(column % width == 0) {}

  CUGAT_PORTABLE Index head() const { return head_; }
  CUGAT_PORTABLE Index heads() const { return heads_; }
  CUGAT_PORTABLE bool first_slice() const { return kHeads > 1 || first_slice_; }

  CUGAT_PORTABLE const float* address(const void* array, Index row) const {
    return static_cast<const float*>(array) + row * pitch_ + column_;
  }
  CUGAT_PORTABLE Floats load_vector(const float* first, std::int64_t i) const {
    return _mm256_loadu_ps(first + i * kLanes);
  }
  CUGAT_PORTABLE Values load(const void* array, Index row = 0) const {
    const float* first = address(array, row);
    return Values::of([&](int i) { return load_vector(first, i); });
  }
  CUGAT_PORTABLE void store(void* array, Index row, const Values& values) const {
    float* first = static_cast<float*>(array) + row * pitch_ + column_;
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i, first += kLanes) _mm256_storeu_ps(first, values[i]);
  }

  /// Fewer than 8 heads are repeated along the lanes.
  CUGAT_PORTABLE Floats load_heads(const float* array, std::int64_t row = 0) const {
    const float* first = array + row * heads_ + head_;
    if constexpr (kHeads == 1) return _mm256_broadcast_ss(first);
    if constexpr (kHeads == 4) return _mm256_set_m128(_mm_loadu_ps(first), _mm_loadu_ps(first));
    return _mm256_loadu_ps(first);
  }
  CUGAT_PORTABLE void store_heads(float* array, std::int64_t row, Floats values) const {
    float* first = array + row * heads_ + head_;
    if constexpr (kHeads == 1) *first = values[0];
    if constexpr (kHeads == 4) _mm_storeu_ps(first, _mm256_castps256_ps128(values));
    if constexpr (kHeads == 8) _mm256_storeu_ps(first, values);
  }
  CUGAT_PORTABLE void sum_into(float* array, std::int64_t row, Floats sums,
                               Floats start = Floats{}) const {
    store_heads(array, row, sums + (first_slice() ? start : load_heads(array, row)));
  }

  /// By shuffles within the halves of a register, which are the cheap ones.
  CUGAT_PORTABLE Values spread(Floats per_head) const {
    const Floats halves[]{join_low_halves(per_head, per_head),
                          _mm256_permute2f128_ps(per_head, per_head, 0x11)};
    return Values::of([&](int i) -> Floats {
      const int head = i / kHeadVectors;
      const Floats half = halves[head / 4];
      if (head % 4 < 2)
        return head % 4 == 0 ? _mm256_permute_ps(half, 0x00) : _mm256_permute_ps(half, 0x55);
      return head % 4 == 2 ? _mm256_permute_ps(half, 0xAA) : _mm256_permute_ps(half, 0xFF);
    });
  }

  /// From memory, a load does it.
  CUGAT_PORTABLE Floats spread_vector(const Floats* per_head, int i) const {
    return _mm256_set1_ps(reinterpret_cast<const float*>(per_head)[i / kHeadVectors]);
  }

  CUGAT_PORTABLE Floats head_sums(const Values& values) const {
    if constexpr (kHeads == 1) {
      return values.total();
    } else {
      const auto four_heads = [&](int first) {
        const auto of = Block<4>::of([&](int i) {
          const int at = (first + i) * kHeadVectors;
          return kHeadVectors == 1 ? values[at] : values[at] + values[at + kHeadVectors - 1];
        });
        return sum_vectors(of.at, false);
      };
      return join_low_halves(four_heads(0), four_heads(kHeads - 4));
    }
  }

  CUGAT_PORTABLE Values dropped(const Values& values, const DropoutMask& mask, Index row) const {
    if (!mask.active()) return values;
    const Ints columns = lane_numbers() + column_;
    return Values::of(
        [&](int i) { return values[i] * dropout_factors(mask, row, columns + i * kLanes); });
  }

 private:
  Index heads_;
  Index head_;
  Index column_;
  std::int64_t pitch_;
  bool first_slice_;
};
#endif

/// As for_each_strip, with wide strips where the shape has them.
template <class Function>
CUGAT_PORTABLE void for_each_wide_strip(Index heads, Index width, Function function) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const auto cover = [&]<int kHeads, int kHeadVectors>() CUGAT_INLINED {
    for (Index column = 0; column < heads * width; column += kHeads * kHeadVectors * kLanes)
      function(WideStrip<kHeads, kHeadVectors>(heads, width, column));
  };
  if (width == 8 && heads % 8 == 0) return cover.template operator()<8, 1>();
  if (width == 16 && heads % 4 == 0) return cover.template operator()<4, 2>();
  if (width % 64 == 0) return cover.template operator()<1, 8>();
  if (width == 8 && heads == 1) return cover.template operator()<1, 1>();
#endif
  for_each_strip(heads, width, function);
}

}  // namespace cugat::cpu::CUGAT_ISA
