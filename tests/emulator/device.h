// CUDA's device language for a host compiler. An intrinsic that is missing here, such as a float
// atomic, does not compile.
#pragma once

#include <cuda_runtime.h>
#include <math.h>  // Device code calls isfinite and its kin without std::.

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "kernels/cuda/runtime/launch_order.h"
#include "tests/emulator/arguments.h"
#include "tests/emulator/scheduler.h"

namespace cugat::emulator {

cudaError_t launch(dim3 grid, dim3 block, cuda::LaunchOrder order, std::function<void()> kernel,
                   const std::vector<const void*>& pointers);
void count_streaming_store();

template <class T>
concept Shuffled = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::uint64_t);

template <Shuffled T>
T shuffle(unsigned mask, T value, int source_lane, int width, Site site) {
  if (width < 1 || width > kWarpSize || (width & (width - 1)) != 0) {
    trap("a shuffle's width is not a power of two up to 32", site);
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, source_lane, site);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T load(const T* address, Site site) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignof(T) != 0) trap("misaligned load", site);
  return *address;
}

}  // namespace cugat::emulator

namespace cugat::cuda {

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, LaunchOrder order,
                          const Arguments&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  static_assert(sizeof(std::tuple<Parameters...>) <= 32764, "more than every GPU takes");
  const std::tuple<Parameters...> copies(arguments...);
  std::vector<const void*> pointers;
  std::apply([&](const auto&... copy) { (emulator::collect_pointers(copy, pointers), ...); },
             copies);
  return emulator::launch(grid, block, order, [=] { std::apply(kernel, copies); }, pointers);
}

}  // namespace cugat::cuda

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): CUDA chose the names.

#define CUGAT_SHARED(Type, name, count)  \
  static char name##_key;                \
  Type* const name = static_cast<Type*>( \
      ::cugat::emulator::shared_array(&name##_key, sizeof(Type) * (count), alignof(Type)))

// NVIDIA's headers make it nothing, which would give each thread an array of its own.
#undef __shared__
#define __shared__ use_CUGAT_SHARED_instead

#define __launch_bounds__(...)

// Left to choose, the compiler shares most code among a kernel's forms, and is done much sooner.
#undef __forceinline__
#define __forceinline__ inline

// glibc declares these names, and does not define them.
#define __expf expf
#define __logf logf

inline void __syncthreads(cugat::emulator::Site site = cugat::emulator::Site::current()) {
  cugat::emulator::block_barrier(site);
}

inline int __syncthreads_or(int predicate,
                            cugat::emulator::Site site = cugat::emulator::Site::current()) {
  CUGAT_SHARED(bool, any, 1);
  __syncthreads(site);  // Everyone has read the last call's result.
  *any = false;
  __syncthreads(site);
  if (predicate != 0) *any = true;
  __syncthreads(site);
  return *any ? 1 : 0;
}

inline void __syncwarp(unsigned mask = ~0U,
                       cugat::emulator::Site site = cugat::emulator::Site::current()) {
  cugat::emulator::exchange(mask, 0, 0, site);
}

inline void __threadfence() {}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = cugat::emulator::kWarpSize,
              cugat::emulator::Site site = cugat::emulator::Site::current()) {
  const int first = cugat::emulator::lane_index() & -width;
  return cugat::emulator::shuffle(mask, value, first + (source & (width - 1)), width, site);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = cugat::emulator::kWarpSize,
                  cugat::emulator::Site site = cugat::emulator::Site::current()) {
  const int lane = cugat::emulator::lane_index();
  const int source = lane ^ (flipped & (cugat::emulator::kWarpSize - 1));
  return cugat::emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source, width,
                                  site);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = cugat::emulator::kWarpSize,
                   cugat::emulator::Site site = cugat::emulator::Site::current()) {
  const int lane = cugat::emulator::lane_index();
  const int source = lane + static_cast<int>(delta % cugat::emulator::kWarpSize);
  return cugat::emulator::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source, width,
                                  site);
}

// Threads switch only where they wait, so plain operations are atomic.
inline unsigned atomicAdd(unsigned* address, unsigned value) {
  return std::exchange(*address, *address + value);
}

inline unsigned atomicInc(unsigned* address, unsigned limit) {
  return std::exchange(*address, *address >= limit ? 0 : *address + 1);
}

inline unsigned atomicMin(unsigned* address, unsigned value) {
  return std::exchange(*address, value < *address ? value : *address);
}

inline unsigned atomicCAS(unsigned* address, unsigned expected, unsigned value) {
  return std::exchange(*address, *address == expected ? value : *address);
}

/// For a whole warp only.
inline unsigned __ballot_sync(unsigned mask, int predicate,
                              cugat::emulator::Site site = cugat::emulator::Site::current()) {
  if (mask != ~0U) cugat::emulator::trap("only a whole warp's ballot is emulated", site);
  return static_cast<unsigned>(
      cugat::emulator::exchange(mask, predicate != 0 ? 1 : 0, cugat::emulator::kVotes, site));
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <class T>
T __ldg(const T* address, cugat::emulator::Site site = cugat::emulator::Site::current()) {
  return cugat::emulator::load(address, site);
}

template <class T>
T __ldcg(const T* address, cugat::emulator::Site site = cugat::emulator::Site::current()) {
  return cugat::emulator::load(address, site);
}

template <class T>
void __stcs(T* address, T value) {
  cugat::emulator::count_streaming_store();
  *address = value;
}

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

template <class A, class B, class Common = std::common_type_t<A, B>>
  requires std::is_arithmetic_v<Common>
Common min(A a, B b) {
  if constexpr (std::is_floating_point_v<Common>) return std::fmin(Common(a), Common(b));
  return Common(b) < Common(a) ? Common(b) : Common(a);
}

template <class A, class B, class Common = std::common_type_t<A, B>>
  requires std::is_arithmetic_v<Common>
Common max(A a, B b) {
  if constexpr (std::is_floating_point_v<Common>) return std::fmax(Common(a), Common(b));
  return Common(a) < Common(b) ? Common(b) : Common(a);
}
