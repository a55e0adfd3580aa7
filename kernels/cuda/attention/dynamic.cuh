// One lane's view of an edge under GATv2 or dot-product attention. Every pass recomputes the edge
// from its two ends through this class, so nothing is stored for it, and all get the same logit.
//
// Unlike GAT's, this logit is a sum over the head, so it costs a shuffle for each halving of the
// head's lanes: one at a width of 8, in fp32. kernels/base/attention/dynamic_attention.h has the
// formulas.
#pragma once

#include "kernels/base/attention/dynamic_attention.h"
#include "kernels/cuda/runtime/lanes.cuh"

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

/// Most layers are plain: they have no edge features, give no weights, and a head fits in a warp.
/// Their kernels are compiled apart, as the tests for the rest would be most of an edge's work.
inline bool is_plain(const ScorerArgs& args) {
  return args.layer.edge_features.count == 0 && args.layer.weights == nullptr &&
         args.lanes.slices == 1;
}

template <class Io, Scoring kScoring, bool kBackward, bool kPlain>
class Scorer {
 public:
  using Vector = Pack<Io::kElements>;
  using Word = typename Io::Word;
  /// The logit and, backward, grad_output . value.
  using Sums = Pack<kBackward ? 2 : 1>;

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
      : args_(args), lane_(lane), arrays_(args, lane), factor_(load_factor(lane.column)) {}

  __device__ __forceinline__ Source source(Index node) const { return arrays_.source(node); }
  __device__ __forceinline__ Target target(Index node) const { return arrays_.target(node); }

  /// This lane's share of an edge's sums, in a plain layer.
  __device__ __forceinline__ Sums shares(const Target& to, const Source& from) const {
    const Sums own = add_shares({}, pair(to, from, 0, lane_.column, factor_), to);
    return lane_.active ? own : Sums{};
  }
  /// Every lane of the warp must call this, and the two below.
  template <int N>
  __device__ __forceinline__ Pack<N> sum_over_head(const Pack<N>& values) const {
    return sum_lanes(values, lane_.head_lanes);
  }

  /// A plain layer gives the `sums`, which it has taken for a whole batch of edges at once.
  __device__ __forceinline__ Scored score(const Target& to, const Source& from, Index edge,
                                          Sums sums) const {
    const bool sliced = args_.lanes.slices > 1;
    if constexpr (!kPlain) sums = sliced ? shares_of_all_slices(to.node, from.node, edge) : Sums{};
    const auto own = pair(to, from, edge, lane_.column, factor_);
    if constexpr (!kPlain)
      sums = sum_over_head(!sliced && lane_.active ? add_shares(sums, own, to) : sums);
    return {own, sums[0], sums[kBackward ? 1 : 0]};
  }

  /// Backward. `mask` is the edge's dropout factor.
  __device__ __forceinline__ Weighed weigh(const Target& to, const Source& from, Index edge,
                                           const Sums& sums, float mask) const {
    const Scored scored = score(to, from, edge, sums);
    // The logit can pass the highest only by rounding, where misaligned gradients made this pass
    // sum the head in another order than the forward one.
    const float weight = __expf(fminf(scored.logit - to.terms.x, 0.0F)) * to.terms.y;
    return {scored.pair, Vector::all(weight * fmaf(mask, scored.along, -to.terms.z)),
            Io::unpack(to.gradient) * (weight * mask)};
  }

 private:
  /// One lane's place in the arrays of the two ends.
  struct Arrays {
    Column<Word> keys, values, queries, gradients;
    Column<float4> terms;

    __device__ __forceinline__ Arrays(const ScorerArgs& args, const Lane& lane)
        : keys(lane.elements<Io>(args.layer.keys)),
          values(kScoring == Scoring::dot ? lane.elements<Io>(args.layer.values) : keys),
          queries(lane.elements<Io>(args.layer.queries)),
          gradients(kBackward ? lane.elements<Io>(args.grad_output) : queries),
          terms(kBackward ? lane.scores(args.target_terms) : Column<float4>(args.target_terms, 0)) {
    }

    __device__ __forceinline__ Source source(Index node) const {
      return {keys[node], values[node], node};
    }
    __device__ __forceinline__ Target target(Index node) const {
      return {queries[node], gradients[node], kBackward ? terms[node] : float4{}, node};
    }
  };

