// Vectors as wide as the instruction set allows. The kernels in this folder are compiled once for
// each set, in the namespace CUGAT_ISA, and dispatch.cpp picks one when the program runs.
//
// Arithmetic is the compiler's vector extension, which the shared code in kernels/base accepts as
// it does scalars. Only partial loads, permutes and mask bits need intrinsics.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include <cstdint>
#include <utility>

#include "kernels/base/runtime/dropout.h"

/// For a lambda in a hot loop. GCC would call a large one, and so keep its sums in memory.
#define CUGAT_INLINED __attribute__((always_inline))

namespace cugat::cpu::CUGAT_ISA {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Words = std::uint32_t __attribute__((vector_size(4 * kLanes)));

template <class To, class From>
CUGAT_PORTABLE To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

/// 0, 1, 2...
CUGAT_PORTABLE Ints lane_numbers() {
  alignas(64) static constexpr std::int32_t kNumbers[]{0, 1, 2,  3,  4,  5,  6,  7,
                                                       8, 9, 10, 11, 12, 13, 14, 15};
  Ints numbers;
  __builtin_memcpy(&numbers, kNumbers, sizeof numbers);
  return numbers;
}

/// Lane i of the result is lane `from[i] % kLanes` of `vector`.
CUGAT_PORTABLE Floats permute(Floats vector, Ints from) {
#if defined(__AVX512F__)
  return _mm512_maskz_permutexvar_ps(0xFFFF, bits_as<__m512i>(from), vector);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(vector, bits_as<__m256i>(from));
#else
  from &= kLanes - 1;
  return Floats{vector[from[0]], vector[from[1]], vector[from[2]], vector[from[3]]};
#endif
}

/// As `larger`, in the one instruction that GCC does not find for it.
CUGAT_PORTABLE Floats highest_of(Floats a, Floats b) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  return _mm256_max_ps(b, a);
#else
  return larger(a, b);
#endif
}

/// The sums of neighbouring lanes: those of `low` in the lower half, and of `high` in the upper.
CUGAT_PORTABLE Floats sum_pairs(Floats low, Floats high) {
  return [&]<int... kPair>(std::integer_sequence<int, kPair...>) CUGAT_INLINED {
    return __builtin_shufflevector(low, high, 2 * kPair...) +
           __builtin_shufflevector(low, high, 2 * kPair + 1 ...);
  }(std::make_integer_sequence<int, kLanes>());
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/// The sums of four vectors, or of their two pairs, in the first lanes. It adds in the order of
/// repeated sum_pairs, but crosses the two halves of a register once where that would many times.
CUGAT_PORTABLE Floats sum_vectors(const Floats (&vectors)[4], bool in_pairs) {
  const auto within_halves = [](Floats a, Floats b) CUGAT_INLINED {
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
  };
  const Floats halves =
      within_halves(within_halves(vectors[0], vectors[1]), within_halves(vectors[2], vectors[3]));
  const Floats sums =
      _mm256_zextps128_ps256(_mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
  return in_pairs ? within_halves(sums, Floats{}) : sums;
}
#endif

/// The lower half of `low`, then that of `high`.
CUGAT_PORTABLE Floats join_low_halves(Floats low, Floats high) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) CUGAT_INLINED {
    return __builtin_shufflevector(low, high, (kLane < kLanes / 2 ? kLane : kLane + kLanes / 2)...);
  }(std::make_integer_sequence<int, kLanes>());
}

/// The upper half in the lower lanes, and zeros above.
CUGAT_PORTABLE Floats high_half(Floats vector) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) CUGAT_INLINED {
    return __builtin_shufflevector(vector, Floats{}, (kLane + kLanes / 2)...);
  }(std::make_integer_sequence<int, kLanes>());
}

/// Gives every lane the sum of its aligned run of `run` lanes.
CUGAT_PORTABLE Floats sum_runs(Floats vector, int run) {
#pragma GCC unroll 4
  for (int distance = 1; distance < kLanes; distance *= 2) {
    if (distance < run) vector += permute(vector, lane_numbers() ^ distance);
  }
  return vector;
}

/// Bit i is set if lane i of a comparison is true.
CUGAT_PORTABLE unsigned true_lanes(Ints comparison) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(bits_as<__m512i>(comparison));
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_ps(bits_as<__m256>(comparison)));
#else
  return (comparison[0] & 1U) | (comparison[1] & 2U) | (comparison[2] & 4U) | (comparison[3] & 8U);
#endif
}

/// For each byte, the places of its set bits, a byte each, from the lowest.
struct SetBits {
  std::uint64_t places[256]{};

  constexpr SetBits() {
    for (unsigned byte = 0; byte < 256; ++byte) {
      for (unsigned bit = 8; bit-- > 0;) {
        if ((byte >> bit & 1) != 0) places[byte] = places[byte] << 8 | bit;
      }
    }
  }
};

