// The two templates that each operation's file specialises, once for each instruction set. The
// files mirror those of kernels/cuda, where the formulas are.
#pragma once

#include "kernels/cpu/runtime/context.h"

namespace cugat::cpu::CUGAT_ISA {

template <class Op>
void run(const Context& context, const Op& op);

template <UsesWorkspace Op>
std::size_t workspace_bytes(const Op& op);

}  // namespace cugat::cpu::CUGAT_ISA
