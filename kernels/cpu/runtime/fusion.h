#pragma once

#include "kernels/base/runtime/engine.h"
#include "kernels/cpu/runtime/context.h"

namespace cugat::cpu::CUGAT_ISA {

/// Runs the first few of the steps together, and returns how many: 0 if the first must run alone.
std::size_t run_fused(const Context& context, const Step* begin, const Step* end);
/// What that may need, beyond what each step does alone. Their pointers may be null.
std::size_t fused_bytes(const Step* begin, const Step* end);

}  // namespace cugat::cpu::CUGAT_ISA
