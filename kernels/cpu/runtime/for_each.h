// The loop of an Elementwise operation: see kernels/base/runtime/extent.h.
#pragma once

#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

template <Elementwise Op>
CUGAT_PORTABLE void for_each(const Context& context, const Op& op) {
  constexpr Index kGrain = 2048;
  if constexpr (requires { op.once(); }) op.once();
  for_each_range(context, op.extent().live(), kGrain, [&](Index begin, Index end) {
    const Op local = op;  // A store cannot alias this copy, so it stays in registers.
    for (Index index = begin; index < end; ++index) {
      if constexpr (requires { Op::kThreads; }) {
        local.visit(index, Turn{});
      } else {
        local.visit(index);
      }
    }
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
