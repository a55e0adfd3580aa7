// The gradients of edge features f and of their weight W, under GATv2 or dot-product attention.
// With c = f W, and grad c recomputed for each edge:
//
//   grad f = grad c W^T              grad W = sum over edges of f^T grad c
//
// grad W is a sum over all edges of more numbers than a lane can hold. So a fixed number of blocks
// share the work list. A block puts a few edges' grad c in shared memory, and its lane groups then
// form teams, with a group for each feature. A team adds its part of those edges to a copy of the
// sum that is its own.
#pragma once

#include "kernels/cuda/attention/dynamic.cuh"
#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {

/// A team is a power of two of lane groups: enough for the features, or else the whole block.
struct Teams {
  int shift;  ///< log2 of the groups in a team.
  int count;  ///< In a block.

  Teams(const Lanes& lanes, Index features) {
    const int groups = kMaxBlockThreads / lanes.group_lanes();
    shift = static_cast<int>(std::bit_width(std::min(features, groups) - 1U));
    count = groups >> shift;
  }

  /// Bounds the floats of one block's copies, for any Access. Several teams have a group for each
  /// feature. A group is a warp, or has all columns at no more than 8 a lane.
  static std::int64_t max_floats(Index features, std::int64_t columns) {
    return std::max<std::int64_t>(std::max(features, kMaxBlockThreads / kWarpThreads) * columns,
                                  std::int64_t{kMaxBlockThreads} * 8);
  }
};

struct EdgeGradientArgs : ScorerArgs {
  Rows rows;
  unsigned shares;  ///< Of the work list, at kMaxBlockThreads a block.
  Teams teams;
  float* grad_values;  ///< [edges, features], optional.
  float* partials;     ///< [blocks, teams, features, columns]
};

/// One tile and slice of the columns, in one block.
template <class Io, Scoring kScoring>
class EdgeGradients {
  using Row = DynamicRow<Io, kScoring, true, true>;
  static constexpr int kPack = Io::kElements;

 public:
  /// gradients: [slots, group lanes, kPack]. edges: [slots]. Both are in shared memory.
  __device__ __forceinline__ EdgeGradients(const EdgeGradientArgs& args, const Lane& lane,
                                           bool first, float* gradients, Index* edges)
      : args_(args), lane_(lane), first_(first), gradients_(gradients), edges_(edges) {}

  __device__ __forceinline__ void run() const {
    const Lanes& lanes = args_.lanes;
    for_own_features([&](Index, float* partial) { store_floats(partial, 0, Pack<kPack>{}); });
    for (unsigned block = blockIdx.x; block < args_.shares; block += gridDim.x) {
      const Share share(args_.rows.work, lanes, block);
      const WorkItem item = *share.item;
      const Row row(args_, item.row, lane_);
      Entries left = share.entries(item, lanes);
      // This barrier also keeps the next edges out of shared memory until the last are added.
      while (__syncthreads_or(left.first < left.end) != 0) {
#pragma unroll 1
        for (int i = 0; i < kStagedEdges; ++i) stage(row, left, i * lanes.groups() + lanes.group());
        __syncthreads();
        add_staged();
      }
    }
  }

 private:
  __device__ __forceinline__ const EdgeFeatures& features() const {
    return args_.layer.edge_features;
  }
  __device__ __forceinline__ int team() const { return args_.lanes.group() >> args_.teams.shift; }
  __device__ __forceinline__ int place_of(int slot) const {
    return ((slot << args_.lanes.group_shift) + args_.lanes.group_lane()) * kPack;
  }

  /// Calls function(feature, partial) for this thread's elements of its team's copy.
  template <class Function>
  __device__ __forceinline__ void for_own_features(Function function) const {
    if (!lane_.active) return;
    const Index copy = static_cast<Index>(blockIdx.x) * args_.teams.count + team();
    const int team_groups = 1 << args_.teams.shift;
    for (Index feature = args_.lanes.group() & (team_groups - 1); feature < features().count;
         feature += team_groups) {
      const Index row = copy * features().count + feature;
      function(feature, args_.partials + lane_.element(row));
    }
  }

  /// Takes the first of `left`. If there is none, the slot gets edge 0 with a gradient of zero.
  /// Every lane of the warp must call.
  __device__ __forceinline__ void stage(const Row& row, Entries& left, int slot) const {
    Pack<kPack> gradient{};
    Index edge = 0;
    const bool valid = left.first < left.end;
    if (const unsigned busy = __ballot_sync(kWholeWarp, valid); busy != 0) {
      const unsigned position = own_or_borrowed(left.first, busy);
      edge = args_.rows.edge(static_cast<Index>(position));
      typename Row::Entry entry = row.load(args_.rows.neighbours[position], edge);
      row.drop(entry, entry.edge);
      const auto weighed = row.weigh(entry);
      if (valid && lane_.active)
        gradient = weighed.pair.grad_edge(weighed.grad_logit, weighed.grad_value);
      if (args_.grad_values != nullptr) add_to_values(edge, gradient, valid);
      if (valid) left.first += left.stride;
    }
    store_floats(gradients_, place_of(slot), gradient);
    if (args_.lanes.group_lane() == 0) edges_[slot] = valid ? edge : 0;
  }

  /// The same thread has an edge in every tile and slice, so it can add to what it wrote.
  __device__ __forceinline__ void add_to_values(Index edge, const Pack<kPack>& gradient,
                                                bool valid) const {
    const Lanes& lanes = args_.lanes;
    for (Index feature = 0; feature < features().count; ++feature) {
      const float share =
          gradient.dot(load_floats<kPack>(features().weight, lane_.element(feature)));
      const float sum = sum_lanes(Pack<1>{share}, lanes.group_lanes())[0];
      float* const value = args_.grad_values + offset_of(edge, features().count, feature);
      if (valid && lanes.group_lane() == 0) *value = first_ ? sum : *value + sum;
    }
  }

  __device__ __forceinline__ void add_staged() const {
    for_own_features([&](Index feature, float* partial) {
      Pack<kPack> sum{};
#pragma unroll 4
      for (int slot = team(); slot < kStagedEdges * args_.lanes.groups();
           slot += args_.teams.count) {
        sum.add(load_floats<kPack>(gradients_, place_of(slot)),
                features().values[offset_of(edges_[slot], features().count, feature)]);
      }
      store_floats(partial, 0, load_floats<kPack>(partial, 0) + sum);
    });
  }

  const EdgeGradientArgs& args_;
  Lane lane_;
  bool first_;  ///< Of the tiles and slices.
  float* gradients_;
  Index* edges_;
};

template <class Io, Scoring kScoring>
__global__ void __launch_bounds__(kMaxBlockThreads, 2)
    edge_gradients_kernel(bool dependent, const __grid_constant__ EdgeGradientArgs args) {
  await_turn(dependent);
  CUGAT_SHARED(float4, gradients, kStagedEdges * kMaxBlockThreads * Io::kElements / 4);
  CUGAT_SHARED(Index, edges, std::size_t{kStagedEdges} * kMaxBlockThreads);
  for (int tile = 0; tile < args.lanes.tiles; ++tile) {
    for (int slice = 0; slice < args.lanes.slices; ++slice) {
      EdgeGradients<Io, kScoring>(args, args.lanes.lane(slice, tile), tile + slice == 0,
                                  reinterpret_cast<float*>(gradients), edges)
          .run();
    }
  }
}

}  // namespace cugat::cuda
