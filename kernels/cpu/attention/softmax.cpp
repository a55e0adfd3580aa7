// Staged attention, step 2. A strip of width 1 is a vector of heads.
#include "kernels/cpu/attention/softmax.h"

#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const OnGraph<SoftmaxForward>& walk) {
  const GraphView& graph = walk.graph;
  const SoftmaxForward& op = walk.args;
  const Rows& rows = graph.incoming;
  for_each_row(context, rows, op.heads, 1, [=](const auto& strip, const WorkItem& item) {
    const auto logit = [&](Index entry) { return strip.load_heads(op.logits, rows.edge(entry)); };
    Floats highest = Floats{} + kLowestLogit;
    for (Index entry = item.begin; entry < item.end; ++entry) {
      highest = larger(highest, logit(entry));
    }
    const Floats normalizer = normalizer_of(sum_entries<Floats>(
        item, [&](Floats& sum, Index entry) { sum += exp(logit(entry) - highest); }));
    for (Index entry = item.begin; entry < item.end; ++entry) {
      strip.store_heads(op.weights, rows.edge(entry), exp(logit(entry) - highest) * normalizer);
    }
  });
}

template <>
void run(const Context& context, const OnGraph<SoftmaxBackward>& walk) {
  const GraphView& graph = walk.graph;
  const SoftmaxBackward& op = walk.args;
  const Rows& rows = graph.incoming;
  for_each_row(context, rows, op.heads, 1, [=](const auto& strip, const WorkItem& item) {
    const auto at = [&](const float* array, Index entry) {
      return strip.load_heads(array, rows.edge(entry));
    };
    const auto baseline = sum_entries<Floats>(item, [&](Floats& sum, Index entry) {
      sum += at(op.weights, entry) * at(op.grad_weights, entry);
    });
    for (Index entry = item.begin; entry < item.end; ++entry) {
      strip.store_heads(op.grad_logits, rows.edge(entry),
                        at(op.weights, entry) * (at(op.grad_weights, entry) - baseline));
    }
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
