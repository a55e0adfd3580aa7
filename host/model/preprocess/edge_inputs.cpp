#include "host/model/preprocess/edge_inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "host/model/preprocess/matching.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/dropout.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The edges, with one copy only of an edge that is listed both ways with the same features.
std::vector<Index> without_mirrors(const Dataset& dataset, std::span<const Index> edges) {
  struct Listing {
    std::uint64_t edge_hash;  ///< Of its two nodes and its features.
    bool upward;
    Index edge;

    auto operator<=>(const Listing&) const = default;
  };
  std::vector<Listing> listings;
  make_room(listings, edges.size());
  for (const Index edge : edges) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    std::uint64_t hash =
        split_mix(split_mix(std::min(source, target), 0), std::max(source, target));
    for_each_value(dataset.edge_features, edge, [&](Index column, float value) {
      hash = split_mix(split_mix(hash, column),
                       std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value));
    });
    listings.push_back({hash, source < target, edge});
  }
  std::ranges::sort(listings);
  std::vector<Index> kept;
  for (auto first = listings.begin(), end = first; first != listings.end(); first = end) {
    end = std::find_if(first, listings.end(),
                       [&](const Listing& each) { return each.edge_hash != first->edge_hash; });
    const auto upward = std::count_if(first, end, [](const Listing& each) { return each.upward; });
    const bool is_loop = dataset.edges.sources[first->edge] == dataset.edges.targets[first->edge];
    kept.insert(kept.end(), is_loop ? 1 : std::max(upward, end - first - upward), first->edge);
  }
  return kept;
}

}  // namespace

std::vector<Index> edges_into(const Coo& edges, std::span<const Index> nodes) {
  std::vector<bool> chosen(edges.nodes);
  for (const Index node : nodes) chosen[node] = true;
  std::vector<Index> found = in_order(static_cast<Index>(edges.targets.size()));
  std::erase_if(found, [&](Index edge) { return !chosen[edges.targets[edge]]; });
  return found;
}

bool has_repeats(const Coo& edges, std::span<const Index> chosen) {
  std::vector<Index> starts, sources;
  group_by_key(edges.nodes, starts, sources, [&](const auto& put) {
    for (const Index edge : chosen) put(edges.targets[edge], edges.sources[edge]);
  });
  std::vector<Index> last_target(edges.nodes, -1);
  for (Index target = 0; target < edges.nodes; ++target) {
    for (Index at = starts[target]; at < starts[target + 1]; ++at) {
      if (sources[at] != target && std::exchange(last_target[sources[at]], target) == target)
        return true;
    }
  }
  return false;
}

EdgeInputs::EdgeInputs(const Dataset& dataset, std::span<const Index> measured_nodes, Model& model)
    : repeats_(model.edges.repeats),
      directions_(model.edges.directions),
      symmetric_(!model.preprocessing.directed),
      counts_targets_(directions_ && model.preprocessing.degree) {
  if (!model.edges.feature_names.empty()) scale(dataset, measured_nodes, model.edges);
  if (pair_width() > 0) index_ends(dataset.edges, attends_both_ways(model));
  summary_.resize(edge_summary_count(model));
}

void EdgeInputs::scale(const Dataset& dataset, std::span<const Index> measured_nodes,
                       EdgeReading& reading) {
  const Matching matching = match_names(dataset.edge_feature_names, reading.feature_names, lower);
  if (!matching.unknown.empty()) {
    fail("the data has edge features that the model does not take: ", quote_list(matching.unknown));
  }
  const RawFeatures features{dataset.edge_features, dataset.edge_feature_offsets,
                             matching.positions};
  if (reading.scaling.mean.empty()) {
    const std::vector<Index> edges = edges_into(dataset.edges, measured_nodes);
    measure_scaling(features, symmetric_ ? without_mirrors(dataset, edges) : edges,
                    reading.scaling);
  }
  width_ = scaled_count(reading.scaling, static_cast<Index>(reading.feature_names.size()));

  const std::size_t edges = dataset.edges.sources.size();
  require_memory("holding the edge features", static_cast<double>(edges * width_) * sizeof(float),
                 free_host_bytes());
  scaled_.resize(edges * width_);
  Scaler scaler(features, reading.scaling);
  const auto first_flag = static_cast<Index>(width_ - reading.scaling.missing_flags.size());
  Scaler::Entries entries;
  for (std::size_t edge = 0; edge < edges; ++edge) {
    scaler.scale(static_cast<Index>(edge), entries);
    scaler.flag_gaps(static_cast<Index>(edge), first_flag, entries);
    for (const auto& [input, value] : entries) scaled_[edge * width_ + input] = value;
  }
}

