#include "host/model/links.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "host/model/features.h"
#include "host/model/metrics.h"

namespace cugat {
namespace {

constexpr std::array kHitRanks{10, 20, 50, 100};
/// For each unlinked pair that is wanted.
constexpr int kMaxPairDraws = 64;

}  // namespace

Links::Links(const Dataset& dataset, bool is_directed) : directed(is_directed) {
  struct End {
    Index high;
    Ways ways;
    Split split;
  };
  const Coo& edges = dataset.edges;
  // Count up to each node's end, then fill backwards, which leaves its start.
  std::vector<Index> starts(static_cast<std::size_t>(edges.nodes) + 1);
  std::vector<End> ends(edges.sources.size());
  for (std::size_t edge = 0; edge < ends.size(); ++edge)
    ++starts[std::min(edges.sources[edge], edges.targets[edge])];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t edge = 0; edge < ends.size(); ++edge) {
    const auto [low, high] = std::minmax(edges.sources[edge], edges.targets[edge]);
    Ways way = !directed ? kBothWays : low == edges.sources[edge] ? kLowToHigh : kHighToLow;
    if (!dataset.sides.empty()) way = dataset.sides[low] == Side::source ? kLowToHigh : kHighToLow;
    ends[--starts[low]] = {high, way, dataset.edge_split[edge]};
  }

  for (Index low = 0; low < edges.nodes; ++low) {
    const std::span own(ends.begin() + starts[low], ends.begin() + starts[low + 1]);
    std::ranges::sort(own, {}, &End::high);
    for (const End& end : own) {
      if (end.high == low) continue;
      if (size() == offsets.back() || highs.back() != end.high) {
        highs.push_back(end.high);
        ways.push_back(end.ways);
        split.push_back(end.split);
      }
      ways.back() = static_cast<Ways>(ways.back() | end.ways);
      split.back() = std::max(split.back(), end.split);
    }
    offsets.push_back(size());
  }
  for (Index node = 0; node < std::ssize(dataset.sides); ++node) {
    if (dataset.sides[node] == Side::source) sources.push_back(node);
    if (dataset.sides[node] == Side::target) targets.push_back(node);
  }
}

Links Links::only(Split wanted) const {
  Links kept;
  kept.directed = directed;
  kept.sources = sources;
  kept.targets = targets;
  for (std::size_t low = 0; low + 1 < offsets.size(); ++low) {
    for (Index link = offsets[low]; link < offsets[low + 1]; ++link) {
      if (split[link] != wanted) continue;
      kept.highs.push_back(highs[link]);
      kept.ways.push_back(ways[link]);
    }
    kept.offsets.push_back(kept.size());
  }
  kept.split.assign(kept.size(), wanted);
  return kept;
}

JudgedPairs Links::judged(Split wanted) const {
  const LinkTable all = table();
  Coo pairs{all.nodes};
  const auto add = [&](Index from, Index to) {
    pairs.sources.push_back(from);
    pairs.targets.push_back(to);
  };
  for (Index low = 0; low < all.nodes; ++low) {
    for (Index link = offsets[low]; link < offsets[low + 1]; ++link) {
      if (split[link] != wanted) continue;
      if ((ways[link] & kLowToHigh) != 0) add(low, highs[link]);
      if (ways[link] == kHighToLow || (directed && ways[link] == kBothWays)) add(highs[link], low);
    }
  }

  const std::size_t links = pairs.sources.size();
  const auto pool = [&](const std::vector<Index>& side) {
    return side.empty() ? NodePool{all.nodes}
                        : NodePool{static_cast<Index>(side.size()), side.data()};
  };
  const auto seed = static_cast<std::uint64_t>(wanted);
  for (std::size_t draw = 0; draw < kMaxPairDraws * links && pairs.sources.size() < 2 * links;
       ++draw) {
    const Index source = pool(sources).draw(split_mix(seed, 2 * draw));
    const Index target = pool(targets).draw(split_mix(seed, 2 * draw + 1));
    if (source != target && all.find(source, target) < 0) add(source, target);
  }
  return {std::move(pairs), static_cast<Index>(links)};
}

Dataset with_training_links(const Dataset& dataset, const Links& links) {
  const LinkTable table = links.table();
  std::vector<Index> kept;
  for (Index edge = 0; edge < std::ssize(dataset.edges.sources); ++edge) {
    const Index link = table.find(dataset.edges.sources[edge], dataset.edges.targets[edge]);
    if (link >= 0 && links.split[link] == Split::train) kept.push_back(edge);
  }
  Dataset visible = dataset;
  visible.edges.sources = rows_of(dataset.edges.sources, 1, kept);
  visible.edges.targets = rows_of(dataset.edges.targets, 1, kept);
  visible.edge_split.assign(kept.size(), Split::train);
  visible.edge_features = select_rows(dataset.edge_features, kept, dataset.edge_features.columns);
  return visible;
}

Metrics link_metrics(std::span<const float> logits, Index links) {
  Truth truth{Task::classes, 2, std::vector<Index>(logits.size())};
  std::fill_n(truth.labels.begin(), links, 1);
  std::vector<float> both(2 * logits.size());
  for (std::size_t pair = 0; pair < logits.size(); ++pair) both[2 * pair + 1] = logits[pair];
  Metrics metrics = evaluate(both, truth);
  metrics.nodes = links;

  // A link that ties with some unlinked pairs is as likely to come at any place among them.
  std::vector<float> unlinked(logits.begin() + links, logits.end());
  std::ranges::sort(unlinked, std::greater());
  std::vector<double> harmonic(unlinked.size() + 2);
  for (std::size_t rank = 1; rank < harmonic.size(); ++rank)
    harmonic[rank] = harmonic[rank - 1] + 1.0 / static_cast<double>(rank);
  double reciprocals = 0;
  for (const float logit : logits.first(links)) {
    const auto tied = std::ranges::equal_range(unlinked, logit, std::greater());
    const std::int64_t above = tied.begin() - unlinked.begin(), places = std::ssize(tied) + 1;
    const double share = 1.0 / static_cast<double>(places * links);
    reciprocals += (harmonic[above + places] - harmonic[above]) * share;
    for (const int rank : kHitRanks) {
      if (rank > std::ssize(unlinked)) continue;
      metrics.hits[rank] +=
          static_cast<double>(std::clamp<std::int64_t>(rank - above, 0, places)) * share;
    }
  }
  metrics.mrr = reciprocals;
  return metrics;
}

Metrics rank_metrics(std::span<const float> scores, Index links) {
  Metrics metrics = link_metrics(scores, links);
  metrics.loss = metrics.metric = 0;
  metrics.macro_f1.reset();
  return metrics;
}

}  // namespace cugat
