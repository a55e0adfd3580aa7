// Declared for the operations that are built on a product.
#pragma once

#include "kernels/cpu/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Multiply& op);
template <>
void run(const Context& context, const Multiply& op);

}  // namespace cugat::cpu::CUGAT_ISA
