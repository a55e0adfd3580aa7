#include "host/tasks/links/links.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

#include "host/model/lists.h"
#include "host/model/preprocess/features.h"
#include "host/tasks/metrics.h"

namespace cugat {

namespace {

constexpr std::array kHitRanks{10, 20, 50, 100};

/// Whether it repeats a training link in a held-out period, and so is of the future.
bool is_late_repeat(const Dataset& dataset, std::size_t edge) {
  return !dataset.edge_times.empty() && dataset.edge_split[edge] == Split::none;
}

}  // namespace

Links::Links(const Dataset& dataset, bool is_directed)
    : directed(is_directed), two_sided(!dataset.sides.empty()), graph_of(dataset.graph_ids) {
  struct End {
    Index high;
    Ways ways;
    Split split;
    Index edge;
  };
  const Coo& edges = dataset.edges;
  const bool timed = !dataset.edge_times.empty();
  std::vector<Index> starts;
  std::vector<End> ends;
  group_by_key(edges.nodes, starts, ends, [&](const auto& put) {
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      if (is_late_repeat(dataset, edge)) continue;
      const auto [low, high] = std::minmax(edges.sources[edge], edges.targets[edge]);
      Ways way = !directed ? kBothWays : low == edges.sources[edge] ? kLowToHigh : kHighToLow;
      if (two_sided) way = dataset.sides[low] == Side::source ? kLowToHigh : kHighToLow;
      put(low, End{high, way, dataset.edge_split[edge], static_cast<Index>(edge)});
    }
  });
  for (Index low = 0; low < edges.nodes; ++low) {
    const std::span own(ends.begin() + starts[low], ends.begin() + starts[low + 1]);
    std::ranges::sort(own, {}, &End::high);
    for (const End& end : own) {
      if (end.high == low) continue;
      if (size() == offsets.back() || highs.back() != end.high) {
        highs.push_back(end.high);
        ways.push_back(end.ways);
        split.push_back(end.split);
        if (timed) times.push_back(dataset.edge_times[end.edge]);
      }
      if (timed) times.back() = std::min(times.back(), dataset.edge_times[end.edge]);
      ways.back() = static_cast<Ways>(ways.back() | end.ways);
      split.back() = std::max(split.back(), end.split);
    }
    offsets.push_back(size());
  }
  std::vector<Index> nodes = in_order(edges.nodes);
  if (!graph_of.empty())
    std::ranges::stable_sort(nodes, {}, [&](Index node) { return graph_of[node]; });
  for (const Index node : nodes) {
    if (!two_sided || dataset.sides[node] == Side::source) sources.push_back(node);
    if (!two_sided || dataset.sides[node] == Side::target) targets.push_back(node);
  }
  target_offsets = offsets_by_graph(targets);
}

std::vector<Index> Links::offsets_by_graph(const std::vector<Index>& nodes) const {
  std::vector<Index> starts((graph_of.empty() ? 0 : std::ranges::max(graph_of)) + std::size_t{2});
  for (const Index node : nodes) ++starts[graph_id(graph_of, node) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

Links Links::only(Split wanted) const {
  Links kept;
  kept.directed = directed;
  kept.two_sided = two_sided;
  kept.graph_of = graph_of;
  std::vector<bool> stays(offsets.size(), !two_sided);
  for (std::size_t low = 0; low + 1 < offsets.size(); ++low) {
    for (Index link = offsets[low]; link < offsets[low + 1]; ++link) {
      if (split[link] != wanted) continue;
      stays[low] = stays[highs[link]] = true;
      kept.highs.push_back(highs[link]);
      kept.ways.push_back(ways[link]);
      if (!times.empty()) kept.times.push_back(times[link]);
    }
    kept.offsets.push_back(kept.size());
  }
  kept.split.assign(kept.size(), wanted);
  const auto is_kept = [&](Index node) -> bool { return stays[node]; };
  std::ranges::copy_if(sources, std::back_inserter(kept.sources), is_kept);
  std::ranges::copy_if(targets, std::back_inserter(kept.targets), is_kept);
  kept.target_offsets = offsets_by_graph(kept.targets);
  return kept;
}

std::vector<bool> Links::seen() const {
  std::vector<bool> found(offsets.size() - 1);
  for_each([&](Index low, Index high, Index link) {
    if (split[link] == Split::train) found[low] = found[high] = true;
  });
  return found;
}

Dataset with_training_links(const Dataset& dataset, const Links& links) {
  const LinkTable table = links.table();
  std::vector<Index> kept;
  for (Index edge = 0; edge < std::ssize(dataset.edges.sources); ++edge) {
    const Index link = table.find(dataset.edges.sources[edge], dataset.edges.targets[edge]);
    if (link >= 0 && links.split[link] == Split::train && !is_late_repeat(dataset, edge))
      kept.push_back(edge);
  }
  Dataset visible = dataset;
  visible.edges.sources = rows_of(dataset.edges.sources, 1, kept);
  visible.edges.targets = rows_of(dataset.edges.targets, 1, kept);
  visible.edge_split.assign(kept.size(), Split::train);
  if (!dataset.edge_times.empty()) visible.edge_times = rows_of(dataset.edge_times, 1, kept);
  visible.unlinked = {};
  visible.unlinked_split = {};
  visible.edge_features = select_rows(dataset.edge_features, kept, dataset.edge_features.columns);
  return visible;
}

Labels labels_of_pairs(std::size_t pairs, Index links) {
  Labels labels{Task::classes, 2, std::vector<Index>(pairs)};
  std::fill_n(labels.classes.begin(), links, 1);
  return labels;
}

std::vector<Index> ends_of(const Coo& pairs, std::size_t first, std::size_t count) {
  std::vector<Index> ends;
  for (std::size_t pair = first; pair < first + count; ++pair)
    ends.insert(ends.end(), {pairs.sources[pair], pairs.targets[pair]});
  return ends;
}

Metrics link_metrics(std::span<const float> logits, Index links) {
  std::vector<float> both(2 * logits.size());
  for (std::size_t pair = 0; pair < logits.size(); ++pair) both[2 * pair + 1] = logits[pair];
  Metrics metrics = evaluate(both, labels_of_pairs(logits.size(), links));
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
