// A few consecutive elements in registers, as fp32, moved by one load or store.
//
// nvcc is told to fuse no multiply-add by itself, so those that matter are spelled out, mostly
// here.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/base/runtime/dropout.h"
#include "kernels/cuda/runtime/platform.cuh"

namespace cugat::cuda {

template <int N>
struct Pack {
  float at[N];

  static __device__ __forceinline__ Pack all(float value) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = value;
    return pack;
  }

  __device__ __forceinline__ float& operator[](int i) { return at[i]; }
  __device__ __forceinline__ float operator[](int i) const { return at[i]; }

  __device__ __forceinline__ void add(const Pack& other) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i] += other[i];
  }
  /// this += factor * other
  __device__ __forceinline__ void add(const Pack& other, float factor) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i] = fmaf(factor, other[i], at[i]);
  }
  __device__ __forceinline__ void add(const Pack& other, const Pack& factors) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i] = fmaf(factors[i], other[i], at[i]);
  }
  __device__ __forceinline__ void merge(const Pack& other) { add(other); }

  __device__ __forceinline__ Pack operator+(const Pack& other) const {
    Pack sum = *this;
    sum.add(other);
    return sum;
  }

  __device__ __forceinline__ Pack operator*(float factor) const {
    Pack product;
#pragma unroll
    for (int i = 0; i < N; ++i) product[i] = at[i] * factor;
    return product;
  }

  __device__ __forceinline__ Pack operator*(const Pack& other) const {
    Pack product;
#pragma unroll
    for (int i = 0; i < N; ++i) product[i] = at[i] * other[i];
    return product;
  }

  __device__ __forceinline__ float sum() const {
    float total = at[0];
#pragma unroll
    for (int i = 1; i < N; ++i) total += at[i];
    return total;
  }

  __device__ __forceinline__ float dot(const Pack& other) const {
    float sum = at[0] * other[0];
#pragma unroll
    for (int i = 1; i < N; ++i) sum = fmaf(at[i], other[i], sum);
    return sum;
  }

  /// Dropout, for elements that start at (row, column).
  __device__ __forceinline__ Pack dropped(const DropoutMask& mask, Index row, Index column) const {
    if (!mask.active()) return *this;
    Pack result;
#pragma unroll
    for (int i = 0; i < N; ++i) result[i] = at[i] * mask.factor(row, column + i);
    return result;
  }
};

/// Moves N elements of type T: either one, or a 16-byte word.
template <class T, int N>
struct Access {
  using Element = T;
  static constexpr int kElements = N;
  /// The elements as stored. Gathers hold them so until they are used, which saves registers.
  using Word = std::conditional_t<N == 1, T, uint4>;
  static_assert(sizeof(Word) == N * sizeof(T));

  static __device__ __forceinline__ Word load_word(const void* array, std::int64_t offset) {
    return *reinterpret_cast<const Word*>(static_cast<const T*>(array) + offset);
  }

  static __device__ __forceinline__ Pack<N> unpack(const Word& word) {
    T elements[N];
    memcpy(static_cast<void*>(elements), &word, sizeof word);
    Pack<N> pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack[i] = static_cast<float>(elements[i]);
    return pack;
  }

  static __device__ __forceinline__ Pack<N> load(const void* array, std::int64_t offset) {
    return unpack(load_word(array, offset));
  }

  /// A `streaming` store of a 16-byte word marks its line to leave the caches first.
  static __device__ __forceinline__ void store(void* array, std::int64_t offset,
                                               const Pack<N>& pack,
                                               [[maybe_unused]] bool streaming = false) {
    T elements[N];
#pragma unroll
    for (int i = 0; i < N; ++i) elements[i] = static_cast<T>(pack[i]);
    Word word;
    memcpy(static_cast<void*>(&word), elements, sizeof word);
    Word* const place = reinterpret_cast<Word*>(static_cast<T*>(array) + offset);
    if constexpr (N > 1) {
      if (streaming) return __stcs(place, word);
    }
    *place = word;
  }
};

using Float4 = Access<float, 4>;

/// The fp32 elements that go with a lane's N stored ones: one, or whole 16-byte words.
template <int N>
__device__ __forceinline__ Pack<N> load_floats(const float* array, std::int64_t offset) {
  using Io = Access<float, N == 1 ? 1 : 4>;
  Pack<N> pack;
#pragma unroll
  for (int i = 0; i < N; i += Io::kElements) {
    const auto word = Io::load_word(array, offset + i);
    memcpy(&pack[i], &word, sizeof word);
  }
  return pack;
}

template <int N>
__device__ __forceinline__ void store_floats(float* array, std::int64_t offset, const Pack<N>& pack,
                                             bool streaming = false) {
  using Io = Access<float, N == 1 ? 1 : 4>;
#pragma unroll
  for (int i = 0; i < N; i += Io::kElements) {
    Pack<Io::kElements> part;
    memcpy(part.at, pack.at + i, sizeof part);
    Io::store(array, offset + i, part, streaming);
  }
}

/// Calls `function` with the widest Access that suits the shape and all of `arrays`.
template <class Function, class... Arrays>
void with_access(const Shape& shape, Function function, const Arrays*... arrays) {
  const auto choose = [&]<class T>(T) {
    constexpr int kWide = 16 / sizeof(T);
    const bool aligned = ((reinterpret_cast<std::uintptr_t>(arrays) % 16 == 0) && ...);
    if (aligned && shape.width % kWide == 0) {
      function(Access<T, kWide>{});
    } else {
      function(Access<T, 1>{});
    }
  };
  switch (shape.precision) {
    case Precision::fp32:
      return choose(float{});
    case Precision::bf16:
      return choose(__nv_bfloat16{});
    case Precision::fp16:
      return choose(__half{});
  }
}

}  // namespace cugat::cuda
