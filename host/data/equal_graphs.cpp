#include "host/data/equal_graphs.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/io/limits.h"
#include "kernels/base/dropout.h"

namespace cugat {
namespace {

/// As many hops as the deepest default model sees.
constexpr int kRefinements = 6;

std::uint64_t hash_of_row(const Features& features, std::size_t row) {
  const std::size_t width = features.columns;
  const std::size_t begin = features.sparse() ? features.row_offsets[row] : row * width;
  const std::size_t end = features.sparse() ? features.row_offsets[row + 1] : begin + width;
  std::uint64_t hash = 0;
  for (std::size_t at = begin; at < end; ++at) {
    const float value = features.cells()[at];
    if (value == 0) continue;
    const std::size_t column = features.sparse() ? features.column_indices[at] : at - begin;
    hash = split_mix(split_mix(hash, column),
                     std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value));
  }
  return hash;
}

struct Bond {
  Index low, high;
  std::uint64_t features;

  auto operator<=>(const Bond&) const = default;
};

}  // namespace

std::vector<std::uint64_t> hash_graphs(const Dataset& dataset) {
  const Coo& edges = dataset.edges;
  std::vector<Bond> bonds;
  make_room(bonds, edges.sources.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const auto [low, high] = std::minmax(edges.sources[edge], edges.targets[edge]);
    if (low != high) bonds.push_back({low, high, hash_of_row(dataset.edge_features, edge)});
  }
  std::ranges::sort(bonds);
  bonds.erase(std::unique(bonds.begin(), bonds.end()), bonds.end());

  std::vector<std::uint64_t> colours(dataset.nodes()), around(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node)
    colours[node] = hash_of_row(dataset.features, node);
  for (int round = 0; round < kRefinements; ++round) {
    std::ranges::fill(around, 0);
    for (const auto& [low, high, features] : bonds) {
      around[low] += split_mix(colours[high], features);
      around[high] += split_mix(colours[low], features);
    }
    std::ranges::transform(colours, around, colours.begin(), split_mix);
  }
  std::vector<std::uint64_t> hashes(std::ranges::max(dataset.graph_ids) + std::size_t{1});
  for (Index node = 0; node < dataset.nodes(); ++node)
    hashes[dataset.graph_ids[node]] += colours[node];
  return hashes;
}

}  // namespace cugat
