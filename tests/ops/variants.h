// What the tests of Tuning's variants share.
#pragma once

#include <array>

#include "kernels/base/runtime/tuning.h"

namespace cugat::test {

inline constexpr std::array kSchedulingVariants{&Tuning::dependent_launch, &Tuning::async_gathers,
                                                &Tuning::streaming_stores, &Tuning::persisting_hubs,
                                                &Tuning::tight_registers};

/// The plain path, under which any graph counts as large, and short rows already take blocks.
inline Tuning for_any_graph(int block_threads = 256) {
  const LaunchShape shape{0, block_threads, 20, 70};
  return {.shapes = {shape, shape}};
}

inline Tuning with_every_variant(Tuning tuning) {
  for (const auto variant : kSchedulingVariants) tuning.*variant = true;
  tuning.tensor_tiles = true;
  return tuning;
}

}  // namespace cugat::test
