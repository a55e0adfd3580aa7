// What the two passes of GATv2 and dot-product attention share.
//
// A logit needs the whole head, and a strip may hold only a slice of it. So a row is taken in runs
// of edges: first the run's logits, over all slices; then its weights; then each slice's sums.
#pragma once

#include "kernels/cpu/attention/edge_features.h"
#include "kernels/cpu/attention/pieces.h"
#include "kernels/cpu/dense/widened.h"

namespace cugat::cpu::CUGAT_ISA {

/// For Widened: the backward pass has the keys, the values and their gradients.
inline constexpr int kDynamicCopies = 4;

template <int N>
CUGAT_PORTABLE Block<N> leaky_slopes(const Block<N>& scores, float negative_slope) {
  return Block<N>::of([&](int i) { return leaky_slope(scores[i], negative_slope); });
}

/// The inputs of a layer, in fp32.
template <Scoring kScoring>
struct Scorer {
  DynamicAttentionForward args;
  float scale;

  CUGAT_PORTABLE Scorer(const DynamicAttentionForward& stored, float dot_scale,
                        const GraphView& graph, Widened& wide)
      : args(stored), scale(dot_scale) {
    args.queries = wide.read(args.queries, graph.targets);
    args.keys = wide.read(args.keys, graph.sources);
    args.values = kScoring == Scoring::dot ? wide.read(args.values, graph.sources) : args.keys;
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE Pair<kScoring, Block<N>> pair(const Strip<N, kWhole>& strip,
                                               const EdgeEnds& ends) const {
    const Block<N> factor = kScoring == Scoring::gatv2
                                ? strip.load(args.attention)
                                : Block<N>::of([&](int) { return Floats{} + scale; });
    return {strip.load(args.queries, ends.target),
            strip.load(args.keys, ends.source),
            strip.load(args.values, ends.source),
            project_edge(strip, args.edge_features, ends.edge),
            factor,
            args.negative_slope};
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void prefetch_source(const Strip<N, kWhole>& strip, Index source) const {
    prefetch(strip, args.keys, source);
    if (kScoring == Scoring::dot) prefetch(strip, args.values, source);
  }
};

/// Takes the exp of a run's vectors of heads, in place. It has a loop of its own, which is short
/// enough for several of its long chains to overlap. Where the heads fill half a vector, two edges
/// share one.
CUGAT_PORTABLE void exp_each(Floats* vectors, Index count, int heads) {
  Index i = 0;
  for (; heads <= kLanes / 2 && i + 1 < count; i += 2) {
    vectors[i] = exp(join_low_halves(vectors[i], vectors[i + 1]));
    vectors[i + 1] = high_half(vectors[i]);
  }
  for (; i < count; ++i) vectors[i] = exp(vectors[i]);
}

/// The rows of DynamicAttentionForward::saved, which is [targets, 2, heads] here.
CUGAT_PORTABLE std::int64_t highest_row(std::int64_t target) { return 2 * target; }
CUGAT_PORTABLE std::int64_t normalizer_row(std::int64_t target) { return 2 * target + 1; }

}  // namespace cugat::cpu::CUGAT_ISA
