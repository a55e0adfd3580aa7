// From a data set's edges to what the general model reads of them, as docs/model.md defines it.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// The numbers of the edges whose target is one of `nodes`.
std::vector<Index> edges_into(const Coo& edges, std::span<const Index> nodes);

/// Whether an edge occurs twice among `chosen`. Its reverse is no repeat, and loops do not count.
bool has_repeats(const Coo& edges, std::span<const Index> chosen);

class EdgeInputs {
 public:
  EdgeInputs() = default;
  /// Measures the model's scaling of the edges if it has none, on the edges into `measured_nodes`.
  /// Throws Error if the data has edge features that the model does not take.
  EdgeInputs(const Dataset& dataset, std::span<const Index> measured_nodes, Model& model);

  /// The inputs of each edge: [edges, edge_input_count]. `nodes` is the data's node in each row.
  std::vector<float> along(const Csr& graph, std::span<const Index> nodes) const;

  /// The node's edge_summary_count inputs. They last until the next call.
  std::span<const float> summary_of(Index node);

 private:
  /// One of the data's edges, seen from one of its ends.
  struct End {
    Index other;
    std::uint32_t edge : 31;
    bool outgoing : 1;
  };

  void scale(const Dataset& dataset, std::span<const Index> measured_nodes, EdgeReading& reading);
  void index_ends(const Coo& edges, bool both_ways);
  std::size_t sides() const { return directions_ ? 2 : 1; }
  /// The features, then with `repeats_` the logarithm of how often the edge is given.
  std::size_t side_width() const { return width_ + (repeats_ ? 1 : 0); }
  std::size_t pair_width() const { return directions_ ? 2 * side_width() + 2 : side_width(); }
  std::span<const End> ends_at(Index node) const;
  /// Merges all the edges between two nodes into the inputs of that pair.
  void merge(std::span<const End> ends, std::span<float> inputs) const;

  std::size_t width_ = 0;  ///< Of one edge's scaled features.
  bool repeats_ = false;
  bool directions_ = false;
  bool symmetric_ = false;       ///< Each edge also counts as given in reverse.
  bool counts_targets_ = false;  ///< A summary ends in log(1 + the node's targets).
  std::vector<float> scaled_;    ///< [edges, width_]
  std::vector<std::int64_t> end_offsets_;
  std::vector<End> ends_;  ///< By node, and within a node by the other end.
  std::vector<float> summary_;
};

}  // namespace cugat
