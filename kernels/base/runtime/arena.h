#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/base/runtime/portable.h"

namespace cugat {

/// `array` + `elements`, which stays null while an Arena only counts.
template <class T>
CUGAT_PORTABLE T* advanced(T* array, std::int64_t elements) {
  return array != nullptr ? array + elements : nullptr;
}

/// Cuts arrays from one block of memory. Over a null block it only counts, so the code that lays
/// out a workspace also gives its size.
class Arena {
 public:
  CUGAT_PORTABLE explicit Arena(void* block = nullptr) : block_(static_cast<std::byte*>(block)) {}

  template <class T>
  CUGAT_PORTABLE T* take(std::int64_t rows, std::int64_t columns = 1) {
    const std::size_t start = bytes_;
    bytes_ += round_up(static_cast<std::size_t>(rows * columns) * sizeof(T), kAlignment);
    return block_ == nullptr ? nullptr : reinterpret_cast<T*>(block_ + start);
  }

  CUGAT_PORTABLE std::byte* take_bytes(std::size_t bytes) {
    return take<std::byte>(static_cast<std::int64_t>(bytes));
  }

  CUGAT_PORTABLE std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kAlignment = 256;
  std::byte* block_;
  std::size_t bytes_ = 0;
};

}  // namespace cugat
