#pragma once

#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "cugat/graph.h"
#include "kernels/base/runtime/dropout.h"

namespace cugat {

inline std::uint64_t draw_of(std::string_view id, std::uint64_t seed) {
  std::uint64_t draw = split_mix(seed, 0);
  for (const unsigned char byte : id) draw = split_mix(draw, byte);
  return draw;
}

/// The same draws on every platform: the standard fixes the engine, but not its distributions.
class PortableRandom {
 public:
  explicit PortableRandom(std::uint64_t seed) : engine_(seed) {}

  Index below(std::size_t bound) { return static_cast<Index>(engine_() % bound); }
  bool percent(Index chance) { return below(100) < chance; }

  void shuffle(std::vector<Index>& values) {
    for (std::size_t left = values.size(); left > 1; --left) {
      std::swap(values[left - 1], values[below(left)]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cugat
