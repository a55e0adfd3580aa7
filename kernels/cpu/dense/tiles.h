// What each operation that takes rows one by one does with a tile of them, on one thread.
// chains.cpp takes a tile through several of these while it is in the first cache.
#pragma once

#include "kernels/cpu/dense/lookahead.h"
#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

/// At 64 columns, a product's three operands then fit in the first cache.
inline constexpr Index kTileRows = 48;

struct Range {
  Index begin;
  Index end;

  CUGAT_PORTABLE Range below(Index limit) const { return {begin, smaller(end, limit)}; }
};

void normalize_tile(const Normalize& op, Range rows);
void score_tile(const Projected& output, Range rows);

/// Of a product whose `right` is not transposed: these rows, summed over this part of the depth.
void multiply_tile(const Multiply& op, Range rows, Range depth, Lookahead& lookahead);

// These take at most kTileRows, and add their share to the gradients of the parameters.
void normalize_tile_backward(const NormalizeBackward& op, Range rows);
void score_tile_backward(const ScoresBackward& op, Range rows);

/// The first half of attention's backward pass in fp32. It leaves the target terms in `workspace`,
/// for `gather_sources`, which is the second.
void prepare_tile(const OnGraph<AttendBackward>& op, std::byte* workspace, Range targets);
void gather_sources(const Context& context, const OnGraph<AttendBackward>& op);

}  // namespace cugat::cpu::CUGAT_ISA
