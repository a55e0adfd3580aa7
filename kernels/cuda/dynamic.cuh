// One lane's view of an edge under GATv2 or dot-product attention. Every pass recomputes the edge
// from its two ends through this class, so nothing is stored for it, and all get the same logit.
//
// Unlike GAT's, this logit is a sum over the head, so it costs a shuffle for each halving of the
// head's lanes: one at a width of 8, in fp32. kernels/base/dynamic_attention.h has the formulas.
#pragma once

#include "kernels/base/dynamic_attention.h"
#include "kernels/cuda/lanes.cuh"

namespace cugat::cuda {

template <int N>
__device__ __forceinline__ Pack<N> leaky_slopes(Pack<N> scores, float negative_slope) {
#pragma unroll
  for (int i = 0; i < N; ++i) scores[i] = leaky_slope(scores[i], negative_slope);
  return scores;
}

struct ScorerArgs {
  DynamicAttentionForward layer;
  float scale;
  Lanes lanes;

  // Backward only.
  const void* grad_output = nullptr;
  /// [targets, heads]: the highest logit, the softmax's normalizer, and grad_output . output.
  float4* target_terms = nullptr;
};

template <class Io, Scoring kScoring, bool kBackward>
class Scorer {
 public:
  using Vector = Pack<Io::kElements>;
  using Word = typename Io::Word;

  // An edge's two ends. What a pass does not need is never loaded, and takes no register.
  struct Source {
    Word key;
    Word value;
    Index node;
  };
  struct Target {
    Word query;
    Word gradient;
    float4 terms;
    Index node;
  };

  struct Scored {
    Pair<kScoring, Vector> pair;
    float logit;
    float along;  ///< Backward: grad_output . value, over the head.
  };

  struct Weighed {
    Pair<kScoring, Vector> pair;
    Vector grad_logit;  ///< The same in each element.
    Vector grad_value;
  };

  __device__ __forceinline__ Scorer(const ScorerArgs& args, const Lane& lane)
      : args_(args), lane_(lane), factor_(load_factor(lane.column)) {}

  __device__ __forceinline__ Source source(Index node) const { return source(node, lane_.column); }
  __device__ __forceinline__ Target target(Index node) const { return target(node, lane_.column); }

  /// Every lane of the group must call.
  __device__ __forceinline__ Scored score(const Target& to, const Source& from, Index edge) const {
    const bool sliced = args_.lanes.slices > 1;
    Sums sums = sliced ? shares_of_all_slices(to.node, from.node, edge) : Sums{};
    const auto own = pair(to, from, edge, lane_.column, factor_);
    if (!sliced && lane_.active) sums = add_shares(sums, own, to);
    sums = sum_lanes(sums, lane_.head_lanes, args_.lanes.group_mask());
    return {own, sums[0], sums[kBackward ? 1 : 0]};
  }

  /// Backward, likewise. `mask` is the edge's dropout factor.
  __device__ __forceinline__ Weighed weigh(const Target& to, const Source& from, Index edge,
                                           float mask) const {
    const Scored scored = score(to, from, edge);
    // The logit can pass the highest only by rounding, where misaligned gradients made this pass
    // sum the head in another order than the forward one.
    const float weight = __expf(fminf(scored.logit - to.terms.x, 0.0F)) * to.terms.y;
    return {scored.pair, Vector::all(weight * (mask * scored.along - to.terms.z)),
            Io::unpack(to.gradient) * (weight * mask)};
  }

 private:
  using Sums = Pack<kBackward ? 2 : 1>;

  __device__ __forceinline__ Source source(Index node, Index column) const {
    const std::int64_t offset = offset_of(node, lane_.columns, column);
    const Word key = Io::load_word(args_.layer.keys, offset);
    return {key, kScoring == Scoring::dot ? Io::load_word(args_.layer.values, offset) : key, node};
  }

  __device__ __forceinline__ Target target(Index node, Index column) const {
    const std::int64_t offset = offset_of(node, lane_.columns, column);
    const Word query = Io::load_word(args_.layer.queries, offset);
    if constexpr (kBackward) {
      return {query, Io::load_word(args_.grad_output, offset),
              args_.target_terms[lane_.score(node)], node};
    } else {
      return {query, query, {}, node};
    }
  }

  __device__ __forceinline__ Vector load_factor(Index column) const {
    if constexpr (kScoring == Scoring::gatv2) {
      return load_floats<Io::kElements>(args_.layer.attention, column);
    } else {
      return Vector::all(args_.scale);
    }
  }

