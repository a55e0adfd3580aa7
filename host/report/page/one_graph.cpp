#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "host/io/strings.h"
#include "host/report/page/chart.h"
#include "host/report/page/placement.h"
#include "host/report/page/sections.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxNodesDrawn = 80, kMaxEdgesDrawn = 240;
constexpr double kGraphHeight = 320, kGraphMargin = 18;

/// The graph's nodes run from the first up to the second.
std::pair<Index, Index> nodes_of(const Dataset& dataset, Index graph) {
  const std::vector<Index>& ids = dataset.graph_ids;
  const auto found = std::ranges::equal_range(ids, graph);
  return {static_cast<Index>(found.begin() - ids.begin()),
          static_cast<Index>(found.end() - ids.begin())};
}

/// One of a size that is easy to read, from the test set if it can.
Index choose_graph(const Dataset& dataset) {
  constexpr Index kBestSize = 24;
  const auto rank = [&](Index graph) {
    const auto [first, end] = nodes_of(dataset, graph);
    return std::pair(dataset.split[graph] != Split::test, std::abs(end - first - kBestSize));
  };
  Index best = 0;
  for (Index graph = 1; graph < dataset.items(); ++graph) {
    if (rank(graph) < rank(best)) best = graph;
  }
  return best;
}

/// All the graph's nodes, or those nearest to the one that weighs most.
std::vector<Index> nodes_to_draw(const Prediction& prediction, Index first, Index end) {
  const std::vector<float>& weights = prediction.pooling_weights;
  std::vector<Index> starts(end - first), nodes;
  std::iota(starts.begin(), starts.end(), first);
  if (starts.size() <= kMaxNodesDrawn) return starts;
  if (!weights.empty()) {
    std::ranges::sort(starts, {}, [&](Index node) { return std::pair(-weights[node], node); });
  }
  const auto visit = [&](Index node) {
    if (nodes.size() < kMaxNodesDrawn && std::ranges::count(nodes, node) == 0)
      nodes.push_back(node);
  };
  const Csr& graph = prediction.graph;
  std::size_t next = 0;
  for (const Index start : starts) {
    for (visit(start); next < nodes.size(); ++next) {
      const Index node = nodes[next];
      for (Index edge = graph.row_offsets[node]; edge < graph.row_offsets[node + 1]; ++edge) {
        visit(graph.sources[edge]);
      }
    }
  }
  return nodes;
}

struct Bond {
  Index one, other;  ///< Positions among the drawn nodes.
  /// Its attention as a multiple of an equal share, or else a leaf's only edge would always stand
  /// out. It is the mean over its directions, the layers and the heads.
  double weight;
};

/// Heaviest first.
std::vector<Bond> bonds_among(const Report& report, const std::vector<Index>& nodes) {
  const Csr& graph = report.prediction.graph;
  std::map<std::pair<Index, Index>, std::pair<double, int>> sums;
  for (Index target = 0; target < std::ssize(nodes); ++target) {
    const Index row = nodes[target];
    for (Index edge = graph.row_offsets[row]; edge < graph.row_offsets[row + 1]; ++edge) {
      const auto source =
          static_cast<Index>(std::ranges::find(nodes, graph.sources[edge]) - nodes.begin());
      if (source == target || source == std::ssize(nodes)) continue;
      auto& [sum, count] = sums[std::minmax(source, target)];
      for (std::size_t layer = 0; layer < report.heads.size(); ++layer, ++count) {
        sum += report.mean_weight(layer, edge) * row_length(graph, row);
      }
    }
  }
  std::vector<Bond> bonds;
  bonds.reserve(sums.size());
  for (const auto& [ends, total] : sums) {
    bonds.push_back({ends.first, ends.second, total.first / std::max(total.second, 1)});
  }
  std::ranges::sort(
      bonds, {}, [](const Bond& bond) { return std::tuple(-bond.weight, bond.one, bond.other); });
  return bonds;
}

/// Such as "atom=C": the first of the node's features that is a category and is set, or "".
std::string kind_of(const Dataset& dataset, Index node) {
  const Features& features = dataset.features;
  if (dataset.feature_names.empty()) return "";
  const std::int64_t first =
      features.sparse() ? features.row_offsets[node] : std::int64_t{node} * features.columns;
  const std::int64_t end =
      features.sparse() ? features.row_offsets[node + 1] : first + features.columns;
  for (std::int64_t at = first; at < end; ++at) {
    const std::string& name =
        dataset.feature_names[features.sparse() ? features.column_indices[at] : at - first];
    if (features.cells()[at] == 1 && name.find('=') != std::string::npos) return name;
  }
  return "";
}

