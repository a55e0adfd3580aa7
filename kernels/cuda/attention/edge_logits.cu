// Staged attention, step 1, with a lane for each head:
//
//   logit_ij = LeakyReLU(source_j + target_i + edge_ij)
//
// Backward, each end's score gets the sum of slope_ij * grad logit_ij over its edges: the targets
// from the graph, the sources from its transpose.
#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {
namespace {

/// The score before LeakyReLU, seen from a row whose node is the target or the source.
template <bool kRowIsTarget>
class EdgeScore {
 public:
  __device__ __forceinline__ EdgeScore(const Scores& scores, Index row, const Lane& lane)
      : scores_(scores),
        lane_(lane),
        own_((kRowIsTarget ? scores.target : scores.source)[lane.score(row)]) {}

  struct Terms {
    float neighbour;
    float edge;
  };

  __device__ __forceinline__ Terms load(Index neighbour, Index edge) const {
    return {(kRowIsTarget ? scores_.source : scores_.target)[lane_.score(neighbour)],
            scores_.edge != nullptr ? scores_.edge[lane_.score(edge)] : 0.0F};
  }
  __device__ __forceinline__ float operator()(const Terms& terms) const {
    return own_ + terms.neighbour + terms.edge;
  }

 private:
  const Scores& scores_;
  Lane lane_;
  float own_;
};

class WriteLogits {
 public:
  using Args = EdgeLogitsForward;
  using State = NoState;
  static constexpr int kPack = 1;

  struct Entry {
    EdgeScore<true>::Terms terms;
    Index edge;
  };

  __device__ __forceinline__ WriteLogits(const Args& op, Index target, const Lane& lane)
      : op_(op), lane_(lane), score_(op.scores, target, lane) {}

  __device__ __forceinline__ Entry load(Index source, Index edge) const {
    return {score_.load(source, edge), edge};
  }

  __device__ __forceinline__ void add(State& /*state*/, const Entry& entry, bool valid) const {
    if (!valid || !lane_.active) return;
    const float score = score_(entry.terms);
    op_.logits[lane_.score(entry.edge)] = score * leaky_slope(score, op_.scores.negative_slope);
  }

 private:
  const Args& op_;
  Lane lane_;
  EdgeScore<true> score_;
};

template <bool kRowIsTarget>
class SumScoreGradients {
 public:
  using Args = EdgeLogitsBackward;
  using State = Pack<1>;
  static constexpr int kPack = 1;

  struct Entry {
    typename EdgeScore<kRowIsTarget>::Terms terms;
    float grad_logit;
    Index edge;
  };

  __device__ __forceinline__ SumScoreGradients(const Args& op, Index row, const Lane& lane)
      : op_(op), lane_(lane), row_(row), score_(op.scores, row, lane) {}

  __device__ __forceinline__ Entry load(Index neighbour, Index edge) const {
    return {score_.load(neighbour, edge), op_.grad_logits[lane_.score(edge)], edge};
  }

  __device__ __forceinline__ void add(State& sum, const Entry& entry, bool valid) const {
    const float gradient =
        entry.grad_logit * leaky_slope(score_(entry.terms), op_.scores.negative_slope);
    sum[0] += valid ? gradient : 0.0F;
    if (kRowIsTarget && op_.grad_scores.edge != nullptr && valid && lane_.active) {
      op_.grad_scores.edge[lane_.score(entry.edge)] = gradient;
    }
  }

  __device__ __forceinline__ void finish(const State& sum) const {
    (kRowIsTarget ? op_.grad_scores.target : op_.grad_scores.source)[lane_.score(row_)] = sum[0];
  }

 private:
  const Args& op_;
  Lane lane_;
  Index row_;
  EdgeScore<kRowIsTarget> score_;
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<EdgeLogitsForward>& op) {
  reduce_rows<WriteLogits>(context, op.graph.incoming, op.args.heads, 1, op.args);
}

template <>
void run(const Context& context, const OnGraph<EdgeLogitsBackward>& op) {
  reduce_rows<SumScoreGradients<true>>(context, op.graph.incoming, op.args.heads, 1, op.args);
  reduce_rows<SumScoreGradients<false>>(context, op.graph.outgoing, op.args.heads, 1, op.args);
}

}  // namespace cugat::cuda
