// The 16-bit formats on the host. Both round to nearest even.
#pragma once

#include <cstdint>

#include "kernels/base/runtime/portable.h"

namespace cugat {

using Float16 = _Float16;

/// The upper half of a float. GCC has such a type of its own only from version 13.
class BFloat16 {
 public:
  CUGAT_PORTABLE explicit BFloat16(float value) {
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    bits_ = static_cast<std::uint16_t>(is_nan ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }
  CUGAT_PORTABLE explicit operator float() const {
    return __builtin_bit_cast(float, std::uint32_t{bits_} << 16);
  }

 private:
  std::uint16_t bits_;
};

}  // namespace cugat
