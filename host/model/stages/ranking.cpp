// The stages between a ranker's blocks and its scorer. The scorer's loss does not reach the
// vectors: they would learn to suit the reserved links, which must stay new to them.
#include "host/model/stages/stages.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {
namespace {

/// The softmax rows of one tile, which should stay in the cache between its three products.
constexpr Index kCpuTileRows = 480, kGpuTileRows = 4096;

Index extra_rows(const BatchView& batch) {
  return batch.ranking ? SoftmaxEdges{batch.ranking->softmax}.extra_rows() : 0;
}

/// The vectors as sources (`end` 0) or as targets (1) of the step's nodes from `first` on.
NodeVectors vectors_of(const Activations& unit, Index end, const Index* rows, Index first = 0) {
  const Index width = padded(unit.heads.width);
  return {advanced(unit.values, std::int64_t{end} * (unit.columns() - width)), unit.columns(),
          advanced(rows, first)};
}

void plan_softmax(BatchBuilder& builder, const PassBuilder& pass, const Activations& unit) {
  SoftmaxEdges edges{pass.batch.ranking->softmax, unit.rows * unit.heads.count, unit.heads.count,
                     padded(unit.heads.width), unit.values};
  SoftmaxLoss& loss = edges.loss;
  const Index rows = loss.count(), negatives = loss.step.nodes.negatives, width = edges.width;
  loss.losses = builder.take<float>(rows);
  float* sources = builder.take<float>(rows, width);
  float* targets = builder.take<float>(negatives, width);
  builder.add(PickVectors{rows, width, vectors_of(unit, 0, loss.rows), sources});
  builder.add(PickVectors{negatives, width,
                          vectors_of(unit, 1, loss.step.rows, loss.step.nodes.first_negative()),
                          targets});

  float* grad_sources = advanced(unit.values, std::int64_t{edges.vectors} * width);
  float* grad_targets = advanced(grad_sources, std::int64_t{rows} * width);
  const Index most = std::min(pass.engine.on_cpu() ? kCpuTileRows : kGpuTileRows, rows);
  float* tile = builder.take<float>(most, negatives);
  for (Index first = 0; first < rows; first += most) {
    const Index count = std::min(most, rows - first);
    const float* own = advanced(sources, std::int64_t{first} * width);
    builder.add(
        Multiply{count, negatives, width, own, targets, tile, false, /*transpose_right=*/true});
    builder.add(SoftmaxTile{loss, first, count, tile});
    builder.add(Multiply{count, width, negatives, tile, targets,
                         advanced(grad_sources, std::int64_t{first} * width)});
    builder.add(Multiply{negatives, width, count, tile, own, grad_targets, /*transpose_left=*/true,
                         false, /*accumulate=*/first > 0});
  }

  const Index count = edges.edges();
  edges.edge_targets = builder.take(count);
  edges.edge_sources = builder.take(count);
  edges.edge_weights = builder.take<float>(count);
  edges.schedule = pass.options.schedule;
  builder.add(edges);
  const GraphView graph{
      edges.vectors + edges.extra_rows(), edges.vectors, count,
      builder.group(edges.edge_targets, edges.edge_sources, {count}, {edges.vectors}, count)};
  builder.add(OnGraph{graph, AggregateForward{.shape = {1, width},
                                              .weights = edges.edge_weights,
                                              .heads_share_weights = true,
                                              .values = unit.values,
                                              .output = unit.gradient}});
}

Activations describe_pairs(PassBuilder& pass, const PairLayout& layout, const Activations& unit) {
  const RankingStep& step = pass.batch.ranking->scorer.step;
  const StepNodes& nodes = step.nodes;
  const Index pairs = nodes.queries * nodes.others;
  const Activations features{
      pairs, {1, layout.count()}, pass.lasting(pairs, padded(layout.count()))};
  pass.forward(DescribePairs{
      .layout = layout,
      .pairs = {pairs, nodes.queries, advanced(step.places, nodes.first_query()), nullptr,
                advanced(step.places, nodes.first_other()), /*shares_others=*/true},
      .rows = step.graph,
      .measures = step.measures,
      .walks = pass.batch.ranking->walks,
      .width = layout.cosine ? padded(unit.heads.width) : 0,
      .query_vectors = vectors_of(unit, 0, step.rows, nodes.first_query()),
      .other_vectors = vectors_of(unit, 1, step.rows, nodes.first_other()),
      .pitch = features.columns(),
      .features = features.values});
  return features;
}

}  // namespace

Stage unit_stage() {
  return {"unit", [](PassBuilder& pass, const Activations& input) {
            const Index heads = input.heads.count, width = padded(input.heads.width);
            const std::int64_t vectors = std::int64_t{input.rows} * heads;
            // The rows after the vectors are for SoftmaxEdges.
            Activations unit{input.rows, input.heads,
                             pass.lasting(vectors + extra_rows(pass.batch), width)};
            const UnitVectors op{input.rows,   heads,       width,
                                 input.values, unit.values, pass.saved(vectors)};
            pass.forward(op);
            if (!pass.training()) return unit;
            unit.gradient = input.gradient;
            pass.backward(UnitVectorsBackward{op, unit.gradient, input.gradient});
            return unit;
          }};
}

Stage ranking_stage(const PairLayout& layout) {
  return {"ranking", [layout](PassBuilder& pass, const Activations& unit) {
            for (const Operation& op :
                 pass.planned([&](BatchBuilder& builder) { plan_softmax(builder, pass, unit); })) {
              pass.forward(op);
            }
            return describe_pairs(pass, layout, unit);
          }};
}

}  // namespace cugat