/// Writes `first` + i for each true lane i, and returns how many. It may fill all kLanes places.
CUGAT_PORTABLE int list_true_lanes(Ints comparison, Index first, Index* list) {
  static constexpr SetBits kSetBits;
  constexpr int kPiece = kLanes < 8 ? kLanes : 8;
  using Places = std::int32_t __attribute__((vector_size(4 * kPiece)));
  int count = 0;
  for (int lane = 0; lane < kLanes; lane += kPiece) {
    const unsigned byte = true_lanes(comparison) >> lane & 0xFF;
    Places places;
#ifdef __AVX2__
    places = bits_as<Places>(
        _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<std::int64_t>(kSetBits.places[byte]))));
#else
    using Bytes = std::uint8_t __attribute__((vector_size(kPiece)));
    places = __builtin_convertvector(
        bits_as<Bytes>(static_cast<std::uint32_t>(kSetBits.places[byte])), Places);
#endif
    places += first + lane;
    __builtin_memcpy(list + count, &places, sizeof places);
    count += __builtin_popcount(byte);
  }
  return count;
}

/// The first few lanes of a vector. Memory past them is not touched, and they load as zero.
class Part {
 public:
  Part() = default;
  /// `count` may be negative or more than kLanes.
  CUGAT_PORTABLE explicit Part(Index count)
      : count_(count < 0        ? 0
               : count < kLanes ? count
                                : kLanes) {
#ifdef __AVX512F__
    mask_ = static_cast<__mmask16>((1U << count_) - 1);
#endif
  }

  CUGAT_PORTABLE Floats load(const void* from) const {
#ifdef __AVX512F__
    return _mm512_maskz_loadu_ps(mask_, from);
#else
    Floats vector{};
    if (count_ == kLanes) [[likely]] {
      __builtin_memcpy(&vector, from, sizeof vector);
      return vector;
    }
#ifdef __AVX2__
    return _mm256_maskload_ps(static_cast<const float*>(from),
                              bits_as<__m256i>(lane_numbers() < count_));
#else
    __builtin_memcpy(&vector, from, count_ * sizeof(float));
    return vector;
#endif
#endif
  }

  /// Zeroes the other lanes.
  CUGAT_PORTABLE Floats keep(Floats vector) const {
    return count_ == kLanes ? vector : lane_numbers() < count_ ? vector : Floats{};
  }

  CUGAT_PORTABLE void store(float* to, Floats vector) const {
#ifdef __AVX512F__
    _mm512_mask_storeu_ps(to, mask_, vector);
#else
    if (count_ == kLanes) [[likely]] {
      __builtin_memcpy(to, &vector, sizeof vector);
    } else {
      for (int lane = 0; lane < count_; ++lane) to[lane] = vector[lane];
    }
#endif
  }

 private:
  int count_ = 0;
#ifdef __AVX512F__
  __mmask16 mask_ = 0;
#endif
};

CUGAT_PORTABLE float dot(const float* one, const float* other, Index width) {
  Floats sums{};
  for (Index column = 0; column < width; column += kLanes) {
    const Part part(width - column);
    sums += part.load(one + column) * part.load(other + column);
  }
  return sum_runs(sums, kLanes)[0];
}

/// exp(x) = power * (1 + rest), to about an ulp, for x up to 88. Below -88 it is 0. NaN stays NaN.
struct Exponential {
  Floats power;
  Floats rest;

  CUGAT_PORTABLE explicit Exponential(Floats x) {
    x = highest_of(x, Floats{} - 88.0F);
    // Adding 1.5 * 2^23 rounds to an integer n, which lands in the low bits, here with an
    // exponent's bias. ln 2 is taken in two parts, so that r = x - n ln 2 is exact enough.
    constexpr float kShift = 0x1.8p23F + 127;
    const Floats shifted = x * 1.44269504F + kShift;
    const Floats n = shifted - kShift;
    const Floats r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const Floats high = (r * (1.0F / 5040) + 1.0F / 720) * r + 1.0F / 120;
    rest = r + r * r * (((high * r + 1.0F / 24) * r + 1.0F / 6) * r + 0.5F);
    power = bits_as<Floats>(bits_as<Words>(shifted) << 23);
  }
};

CUGAT_PORTABLE Floats exp(Floats x) {
  const Exponential e(x);
  return e.power * e.rest + e.power;
}

CUGAT_PORTABLE Floats expm1(Floats x) {
  const Exponential e(x);
  return e.power * e.rest + (e.power - 1.0F);
}

/// DropoutMask::factor for several columns of an active mask.
CUGAT_PORTABLE Floats dropout_factors(const DropoutMask& mask, Index row, Ints columns) {
  return mask.keeps(static_cast<std::uint32_t>(row), bits_as<Words>(columns))
             ? Floats{} + mask.scale()
             : Floats{};
}

/// The same for consecutive columns, and any mask.
CUGAT_PORTABLE Floats dropout_factors(const DropoutMask& mask, Index row, Index first_column) {
  return mask.active() ? dropout_factors(mask, row, lane_numbers() + first_column)
                       : Floats{} + 1.0F;
}

}  // namespace cugat::cpu::CUGAT_ISA
