// Staged attention, step 1. A strip of width 1 is a vector of heads.
#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// Sums the gradient of each edge's score into `sums`, and writes it to `edges` if that is given.
void sum_score_gradients(const Context& context, const Rows& rows, const EdgeLogitsBackward& op,
                         const float* own_scores, const float* neighbour_scores, float* sums,
                         float* edges) {
  for_each_row(context, rows, op.heads, 1, [=](const auto& strip, const WorkItem& item) {
    const Floats own = strip.load_heads(own_scores, item.row);
    const auto add = [&](Floats& sum, Index entry) CUGAT_INLINED {
      const Floats neighbour = strip.load_heads(neighbour_scores, rows.neighbours[entry]);
      const Floats score = edge_score(strip, own, neighbour, op.scores, rows, entry);
      const Floats gradient = strip.load_heads(op.grad_logits, rows.edge(entry)) *
                              leaky_slope(score, op.scores.negative_slope);
      if (edges != nullptr) strip.store_heads(edges, rows.edge(entry), gradient);
      sum += gradient;
    };
    strip.store_heads(sums, item.row, sum_entries<Floats>(item, add));
  });
}

}  // namespace

template <>
void run(const Context& context, const OnGraph<EdgeLogitsForward>& walk) {
  const GraphView& graph = walk.graph;
  const EdgeLogitsForward& op = walk.args;
  const Rows& rows = graph.incoming;
  for_each_row(context, rows, op.heads, 1, [=](const auto& strip, const WorkItem& item) {
    const Floats own = strip.load_heads(op.scores.target, item.row);
    for (Index entry = item.begin; entry < item.end; ++entry) {
      const Floats neighbour = strip.load_heads(op.scores.source, rows.neighbours[entry]);
      const Floats score = edge_score(strip, own, neighbour, op.scores, rows, entry);
      strip.store_heads(op.logits, rows.edge(entry), leaky_relu(score, op.scores.negative_slope));
    }
  });
}

template <>
void run(const Context& context, const OnGraph<EdgeLogitsBackward>& op) {
  sum_score_gradients(context, op.graph.incoming, op.args, op.args.scores.target,
                      op.args.scores.source, op.args.grad_scores.target, op.args.grad_scores.edge);
  sum_score_gradients(context, op.graph.outgoing, op.args, op.args.scores.source,
                      op.args.scores.target, op.args.grad_scores.source, nullptr);
}

}  // namespace cugat::cpu::CUGAT_ISA