  __device__ __forceinline__ Vector load_factor(Index column) const {
    if constexpr (kScoring == Scoring::gatv2) {
      return load_floats<Io::kElements>(args_.layer.attention, column);
    } else {
      return Vector::all(args_.scale);
    }
  }

  __device__ __forceinline__ Pair<kScoring, Vector> pair(const Target& to, const Source& from,
                                                         Index edge, Index column,
                                                         const Vector& factor) const {
    const EdgeFeatures& features = args_.layer.edge_features;
    Vector projected = Vector::all(-0.0F);  // Adding it changes nothing, so it costs nothing.
#pragma unroll 1
    for (Index feature = 0; !kPlain && feature < features.count; ++feature) {
      const float value = features.values[offset_of(edge, features.count, feature)];
      projected.add(
          load_floats<Io::kElements>(features.weight, offset_of(feature, lane_.columns, column)),
          value);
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
      Lane slice = lane_;
      slice.column = lane_.head * width + feature;
      const Arrays arrays(args_, slice);
      const Target to = arrays.target(target_node);
      const Source from = arrays.source(source_node);
      sums = add_shares(sums, pair(to, from, edge, slice.column, load_factor(slice.column)), to);
    }
    return sums;
  }

  const ScorerArgs& args_;
  Lane lane_;
  Arrays arrays_;
  Vector factor_;
};

/// What the row operations of these passes have in common: the dropout of an edge, and the other
/// end's load. `kByTarget` says that the rows are targets.
template <class Io, Scoring kScoring, bool kBackward, bool kByTarget, bool kPlain = false>
class DynamicRow {
  using Ends = Scorer<Io, kScoring, kBackward, kPlain>;
  using Own = std::conditional_t<kByTarget, typename Ends::Target, typename Ends::Source>;
  using Other = std::conditional_t<kByTarget, typename Ends::Source, typename Ends::Target>;

 public:
  static constexpr int kPack = Io::kElements;
  static constexpr bool kShuffles = true;
  static constexpr bool kServesMany = kPlain && kPack == 4;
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
    typename Ends::Sums sums{};
  };

  __device__ __forceinline__ DynamicRow(const ScorerArgs& args, Index row, const Lane& lane)
      : scorer_(args, lane), lane_(lane), own_(end<kByTarget>(row)), mask_(args.layer.dropout) {}

  __device__ __forceinline__ Entry load(Index neighbour, Index edge) const {
    return {end<!kByTarget>(neighbour), edge};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry, Index edge) const {
    entry.mask = mask_.factor(kPlain ? edge : entry.edge, lane_.head);
  }

  /// One round of shuffles serves the whole batch.
  template <class State>
  __device__ __forceinline__ void preview(State& /*state*/, Entry (&batch)[kBatch]) const {
    if constexpr (kPlain) {
      constexpr int kSums = kBackward ? 2 : 1;
      Pack<kBatch * kSums> all;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const auto shares = scorer_.shares(to(batch[i]), from(batch[i]));
        memcpy(&all[i * kSums], &shares, sizeof shares);
      }
      all = scorer_.sum_over_head(all);
#pragma unroll
      for (int i = 0; i < kBatch; ++i)
        memcpy(batch[i].sums.at, &all[i * kSums], sizeof batch[i].sums);
    }
  }

  __device__ __forceinline__ auto score(const Entry& entry) const {
    return scorer_.score(to(entry), from(entry), entry.edge, entry.sums);
  }
  __device__ __forceinline__ auto weigh(const Entry& entry) const {
    return scorer_.weigh(to(entry), from(entry), entry.edge, entry.sums, entry.mask);
  }

 protected:
  __device__ __forceinline__ Index row() const { return own_.node; }
  __device__ __forceinline__ const Lane& lane() const { return lane_; }

 private:
  __device__ __forceinline__ const typename Ends::Target& to(const Entry& entry) const {
    if constexpr (kByTarget) {
      return own_;
    } else {
      return entry.other;
    }
  }
  __device__ __forceinline__ const typename Ends::Source& from(const Entry& entry) const {
    if constexpr (kByTarget) {
      return entry.other;
    } else {
      return own_;
    }
  }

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

/// Calls `function` with std::true_type if the layer is plain and its lanes are wide.
template <class Io, class Function>
void with_plainness(const ScorerArgs& args, Function function) {
  if constexpr (Io::kElements > 1) {
    if (is_plain(args)) return function(std::true_type{});
  }
  function(std::false_type{});
}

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
