#include "host/autotune/generated.h"

#include <algorithm>

#include "kernels/base/runtime/dropout.h"

namespace cugat::autotune {
namespace {

constexpr Index kClasses = 7;

/// The node of rank r comes in proportion to 1 / sqrt(r). A prime scatters the ranks over the ids.
Index skewed_node(Index nodes, std::uint64_t draw) {
  const double uniform = static_cast<double>(draw >> 11) * 0x1p-53;
  return static_cast<Index>(static_cast<std::int64_t>(uniform * uniform * nodes) * 2'147'483'647 %
                            nodes);
}

}  // namespace

Coo skewed_graph(Index nodes, Index edges) {
  const Index near = std::min(nodes / 16 + 1, 4096);
  Coo graph{.nodes = nodes};
  for (Index edge = 0; edge < edges; ++edge) {
    const Index target = skewed_node(nodes, split_mix(1, edge));
    const std::uint64_t draw = split_mix(2, edge);
    graph.targets.push_back(target);
    graph.sources.push_back(edge % 2 == 0 ? skewed_node(nodes, draw)
                                          : (target + static_cast<Index>(draw % near)) % nodes);
  }
  return graph;
}

Dataset labelled_graph(Index nodes, Index edges, Index features, Index nonzeros) {
  Dataset dataset{.name = "generated", .edges = skewed_graph(nodes, edges)};
  for (Index label = 0; label < kClasses; ++label) {
    dataset.class_names.push_back(std::to_string(label));
  }
  Features& matrix = dataset.features = {.columns = features};
  if (nonzeros == 0) {
    matrix.values = uniform_values(static_cast<std::size_t>(nodes) * features, 3);
  } else {
    matrix.values.assign(static_cast<std::size_t>(nodes) * nonzeros, 1.0F);
    matrix.row_offsets = {0};
  }
  for (Index node = 0; node < nodes; ++node) {
    const Index label = node * kClasses / nodes;
    dataset.labels.push_back(label);
    dataset.split.push_back(node % 4 == 0 ? Split::validation : Split::train);
    if (nonzeros == 0) {
      matrix.values[static_cast<std::size_t>(node) * features + label] += 2;
      continue;
    }
    // One column from each slice, so that they rise. The first is the label's.
    const Index slice = features / nonzeros;
    for (Index entry = 0; entry < nonzeros; ++entry) {
      const auto drawn = static_cast<Index>(split_mix(node, entry) % slice);
      matrix.column_indices.push_back(entry * slice + (entry == 0 ? label % slice : drawn));
    }
    matrix.row_offsets.push_back((node + 1) * nonzeros);
  }
  return dataset;
}

std::vector<float> uniform_values(std::size_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (std::size_t at = 0; at < count; ++at) {
    values[at] = static_cast<float>(static_cast<int>(split_mix(seed, at) % 128) - 64) / 64;
  }
  return values;
}

}  // namespace cugat::autotune
