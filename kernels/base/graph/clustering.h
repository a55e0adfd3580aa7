// The operations of label propagation, by which node_order.h finds a graph's clusters. All work on
// integers, and their atomics commute, so every back end and schedule gives the same clusters.
//
// A "node" here is one of the graph's or, from the second level on, a cluster of the level before.
#pragma once

#include <cstdint>

#include "kernels/base/runtime/extent.h"

// A GPU keeps an array in registers only if the loops over it are unrolled.
#ifdef __CUDA_ARCH__
#define CUGAT_UNROLL_ON_GPU _Pragma("unroll")
#else
#define CUGAT_UNROLL_ON_GPU
#endif

namespace cugat {

/// A node is known by up to this many of its neighbours, which fill one cache line.
inline constexpr int kSampledNeighbours = 16;

CUGAT_PORTABLE std::uint32_t scramble(Index number) {
  std::uint32_t bits = (static_cast<std::uint32_t>(number) + 1) * 0x21F0AAADU;
  bits = (bits ^ bits >> 15) * 0x735A2D97U;
  return bits ^ bits >> 15;
}

/// A neighbour's hash chooses its slot, which keeps the least hash that it is offered. So a sample
/// needs no sort, and does not depend on the order, direction or repeats of the edges.
struct NeighbourSample {
  static constexpr std::uint32_t kEmpty = 0xFFFFFFFF;
  static constexpr std::uint32_t kFactor = 0x9E3779B1, kInverse = 0x0E8B2F51;
  static_assert(kFactor * kInverse == 1);

  std::uint32_t* slots = nullptr;  ///< [nodes, kSampledNeighbours]

  CUGAT_PORTABLE std::uint32_t* of(Index node) const {
    return slots + std::int64_t{node} * kSampledNeighbours;
  }