  /// Here and in add_shares the multiply-adds are spelled out, or the compiler could fuse them
  /// differently in each pass.
  __device__ __forceinline__ Pair<kScoring, Vector> pair(const Target& to, const Source& from,
                                                         Index edge, Index column,
                                                         const Vector& factor) const {
    const EdgeFeatures& features = args_.layer.edge_features;
    Vector projected{};
#pragma unroll 1
    for (Index feature = 0; feature < features.count; ++feature) {
      const float value = features.values[offset_of(edge, features.count, feature)];
      const Vector weight =
          load_floats<Io::kElements>(features.weight, offset_of(feature, lane_.columns, column));
#pragma unroll
      for (int i = 0; i < Io::kElements; ++i) projected[i] = fmaf(weight[i], value, projected[i]);
    }
    return {
        Io::unpack(to.query),      Io::unpack(from.key), Io::unpack(from.value), projected, factor,
        args_.layer.negative_slope};
  }

  static __device__ __forceinline__ Sums add_shares(Sums sums, const Pair<kScoring, Vector>& pair,
                                                    const Target& to) {
#pragma unroll
    for (int i = 0; i < Io::kElements; ++i)
      sums[0] = fmaf(pair.by_key[i], pair.operand[i], sums[0]);
    if constexpr (kBackward) sums[1] += Io::unpack(to.gradient).dot(pair.value);
    return sums;
  }

  /// A head wider than a warp is walked once for each slice, and each walk needs the whole logit.
  __device__ __forceinline__ Sums shares_of_all_slices(Index target_node, Index source_node,
                                                       Index edge) const {
    const Index width = args_.lanes.width;
    Sums sums{};
#pragma unroll 1
    for (Index feature = args_.lanes.group_lane() * Io::kElements; feature < width;
         feature += kWarpThreads * Io::kElements) {
      const Index column = lane_.head * width + feature;
      const Target to = target(target_node, column);
      const Source from = source(source_node, column);
      sums = add_shares(sums, pair(to, from, edge, column, load_factor(column)), to);
    }
    return sums;
  }

  const ScorerArgs& args_;
  Lane lane_;
  Vector factor_;
};

/// What the row operations of these passes have in common: the dropout of an edge, and the other
/// end's load. `kByTarget` says that the rows are targets.
template <class Io, Scoring kScoring, bool kBackward, bool kByTarget>
class DynamicRow {
  using Ends = Scorer<Io, kScoring, kBackward>;
  using Own = std::conditional_t<kByTarget, typename Ends::Target, typename Ends::Source>;
  using Other = std::conditional_t<kByTarget, typename Ends::Source, typename Ends::Target>;

 public:
  static constexpr int kPack = Io::kElements;
  /// Going backward, a 16-bit lane needs more than the 128 registers that two blocks leave it. So
  /// an SM takes one block, which makes up for that with whole batches.
  static constexpr int kResidentBlocks = kBackward && kPack == 8 ? 1 : 2;
  /// Otherwise half a batch fills the registers, unless an edge is a single fp32 gather.
  static constexpr int kBatch =
      kLoadsInFlight /
      (kResidentBlocks == 1 || (kScoring == Scoring::gatv2 && !kBackward && kPack <= 4) ? 1 : 2);

  struct Entry {
    Other other;
    Index edge;
    float mask = 1.0F;
  };

  __device__ __forceinline__ DynamicRow(const ScorerArgs& args, Index row, const Lane& lane)
      : scorer_(args, lane), lane_(lane), own_(end<kByTarget>(row)), mask_(args.layer.dropout) {}

  __device__ __forceinline__ Entry load(Index neighbour, Index edge) const {
    return {end<!kByTarget>(neighbour), edge};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry, Index /*edge*/) const {
    entry.mask = mask_.factor(entry.edge, lane_.head);
  }

  __device__ __forceinline__ auto score(const Entry& entry) const {
    return scorer_.score(own_, entry.other, entry.edge);
  }
  __device__ __forceinline__ auto weigh(const Entry& entry) const {
    if constexpr (kByTarget) {
      return scorer_.weigh(own_, entry.other, entry.edge, entry.mask);
    } else {
      return scorer_.weigh(entry.other, own_, entry.edge, entry.mask);
    }
  }

 protected:
  __device__ __forceinline__ Index row() const { return own_.node; }
  __device__ __forceinline__ const Lane& lane() const { return lane_; }

 private:
  template <bool kTarget>
  __device__ __forceinline__ auto end(Index node) const {
    if constexpr (kTarget) {
      return scorer_.target(node);
    } else {
      return scorer_.source(node);
    }
  }

  Ends scorer_;
  Lane lane_;
  Own own_;
  DropoutMask mask_;
};

/// Calls `function` with the scoring and the widest Access that suits the layer and `arrays`.
template <class Function, class... Arrays>
void with_scorer(const DynamicAttentionForward& layer, Function function, const Arrays*... arrays) {
  const auto choose_scoring = [&](auto io) {
    with_scoring(layer.scoring, [&]<Scoring kScoring>() {
      function(io, std::integral_constant<Scoring, kScoring>{});
    });
  };
  with_access(layer.shape, choose_scoring, layer.queries, layer.keys, layer.values, layer.attention,
              layer.edge_features.weight, layer.output, layer.unrounded_output, arrays...);
}

}  // namespace cugat::cuda
