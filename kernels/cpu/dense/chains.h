// Operations that run tile by tile, each on the rows that the one before it wrote. Any member may
// be null.
#pragma once

#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

struct ForwardChain {
  Index rows = 0;
  const Normalize* norm = nullptr;
  const ProjectDense* dense = nullptr;
};

struct BackwardChain {
  Index rows = 0;
  const ScoresBackward* scores = nullptr;
  const ProjectDenseBackward* dense = nullptr;  ///< It must have a small weight.
  const NormalizeBackward* norm = nullptr;
  const OnGraph<AttendBackward>* attend = nullptr;  ///< In fp32. Its gather follows the tiles.
};

/// Whether a weight stays in the cache beside a tile, and each slab can have a gradient of its own.
CUGAT_PORTABLE bool is_small_weight(std::int64_t inputs, Index columns) {
  return inputs * columns <= std::int64_t{128} * 128;
}
CUGAT_PORTABLE bool has_small_weight(const ProjectDenseBackward& op) {
  return is_small_weight(op.inputs, op.columns);
}

void run_chain(const Context& context, const ForwardChain& chain);
void run_chain(const Context& context, const BackwardChain& chain);
/// Its workspace must also be as large as `attend`'s own.
std::size_t chain_bytes(const BackwardChain& chain);

}  // namespace cugat::cpu::CUGAT_ISA
