// One attention layer's inputs, and what it should compute from them.
#pragma once

#include <span>
#include <vector>

#include "bench/native/rig.h"

namespace cugat::bench {

inline std::span<const Index> sources_of(const Csr& graph, Index target) {
  return {graph.sources.data() + graph.row_offsets[target],
          graph.sources.data() + graph.row_offsets[target + 1]};
}

/// A graph on the host and on the device.
struct Graph {
  Graph(const Rig& rig, Csr graph);

  Index nodes() const { return host.nodes(); }
  Index edges() const { return host.row_offsets.back(); }

  Csr host;
  std::vector<std::int64_t> reach;  ///< For each source, the edges into all of its targets.
  std::shared_ptr<const Topology> topology;
  GraphPlan plan;
  double plan_seconds = 0;     ///< Backend::plan from CSR: checks, transpose and work lists.
  std::size_t plan_bytes = 0;  ///< The most that it held at once.
};

/// A [nodes, heads, width] array whose rows repeat with a prime period, so that the host needs no
/// copy of a large one. Its values are exact in every precision.
class Pattern {
 public:
  Pattern(Index nodes, const Shape& shape, std::uint64_t seed);

  const float* at(Index node, Index head) const {
    return &rows_[(static_cast<std::size_t>(node % period_) * shape_.heads + head) * shape_.width];
  }
  /// As [heads, nodes, width] if `head_major`.
  Buffer<std::byte> upload(Engine& backend, bool head_major) const;

 private:
  Index nodes_;
  Index period_;
  Shape shape_;
  std::vector<float> rows_;
};

/// What one head of one node should get, in float64.
struct Sample {
  Index node = 0;
  Index head = 0;
  std::vector<double> features;  ///< A target's output, or a source's gradient.
  double grad_score = 0;
};

struct Workload {
  Workload(const Rig& on, const Graph& over, const Shape& of);

  const Rig& rig;
  const Graph& graph;
  Shape shape;
  std::vector<float> source_scores;  ///< [nodes, heads]
  std::vector<float> target_scores;  ///< [nodes, heads]
  Pattern values;
  Pattern grad_output;
  std::vector<Sample> targets;  ///< The longest row, and rows spread over the graph.
  std::vector<Sample> sources;  ///< The same for the transpose, as far as a budget of work allows.
};

/// Fills `to` with its first `period` bytes, over and over.
void repeat(Engine& backend, std::byte* to, std::size_t period, std::size_t bytes);

}  // namespace cugat::bench
