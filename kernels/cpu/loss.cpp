#include "kernels/cpu/kernels.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Loss& /*op*/) {
  return kMaxSlabs * sizeof(LossTotals);
}

template <>
void run(const Context& context, const Loss& op) {
  auto* partials = reinterpret_cast<LossTotals*>(context.workspace);
  const Index grain = slab_rows(op.visits());
  for_each_range(context, op.visits(), grain, [&](Index begin, Index end) {
    LossTotals totals;
    for (Index node = begin; node < end; ++node) totals.merge(op.visit(node));
    partials[begin / grain] = totals;
  });
  LossTotals totals;
  for (Index slab = 0; slab < ceil_div(op.visits(), grain); ++slab) totals.merge(partials[slab]);
  op.finish(totals);
}

}  // namespace cugat::cpu::CUGAT_ISA
