// Declared for the operations that give their weights on request.
#pragma once

#include "kernels/cuda/runtime/context.h"

namespace cugat::cuda {

template <>
void run(const Context& context, const OnGraph<SoftmaxForward>& op);

}  // namespace cugat::cuda
