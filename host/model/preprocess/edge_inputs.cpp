#include "host/model/preprocess/edge_inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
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

/// An undirected edge that is listed both ways, with the same features, counts once.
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
  // Count up to each target's end, then fill backwards, which leaves its start.
  std::vector<Index> starts(static_cast<std::size_t>(edges.nodes) + 1), sources(chosen.size());
  for (const Index edge : chosen) ++starts[edges.targets[edge]];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Index edge : chosen) sources[--starts[edges.targets[edge]]] = edges.sources[edge];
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
  if (pair_width() > 0) link(dataset.edges, attends_both_ways(model));
  summary_.resize(edge_summary_count(model));
}

void EdgeInputs::scale(const Dataset& dataset, std::span<const Index> measured_nodes,
                       EdgeReading& reading) {
  const Matching matching = match_names(dataset.edge_feature_names, reading.feature_names, lower);
  if (!matching.unknown.empty()) {
    fail("the data has edge features that the model does not take: ", quote_list(matching.unknown));
  }
  const Measured features{dataset.edge_features, dataset.edge_feature_offsets, matching.positions};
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

void EdgeInputs::link(const Coo& edges, bool both_ways) {
  const auto for_each_link = [&](const auto& visit) {
    for (auto edge = static_cast<Index>(edges.sources.size()); edge-- > 0;) {
      const auto number = static_cast<std::uint32_t>(edge);
      if (both_ways) visit(edges.sources[edge], Link{edges.targets[edge], number, true});
      visit(edges.targets[edge], Link{edges.sources[edge], number, false});
    }
  };
  // Count up to each node's end, then fill backwards, which leaves its start.
  link_offsets_.resize(static_cast<std::size_t>(edges.nodes) + 1);
  for_each_link([&](Index node, const Link&) { ++link_offsets_[node]; });
  std::partial_sum(link_offsets_.begin(), link_offsets_.end(), link_offsets_.begin());
  make_room(links_, link_offsets_.back());
  links_.resize(link_offsets_.back());
  for_each_link([&](Index node, const Link& next) { links_[--link_offsets_[node]] = next; });
  for (Index node = 0; node < edges.nodes; ++node) {
    std::ranges::stable_sort(links_.begin() + link_offsets_[node],
                             links_.begin() + link_offsets_[node + 1], {}, &Link::other);
  }
}

std::span<const EdgeInputs::Link> EdgeInputs::links_of(Index node) const {
  return {links_.begin() + link_offsets_[node], links_.begin() + link_offsets_[node + 1]};
}

void EdgeInputs::merge(std::span<const Link> links, std::span<float> inputs) const {
  for (std::size_t side = 0; side < sides(); ++side) {
    const auto on_side = [&](const Link& each) {
      return symmetric_ || each.outgoing == (side == 1);
    };
    const auto count = static_cast<double>(std::ranges::count_if(links, on_side));
    if (directions_) inputs[2 * side_width() + side] = count > 0 ? 1 : 0;
    if (repeats_) {
      // To list an undirected edge once each way is not to repeat it.
      const auto outgoing = static_cast<double>(
          std::ranges::count_if(links, [](const Link& each) { return each.outgoing; }));
      const double repeats = symmetric_ ? std::max(outgoing, count - outgoing) : count;
      inputs[side * side_width() + width_] = static_cast<float>(std::log(std::max(repeats, 1.0)));
    }
    for (std::size_t input = 0; input < width_; ++input) {
      double sum = 0;
      for (const Link& each : links) sum += on_side(each) ? scaled_[each.edge * width_ + input] : 0;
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
    const std::span<const Link> links = links_of(nodes[target]);
    for (Index at = graph.row_offsets[target]; at < graph.row_offsets[target + 1]; ++at) {
      merge(std::ranges::equal_range(links, nodes[graph.sources[at]], {}, &Link::other),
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
  for (std::span<const Link> rest = links_of(node); !rest.empty();) {
    const std::span<const Link> same =
        std::ranges::equal_range(rest, rest[0].other, {}, &Link::other);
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
