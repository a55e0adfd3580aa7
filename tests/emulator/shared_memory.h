// The shared arrays of the running block, with forbidden bytes between them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "tests/emulator/poison.h"

namespace cugat::emulator {

class SharedMemory {
 public:
  static constexpr std::size_t kLimit = 48 << 10;

  void start_kernel() {
    arrays_.clear();
    used_ = end_ = 0;
  }

  void start_block() {
    for (const Array& array : arrays_) poison(array.data, array.bytes);
  }

  /// Null if the kernel's arrays together pass the limit.
  void* find_or_add(const void* key, std::size_t bytes, std::size_t alignment) {
    for (const Array& array : arrays_) {
      if (array.key == key) return array.data;
    }
    // No better aligned than was asked, so that a cast to a wider type shows.
    const std::size_t skew = std::max(alignment, kSanitizerGranule);
    const std::size_t start = round_up(end_, kGap) + kGap + skew;
    if (used_ + bytes > kLimit || start + bytes + kGap > sizeof storage_) return nullptr;
    forbid(storage_ + start - kGap, kGap + bytes + kGap);
    poison(storage_ + start, bytes);
    used_ += bytes;
    end_ = start + bytes + kGap;
    return arrays_.emplace_back(Array{key, storage_ + start, bytes}).data;
  }

  /// The size of an array that was written just outside, or 0.
  std::size_t overrun_array() const {
    for (const Array& array : arrays_) {
      if (!is_poison(array.data - kGap, kGap) || !is_poison(array.data + array.bytes, kGap)) {
        return array.bytes;
      }
    }
    return 0;
  }

 private:
  static constexpr std::size_t kGap = 256;
  static constexpr std::size_t kSanitizerGranule = 8;

  struct Array {
    const void* key;
    std::byte* data;
    std::size_t bytes;
  };

  std::vector<Array> arrays_;
  std::size_t used_ = 0;
  std::size_t end_ = 0;
  alignas(kGap) std::byte storage_[4 * kLimit];
};

}  // namespace cugat::emulator
