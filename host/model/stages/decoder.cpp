// The stage that scores pairs of nodes by the dot product of their vectors.
// A node's gradient sums over the pairs that it is in. So the pairs are sorted into a graph, and
// aggregated over like any other: no atomics, and a node in very many pairs is split as a hub is.
#include "host/model/stages/stages.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {
namespace {

void plan_decoder_backward(BatchBuilder& builder, ScorePairsBackward op,
                           const Activations& vectors) {
  const Index edges = 2 * op.forward.pairs;
  const Index rows = vectors.rows * op.forward.sides;
  op.edge_targets = builder.take(edges);
  op.edge_sources = builder.take(edges);
  op.edge_weights = builder.take<float>(edges);
  builder.add(op);
  const GraphView graph{rows, rows, edges,
                        builder.group(op.edge_targets, op.edge_sources, {edges}, {rows}, edges)};
  builder.add(OnGraph{graph, AggregateForward{.shape = {1, op.forward.width},
                                              .weights = op.edge_weights,
                                              .heads_share_weights = true,
                                              .values = vectors.values,
                                              .output = vectors.gradient}});
}

}  // namespace

Stage decoder_stage(TensorTable& table) {
  const Parameter threshold = table.add({kThresholdTensor, {1, 1}});
  return {"decoder", [threshold](PassBuilder& pass, const Activations& vectors) {
            const Activations logits = pass.output(pass.batch.pairs, {1, 2}, {});
            const ScorePairs score{
                logits.rows,          vectors.heads.count, padded(vectors.heads.width),
                pass.batch.pair_ends, vectors.values,      pass.value(threshold),
                logits.values};
            pass.forward(score);
            if (!pass.training()) return logits;

            const ScorePairsBackward op{.forward = score,
                                        .grad_logits = logits.gradient,
                                        .grad_threshold = pass.gradient(threshold)};
            for (const Operation& each : pass.planned(
                     [&](BatchBuilder& builder) { plan_decoder_backward(builder, op, vectors); })) {
              pass.backward(each);
            }
            return logits;
          }};
}

}  // namespace cugat
