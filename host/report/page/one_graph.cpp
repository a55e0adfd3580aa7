#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <ranges>
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/preprocess/scaling.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxNodesDrawn = 80, kMaxEdgesDrawn = 240;
constexpr double kGraphHeight = 320, kGraphMargin = 18;

/// A graph's nodes, as [first, end).
std::pair<Index, Index> nodes_of(const Dataset& dataset, Index graph) {
  const std::vector<Index>& ids = dataset.graph_ids;
  const auto found = std::ranges::equal_range(ids, graph);
  return {static_cast<Index>(found.begin() - ids.begin()),
          static_cast<Index>(found.end() - ids.begin())};
}

/// A graph of a size that is easy to read, from the test set if it can.
Index choose_graph(const Dataset& dataset) {
  constexpr Index kBestSize = 24;
  const auto rank = [&](Index graph) {
    const auto [first, end] = nodes_of(dataset, graph);
    return std::pair(dataset.split[graph] != Split::test, std::abs(end - first - kBestSize));
  };
  return std::ranges::min(std::views::iota(0, dataset.items()), {}, rank);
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
      for (const Index edge : edges_of(graph, nodes[next])) visit(graph.sources[edge]);
    }
  }
  return nodes;
}

struct DrawnEdge {
  Index one, other;  ///< Positions among the drawn nodes.
  /// The mean attention over directions, layers and heads. It is a multiple of an equal share, so
  /// that a leaf's only edge does not always stand out.
  double weight;
};

/// The edges among the drawn nodes, heaviest first.
std::vector<DrawnEdge> edges_among(const Report& report, const std::vector<Index>& nodes) {
  const Csr& graph = report.prediction.graph;
  std::map<std::pair<Index, Index>, std::pair<double, int>> sums;
  for (Index target = 0; target < std::ssize(nodes); ++target) {
    const Index row = nodes[target];
    for (const Index edge : edges_of(graph, row)) {
      const auto source =
          static_cast<Index>(std::ranges::find(nodes, graph.sources[edge]) - nodes.begin());
      if (source == target || source == std::ssize(nodes)) continue;
      auto& [sum, count] = sums[std::minmax(source, target)];
      for (std::size_t layer = 0; layer < report.heads.size(); ++layer, ++count) {
        sum += report.mean_weight(layer, edge) * row_length(graph, row);
      }
    }
  }
  std::vector<DrawnEdge> edges;
  edges.reserve(sums.size());
  for (const auto& [ends, total] : sums) {
    edges.push_back({ends.first, ends.second, total.first / std::max(total.second, 1)});
  }
  std::ranges::sort(edges, {}, [](const DrawnEdge& line) {
    return std::tuple(-line.weight, line.one, line.other);
  });
  return edges;
}

/// Such as "atom=C": the first of the node's features that is a category and is set, or "".
std::string kind_of(const Dataset& dataset, Index node) {
  std::string kind;
  if (dataset.feature_names.empty()) return kind;
  for_each_value(dataset.features, node, [&](Index column, float value) {
    const std::string& name = dataset.feature_names[column];
    if (kind.empty() && value == 1 && name.find('=') != std::string::npos) kind = name;
  });
  return kind;
}

Html draw_edges(const Dataset& dataset, const std::vector<Index>& nodes,
                const std::vector<Point>& points, const std::vector<DrawnEdge>& edges) {
  constexpr double kThickest = 5;
  Html lines;
  for (const auto& [one, other, weight] : edges) {
    const double share = weight / std::max(edges.front().weight, 1e-30);
    lines += html(
        R"(<g class="edge"><title>{} and {}: {:.3g} x equal</title>)"
        R"(<path stroke-width="{:.2f}" opacity="{:.2f}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/></g>)",
        dataset.id(nodes[one]), dataset.id(nodes[other]), weight, std::max(0.5, kThickest * share),
        0.25 + 0.5 * share, points[one].x, points[one].y, points[other].x, points[other].y);
  }
  return lines;
}

NodePainter draw_members(const Report& report, const std::vector<Index>& nodes,
                         const std::vector<Point>& points) {
  const std::vector<float>& weights = report.prediction.pooling_weights;
  const double usual = std::clamp(40 / std::sqrt(nodes.size()), 4.0, 9.0);
  float heaviest = 1e-30F;
  for (const Index node : nodes) heaviest = std::max(heaviest, weights.empty() ? 0 : weights[node]);
  NodePainter painter;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::string kind = kind_of(report.dataset, nodes[i]);
    std::string title = report.dataset.id(nodes[i]) + (kind.empty() ? "" : ", " + kind);
    double radius = usual;
    if (!weights.empty()) {
      title += fmt::format(": {:.3g}", weights[nodes[i]]);
      radius = std::max(4.5, 1.9 * usual * std::sqrt(weights[nodes[i]] / heaviest));
    }
    painter.draw(points[i], radius, kind, shorten(kind, 22), title);
  }
  return painter;
}

std::string describe_prediction(const Report& report, Index graph) {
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
  std::vector<DrawnEdge> edges = edges_among(report, nodes);

  std::string caption = describe_prediction(report, graph) +
                        "Widths show attention beside equal weights, averaged over all heads.";
  if (!report.prediction.pooling_weights.empty()) caption += " Areas show the pooling weights.";
  if (std::ssize(nodes) < end - first) {
    caption += text(' ', nodes.size(), " of ", end - first, " nodes are drawn.");
  }
  if (edges.size() > kMaxEdgesDrawn) {
    caption += text(" The ", kMaxEdgesDrawn, " heaviest of ", edges.size(), " edges are drawn.");
    edges.resize(kMaxEdgesDrawn);
  }

  Coo drawn{static_cast<Index>(nodes.size())};
  for (const DrawnEdge& line : edges) add_edge(drawn, line.one, line.other);
  std::vector<Point> points =
      place_nodes(drawn, kPictureWidth - 2 * kGraphMargin, kGraphHeight - 2 * kGraphMargin);
  for (Point& point : points) point = {point.x + kGraphMargin, point.y + kGraphMargin};
  const NodePainter painter = draw_members(report, nodes, points);
  const Html picture = draw_edges(dataset, nodes, points, edges) += painter.circles;
  return picture_card("Graph " + shorten(dataset.item_id(graph), 30), caption, kGraphHeight,
                      picture, painter.legend);
}

}  // namespace cugat