Html draw_bonds(const Dataset& dataset, const std::vector<Index>& nodes,
                const std::vector<Spot>& spots, const std::vector<Bond>& bonds) {
  constexpr double kThickest = 5;
  Html lines;
  for (const auto& [one, other, weight] : bonds) {
    const double share = weight / std::max(bonds.front().weight, 1e-30);
    lines += html(
        R"(<g class="edge"><title>{} and {}: {:.3g} x equal</title>)"
        R"(<path stroke-width="{:.2f}" opacity="{:.2f}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/></g>)",
        dataset.id(nodes[one]), dataset.id(nodes[other]), weight, std::max(0.5, kThickest * share),
        0.25 + 0.5 * share, spots[one].x, spots[one].y, spots[other].x, spots[other].y);
  }
  return lines;
}

Html draw_members(const Report& report, const std::vector<Index>& nodes,
                  const std::vector<Spot>& spots, Html& legend) {
  const std::vector<float>& weights = report.prediction.pooling_weights;
  const double usual = std::clamp(40 / std::sqrt(nodes.size()), 4.0, 9.0);
  float heaviest = 1e-30F;
  for (const Index node : nodes) heaviest = std::max(heaviest, weights.empty() ? 0 : weights[node]);
  std::vector<std::string> kinds;
  Html circles;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::string kind = kind_of(report.dataset, nodes[i]);
    const std::size_t colour = std::ranges::find(kinds, kind) - kinds.begin();
    if (colour == kinds.size() && colour < kColours.size()) {
      kinds.push_back(kind);
      if (!kind.empty()) {
        legend += legend_entry(kColours[colour],
                               colour + 1 < kColours.size() ? shorten(kind, 22) : "others");
      }
    }
    std::string title = report.dataset.id(nodes[i]) + (kind.empty() ? "" : ", " + kind);
    double radius = usual;
    if (!weights.empty()) {
      title += fmt::format(": {:.3g}", weights[nodes[i]]);
      radius = std::max(4.5, 1.9 * usual * std::sqrt(weights[nodes[i]] / heaviest));
    }
    circles += node_circle(spots[i].x, spots[i].y, radius, colour, title);
  }
  return circles;
}

std::string verdict(const Report& report, Index graph) {
  const Prediction& prediction = report.prediction;
  if (report.model.task != Task::classes) return "";
  const auto name = [&](Index label) { return quote(prediction.class_names[label]); };
  const Index label = prediction.labels[graph];
  return text("Predicted ", name(predicted_class(prediction, graph)),
              label < 0 ? "" : ", labelled " + name(label), ". ");
}

}  // namespace

Html one_graph(const Report& report) {
  const Dataset& dataset = report.dataset;
  const Index graph = report.plan.focus ? *report.plan.focus : choose_graph(dataset);
  const auto [first, end] = nodes_of(dataset, graph);
  const std::vector<Index> nodes = nodes_to_draw(report.prediction, first, end);
  std::vector<Bond> bonds = bonds_among(report, nodes);

  std::string caption = verdict(report, graph) +
                        "Widths show attention beside equal weights, averaged over all heads.";
  if (!report.prediction.pooling_weights.empty()) caption += " Areas show the pooling weights.";
  if (std::ssize(nodes) < end - first) {
    caption += text(' ', nodes.size(), " of ", end - first, " nodes are drawn.");
  }
  if (bonds.size() > kMaxEdgesDrawn) {
    caption += text(" The ", kMaxEdgesDrawn, " heaviest of ", bonds.size(), " edges are drawn.");
    bonds.resize(kMaxEdgesDrawn);
  }

  Coo drawn{static_cast<Index>(nodes.size())};
  for (const Bond& bond : bonds) {
    drawn.sources.push_back(bond.one);
    drawn.targets.push_back(bond.other);
  }
  std::vector<Spot> spots =
      place_nodes(drawn, kPictureWidth - 2 * kGraphMargin, kGraphHeight - 2 * kGraphMargin);
  for (Spot& spot : spots) spot = {spot.x + kGraphMargin, spot.y + kGraphMargin};
  Html picture = draw_bonds(dataset, nodes, spots, bonds), legend;
  picture += draw_members(report, nodes, spots, legend);
  const std::string title = "Graph " + shorten(dataset.item_id(graph), 30);
  return card(title, caption,
              html("{}{}", svg(kPictureWidth, kGraphHeight, title, picture), legend));
}

}  // namespace cugat
