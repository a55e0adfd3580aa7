// Marking memory that must not be read or written.
#pragma once

#include <sanitizer/asan_interface.h>

#include <cstddef>
#include <cstring>

namespace cugat::emulator {

/// The emulator itself is not instrumented, so it can inspect what it forbids to kernels.
#ifdef CUGAT_SANITIZE
constexpr bool kAddressSanitizer = true;
#else
constexpr bool kAddressSanitizer = false;
#endif

/// All ones: NaN in every floating-point type, and -1 as an index.
constexpr std::byte kPoison{0xFF};

/// Makes the bytes usable, and their value poison.
inline void poison(void* data, std::size_t bytes) {
  if constexpr (kAddressSanitizer) __asan_unpoison_memory_region(data, bytes);
  std::memset(data, static_cast<int>(kPoison), bytes);
}

/// Poisons the bytes, and has ASan report any use of them.
inline void forbid(void* data, std::size_t bytes) {
  poison(data, bytes);
  if constexpr (kAddressSanitizer) __asan_poison_memory_region(data, bytes);
}

inline bool is_poison(const std::byte* data, std::size_t bytes) {
  std::byte common = kPoison;
  for (std::size_t i = 0; i < bytes; ++i) common &= data[i];
  return common == kPoison;
}

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

}  // namespace cugat::emulator
