// Declared for the operations that give their weights on request.
#pragma once

#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const OnGraph<SoftmaxForward>& walk);

}  // namespace cugat::cpu::CUGAT_ISA