void EdgeInputs::index_ends(const Coo& edges, bool both_ways) {
  group_by_key(edges.nodes, end_offsets_, ends_, [&](const auto& put) {
    for (auto edge = static_cast<Index>(edges.sources.size()); edge-- > 0;) {
      const auto number = static_cast<std::uint32_t>(edge);
      if (both_ways) put(edges.sources[edge], End{edges.targets[edge], number, true});
      put(edges.targets[edge], End{edges.sources[edge], number, false});
    }
  });
  for (Index node = 0; node < edges.nodes; ++node) {
    std::ranges::stable_sort(ends_.begin() + end_offsets_[node],
                             ends_.begin() + end_offsets_[node + 1], {}, &End::other);
  }
}

std::span<const EdgeInputs::End> EdgeInputs::ends_at(Index node) const {
  return {ends_.begin() + end_offsets_[node], ends_.begin() + end_offsets_[node + 1]};
}

void EdgeInputs::merge(std::span<const End> ends, std::span<float> inputs) const {
  for (std::size_t side = 0; side < sides(); ++side) {
    const auto on_side = [&](const End& each) {
      return symmetric_ || each.outgoing == (side == 1);
    };
    const auto count = static_cast<double>(std::ranges::count_if(ends, on_side));
    if (directions_) inputs[2 * side_width() + side] = count > 0 ? 1 : 0;
    if (repeats_) {
      // To list an undirected edge once each way is not to repeat it.
      const auto outgoing = static_cast<double>(
          std::ranges::count_if(ends, [](const End& each) { return each.outgoing; }));
      const double repeats = symmetric_ ? std::max(outgoing, count - outgoing) : count;
      inputs[side * side_width() + width_] = static_cast<float>(std::log(std::max(repeats, 1.0)));
    }
    for (std::size_t input = 0; input < width_; ++input) {
      double sum = 0;
      for (const End& each : ends) sum += on_side(each) ? scaled_[each.edge * width_ + input] : 0;
      inputs[side * side_width() + input] = static_cast<float>(sum / std::max(count, 1.0));
    }
  }
}

std::vector<float> EdgeInputs::along(const Csr& graph, std::span<const Index> nodes) const {
  const std::size_t count = pair_width();
  require_memory("holding the edge features",
                 static_cast<double>(graph.sources.size() * count) * sizeof(float),
                 free_host_bytes());
  std::vector<float> inputs(graph.sources.size() * count);
  for (Index target = 0; target < graph.nodes(); ++target) {
    const std::span<const End> ends = ends_at(nodes[target]);
    for (const Index at : edges_of(graph, target)) {
      merge(std::ranges::equal_range(ends, nodes[graph.sources[at]], {}, &End::other),
            std::span(inputs).subspan(at * count, count));
    }
  }
  return inputs;
}

std::span<const float> EdgeInputs::summary_of(Index node) {
  if (summary_.empty()) return {};
  std::vector<float> pair(pair_width());
  std::vector<double> sums(pair.size());
  double neighbours = 0;
  for (std::span<const End> rest = ends_at(node); !rest.empty();) {
    const std::span<const End> same =
        std::ranges::equal_range(rest, rest[0].other, {}, &End::other);
    rest = rest.subspan(same.size());
    if (same[0].other == node) continue;
    merge(same, pair);
    std::ranges::transform(sums, pair, sums.begin(), std::plus());
    ++neighbours;
  }
  for (std::size_t at = 0; at < sides() * side_width(); ++at) {
    const double count = directions_ ? sums[2 * side_width() + at / side_width()] : neighbours;
    summary_[at] = static_cast<float>(sums[at] / std::max(count, 1.0));
  }
  if (counts_targets_) summary_.back() = static_cast<float>(std::log1p(sums.back()));
  return summary_;
}

}  // namespace cugat
