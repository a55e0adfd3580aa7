// Sums op.visit(0), op.visit(1)... in a fixed order, and gives op.finish the total.
#pragma once

#include "kernels/cpu/runtime/kernels.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {

/// What sum_visits uses, at the start of the workspace.
template <class Op>
inline constexpr std::size_t kSumVisitsBytes = kMaxSlabs * sizeof(typename Op::Totals);

template <class Op>
CUGAT_PORTABLE void sum_visits(const Context& context, const Op& op) {
  using Totals = typename Op::Totals;
  auto* partials = reinterpret_cast<Totals*>(context.workspace);
  const Index grain = slab_rows(op.visits());
  for_each_range(context, op.visits(), grain, [&](Index begin, Index end) {
    const Op local = op;  // A store cannot alias this copy, so it stays in registers.
    Totals totals{};
    for (Index node = begin; node < end; ++node) totals.merge(local.visit(node));
    partials[begin / grain] = totals;
  });
  Totals totals{};
  for (Index slab = 0; slab < slab_count(op.visits()); ++slab) totals.merge(partials[slab]);
  op.finish(totals);
}

}  // namespace cugat::cpu::CUGAT_ISA
