#pragma once

/// Marks a function that the host and the device both compile. It is always inlined, so the copies
/// built for different CPU instruction sets never meet in the linker.
#ifdef __CUDACC__
#define CUGAT_PORTABLE __host__ __device__ __forceinline__
#else
#define CUGAT_PORTABLE __attribute__((always_inline)) inline
#endif

namespace cugat {

template <class Number>
CUGAT_PORTABLE constexpr Number smaller(Number a, Number b) {
  return b < a ? b : a;
}

template <class Number>
CUGAT_PORTABLE constexpr Number larger(Number a, Number b) {
  return a < b ? b : a;
}

/// NaN. Unlike std::isnan, it leaves no function for the linker to share among instruction sets.
CUGAT_PORTABLE constexpr bool is_missing_value(float value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

template <class Integer>
CUGAT_PORTABLE constexpr Integer ceil_div(Integer dividend, Integer divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

template <class Integer>
CUGAT_PORTABLE constexpr Integer round_up(Integer value, Integer multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace cugat
