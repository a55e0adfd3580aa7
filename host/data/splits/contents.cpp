#include "host/data/splits/contents.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/data/splits/draws.h"
#include "host/io/limits.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

/// As many hops as the deepest default model sees.
constexpr int kRefinements = 6;

/// Of the first `columns`.
std::uint64_t hash_of_row(const Features& features, std::size_t row, std::size_t columns) {
  const std::size_t width = features.columns;
  const std::size_t begin = features.sparse() ? features.row_offsets[row] : row * width;
  const std::size_t end = features.sparse() ? features.row_offsets[row + 1] : begin + width;
  std::uint64_t hash = 0;
  for (std::size_t at = begin; at < end; ++at) {
    const float value = features.cells()[at];
    const std::size_t column = features.sparse() ? features.column_indices[at] : at - begin;
    if (value == 0 || column >= columns) continue;
    hash = split_mix(split_mix(hash, column),
                     std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value));
  }
  return hash;
}

struct Bond {
  Index from, to;
  std::uint64_t features;

  auto operator<=>(const Bond&) const = default;
};

std::vector<std::uint64_t> refined_colours(const Dataset& dataset, Index columns, bool as_listed) {
  const Coo& edges = dataset.edges;
  std::vector<Bond> bonds;
  make_room(bonds, edges.sources.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    Bond bond{edges.sources[edge], edges.targets[edge],
              hash_of_row(dataset.edge_features, edge, dataset.edge_features.columns)};
    if (!as_listed && bond.from > bond.to) std::swap(bond.from, bond.to);
    if (bond.from != bond.to) bonds.push_back(bond);
  }
  if (!as_listed) {
    std::ranges::sort(bonds);
    bonds.erase(std::unique(bonds.begin(), bonds.end()), bonds.end());
  }

  std::vector<std::uint64_t> colours(dataset.nodes()), around(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node)
    colours[node] = hash_of_row(dataset.features, node, columns);
  for (int round = 0; round < kRefinements; ++round) {
    std::ranges::fill(around, 0);
    for (const auto& [from, to, features] : bonds) {
      around[from] += split_mix(colours[to], as_listed ? ~features : features);
      around[to] += split_mix(colours[from], features);
    }
    std::ranges::transform(colours, around, colours.begin(), split_mix);
  }
  return colours;
}

}  // namespace

std::vector<std::uint64_t> hash_graphs(const Dataset& dataset, Index columns, bool as_listed) {
  const std::vector<std::uint64_t> colours = refined_colours(dataset, columns, as_listed);
  std::vector<std::uint64_t> hashes(std::ranges::max(dataset.graph_ids) + std::size_t{1});
  for (Index node = 0; node < dataset.nodes(); ++node)
    hashes[dataset.graph_ids[node]] += colours[node];
  return hashes;
}

std::vector<std::uint64_t> hash_items(const Dataset& dataset) {
  const Index columns = dataset.features.columns;
  std::vector<std::uint64_t> hashes;
  if (dataset.level == Level::graphs) {
    hashes = hash_graphs(dataset, columns, /*as_listed=*/false);
  } else if (is_constant_alone(dataset.feature_names)) {
    hashes = refined_colours(dataset, columns, /*as_listed=*/false);
  } else {
    make_room(hashes, dataset.nodes());
    for (Index node = 0; node < dataset.nodes(); ++node)
      hashes.push_back(hash_of_row(dataset.features, node, columns));
  }
  const Features targets{.columns = dataset.outputs(), .values = dataset.targets};
  for (Index item = 0; item < dataset.items(); ++item) {
    if (dataset.task != Task::classes) {
      hashes[item] = split_mix(hashes[item], hash_of_row(targets, item, targets.columns));
    } else if (dataset.labels[item] >= 0) {
      hashes[item] = draw_of(dataset.class_names[dataset.labels[item]], hashes[item]);
    }
  }
  return hashes;
}

}  // namespace cugat
