// Declared for the operations that are built on a product.
#pragma once

#include "kernels/cpu/dense/tiles.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Multiply& op);
template <>
void run(const Context& context, const Multiply& op);

/// The rows that one task multiplies.
CUGAT_PORTABLE Index product_grain(const Multiply& op) { return op.columns <= 32 ? 120 : 60; }
/// Stores these rows of a transposed `right` the plain way round, in [depth, columns].
void untranspose_right(const Multiply& op, Range depth, float* plain);

}  // namespace cugat::cpu::CUGAT_ISA
