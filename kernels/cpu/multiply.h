// Declared for the operations that are built on a product.
#pragma once

#include "kernels/cpu/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Multiply& op);
template <>
void run(const Context& context, const Multiply& op);

/// The rows that one task multiplies.
CUGAT_PORTABLE Index product_grain(const Multiply& op) { return op.columns <= 32 ? 120 : 60; }
/// Rows [begin, end) of a product whose `right` is not transposed, on this thread.
void multiply_rows(const Multiply& op, Index begin, Index end);

}  // namespace cugat::cpu::CUGAT_ISA