  CUGAT_PORTABLE void offer(Index node, Index neighbour) const {
    const std::uint32_t hash = (static_cast<std::uint32_t>(neighbour) ^ scramble(node)) * kFactor;
    std::uint32_t* slot = of(node) + hash / (kEmpty / kSampledNeighbours + 1);
#ifdef __CUDA_ARCH__
    atomicMin(slot, hash);
#else
    std::uint32_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    while (hash < held && !__atomic_compare_exchange_n(slot, &held, hash, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
#endif
  }

  /// The neighbour in a slot, or -1.
  CUGAT_PORTABLE Index neighbour(Index node, int slot) const {
    const std::uint32_t hash = of(node)[slot];
    return hash == kEmpty ? -1 : static_cast<Index>(hash * kInverse ^ scramble(node));
  }
};

/// A cluster is labelled with the number of the node that began it.
struct Clusters {
  Index nodes = 0;
  NeighbourSample sample;
  /// The node that holds each of the graph's own, which are what `sample` names. Null at first.
  const Index* holders = nullptr;
  const Index* weights = nullptr;  ///< [nodes]: how many of the graph's nodes each holds.
  Index* labels = nullptr;         ///< [nodes]
  Index* sizes = nullptr;          ///< [nodes]: the weight under each label.
};

/// Makes each node a cluster, with an empty sample.
struct StartClusters {
  Clusters clusters;

  CUGAT_PORTABLE Extent extent() const { return {clusters.nodes}; }
  CUGAT_PORTABLE void visit(Index node) const {
    clusters.labels[node] = node;
    clusters.sizes[node] = clusters.weights[node];
    for (int slot = 0; slot < kSampledNeighbours; ++slot)
      clusters.sample.of(node)[slot] = NeighbourSample::kEmpty;
  }
};

/// Offers each end of an edge to the other's sample.
struct SampleEdges {
  Index edges = 0;
  const Index* sources = nullptr;  ///< [edges]
  const Index* targets = nullptr;  ///< [edges]
  NeighbourSample sample;

  CUGAT_PORTABLE Extent extent() const { return {edges}; }
  CUGAT_PORTABLE void visit(Index edge) const {
#ifndef __CUDA_ARCH__  // An atomic keeps a CPU from running ahead to the next misses by itself.
    const Index ahead = edge + smaller(16, edges - 1 - edge);
    __builtin_prefetch(sample.of(sources[ahead]), 1);
    __builtin_prefetch(sample.of(targets[ahead]), 1);
#endif
    const Index source = sources[edge], target = targets[edge];
    if (source == target) return;
    sample.offer(source, target);
    sample.offer(target, source);
  }
};

/// Fills the samples of a later level from those of the graph's own nodes. Two clusters that many
/// edges join so take many of each other's slots.
struct SampleClusters {
  Index graph_nodes = 0;
  NeighbourSample of_graph;
  Clusters clusters;

  CUGAT_PORTABLE Extent extent() const { return {graph_nodes}; }
  CUGAT_PORTABLE void visit(Index node) const {
    const Index holder = clusters.holders[node];
    for (int slot = 0; slot < kSampledNeighbours; ++slot) {
      const Index neighbour = of_graph.neighbour(node, slot);
      const Index other = clusters.holders[neighbour < 0 ? node : neighbour];
      if (other != holder) clusters.sample.offer(holder, neighbour);
    }
  }
};

/// Some consecutive nodes, which change their clusters together.
struct Movers {
  Clusters clusters;
  Index first = 0;
  Index count = 0;
  Index* choices = nullptr;  ///< [count]: the label that each is to take.

  CUGAT_PORTABLE Extent extent() const { return {count}; }
};

/// Each mover chooses the commonest label in its sample, of those whose cluster has room for it.
/// All nodes break ties alike, so that labels spread fast.
struct ChooseClusters : Movers {
  Index max_size = 0;

  CUGAT_PORTABLE void visit(Index index) const {
    const Index node = first + index, own = clusters.labels[node];
    Index labels[kSampledNeighbours];
    int lead = 0;  // Of its own label over all others.
    CUGAT_UNROLL_ON_GPU
    for (int slot = 0; slot < kSampledNeighbours; ++slot) {
      const Index neighbour = clusters.sample.neighbour(node, slot);
      const Index empty = neighbour >> 31;  // A mask, since a branch on it cannot be predicted.
      Index other = neighbour & ~empty;
      if (clusters.holders != nullptr) other = clusters.holders[other];
      labels[slot] = clusters.labels[other] | empty;
      lead += 2 * (labels[slot] == own) - 1 - empty;
    }
    choices[index] = lead > 0 ? own : commonest(labels, own, max_size - clusters.weights[node]);
  }

 private:
  static constexpr Index kVote = 1 << 24;

  CUGAT_PORTABLE static Index tie_break(Index label) {
    return static_cast<Index>(scramble(label) % kVote);
  }

  CUGAT_PORTABLE Index commonest(const Index (&labels)[kSampledNeighbours], Index own,
                                 Index room) const {
    Index ranks[kSampledNeighbours];
    CUGAT_UNROLL_ON_GPU
    for (int slot = 0; slot < kSampledNeighbours; ++slot) ranks[slot] = tie_break(labels[slot]);
    CUGAT_UNROLL_ON_GPU
    for (const Index vote : labels) {
      CUGAT_UNROLL_ON_GPU
      for (int slot = 0; slot < kSampledNeighbours; ++slot)
        ranks[slot] += labels[slot] == vote ? kVote : 0;
    }
    // Tries the labels from the top rank down. A node that has no vote for its own casts one.
    for (Index below = kVote * (kSampledNeighbours + 1);;) {
      Index top = kVote + tie_break(own), chosen = own;
      CUGAT_UNROLL_ON_GPU
      for (int slot = 0; slot < kSampledNeighbours; ++slot) {
        const Index rank = ranks[slot] & ~(labels[slot] >> 31) & -Index{ranks[slot] < below};
        chosen = rank > top ? labels[slot] : chosen;
        top = larger(rank, top);
      }
      if (chosen == own || clusters.sizes[chosen] <= room) return chosen;
      below = top;
    }
  }
};

/// Gives each mover its choice, and counts the clusters' new sizes.
struct JoinClusters : Movers {
  CUGAT_PORTABLE void visit(Index index) const {
    const Index node = first + index, left = clusters.labels[node], joined = choices[index];
    if (joined == left) return;
    clusters.labels[node] = joined;
    add(clusters.sizes + left, -clusters.weights[node]);
    add(clusters.sizes + joined, clusters.weights[node]);
  }

 private:
  CUGAT_PORTABLE static void add(Index* size, Index weight) {
#ifdef __CUDA_ARCH__
    atomicAdd(size, weight);
#else
    __atomic_fetch_add(size, weight, __ATOMIC_RELAXED);
#endif
  }
};

/// results[i] = table[keys[i]], for every `stride`-th element of both. They may be one array.
struct LookUp {
  Index count = 0;
  const Index* table = nullptr;
  const Index* keys = nullptr;
  Index* results = nullptr;
  Index stride = 1;

  CUGAT_PORTABLE Extent extent() const { return {count}; }
  CUGAT_PORTABLE void visit(Index index) const {
    const std::int64_t at = std::int64_t{index} * stride;
    results[at] = table[keys[at]];
  }
};

}  // namespace cugat
