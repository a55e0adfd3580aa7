// Hashing nodes and graphs by what they hold, and knowing them again by those hashes.
#include <bit>
#include <unordered_map>

#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/splits/splits.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

/// The refinement reaches as many hops as the deepest default model sees.
constexpr int kRefinements = 6;
constexpr std::size_t kFingerprints = 32;

/// Hashes the first `columns` of a row.
std::uint64_t hash_of_row(const Features& features, std::size_t row, Index columns) {
  std::uint64_t hash = 0;
  for_each_in_row(features, row, [&](Index column, float value) {
    if (value == 0 || column >= columns) return;
    hash = split_mix(split_mix(hash, column),
                     std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value));
  });
  return hash;
}

struct HashedEdge {
  Index from, to;
  std::uint64_t features;

  auto operator<=>(const HashedEdge&) const = default;
};

Hashes refined_colours(const Dataset& dataset, Index columns, bool as_listed) {
  const Coo& edges = dataset.edges;
  std::vector<HashedEdge> hashed;
  make_room(hashed, edges.sources.size());
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    HashedEdge each{edges.sources[edge], edges.targets[edge],
                    hash_of_row(dataset.edge_features, edge, dataset.edge_features.columns)};
    if (!as_listed && each.from > each.to) std::swap(each.from, each.to);
    if (each.from != each.to) hashed.push_back(each);
  }
  if (!as_listed) {
    std::ranges::sort(hashed);
    hashed.erase(std::unique(hashed.begin(), hashed.end()), hashed.end());
  }

  Hashes colours(dataset.nodes()), around(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node)
    colours[node] = hash_of_row(dataset.features, node, columns);
  for (int round = 0; round < kRefinements; ++round) {
    std::ranges::fill(around, 0);
    for (const auto& [from, to, features] : hashed) {
      around[from] += split_mix(colours[to], as_listed ? ~features : features);
      around[to] += split_mix(colours[from], features);
    }
    std::ranges::transform(colours, around, colours.begin(),
                           [](std::uint64_t a, std::uint64_t b) { return split_mix(a, b); });
  }
  return colours;
}

Hashes with_labels(Hashes hashes, const Dataset& dataset) {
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

}  // namespace

Hashes hash_graphs(const Dataset& dataset, Index columns, bool as_listed) {
  const Hashes colours = refined_colours(dataset, columns, as_listed);
  Hashes hashes(std::ranges::max(dataset.graph_ids) + std::size_t{1});
  for (Index node = 0; node < dataset.nodes(); ++node)
    hashes[dataset.graph_ids[node]] += colours[node];
  return hashes;
}

Hashes hash_whole_graphs(const Dataset& dataset) {
  return with_labels(hash_graphs(dataset, dataset.features.columns, /*as_listed=*/false), dataset);
}

Hashes hash_nodes(const Dataset& dataset) {
  const Index columns = dataset.features.columns;
  if (is_constant_alone(dataset.feature_names))
    return with_labels(refined_colours(dataset, columns, /*as_listed=*/false), dataset);
  Hashes hashes;
  make_room(hashes, dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node)
    hashes.push_back(hash_of_row(dataset.features, node, columns));
  return with_labels(std::move(hashes), dataset);
}

Fingerprints take_fingerprints(const Dataset& dataset, const Hashes& hashes) {
  std::vector<std::pair<std::uint64_t, Index>> ranked;
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item)) append(ranked, {hashes[item], item});
  }
  std::ranges::sort(ranked);
  Fingerprints fingerprints;
  for (std::size_t at = 0; at < ranked.size() && fingerprints.size() < kFingerprints; ++at) {
    const auto [hash, item] = ranked[at];
    if ((at == 0 || ranked[at - 1].first != hash) &&
        (at + 1 == ranked.size() || ranked[at + 1].first != hash))
      fingerprints[composed(dataset.item_id(item))] = hash;
  }
  return fingerprints;
}

bool were_renamed(const Fingerprints& fingerprints, const Dataset& dataset, const Hashes& hashes) {
  enum class Found { no, elsewhere, in_place };
  std::unordered_map<std::uint64_t, std::pair<std::string_view, Found>> sought;
  for (const auto& [id, hash] : fingerprints) sought[hash] = {id, Found::no};
  for (Index item = 0; item < dataset.items(); ++item) {
    const auto match = sought.find(hashes[item]);
    if (match == sought.end()) continue;
    auto& [id, found] = match->second;
    found =
        std::max(found, composed(dataset.item_id(item)) == id ? Found::in_place : Found::elsewhere);
  }
  const auto count = [&](Found where) {
    return std::ranges::count_if(sought,
                                 [&](const auto& each) { return each.second.second == where; });
  };
  return count(Found::elsewhere) > count(Found::in_place);
}

}  // namespace cugat
