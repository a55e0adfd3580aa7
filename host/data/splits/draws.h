// The random numbers from which splits follow. They are the same on every platform.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/base/runtime/dropout.h"

namespace cugat {

inline std::uint64_t draw_of(std::string_view id, std::uint64_t seed) {
  std::uint64_t draw = split_mix(seed, 0);
  for (const unsigned char byte : id) draw = split_mix(draw, byte);
  return draw;
}

}  // namespace cugat
