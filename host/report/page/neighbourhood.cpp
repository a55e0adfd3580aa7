#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <ranges>
#include "host/model/lists.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxNeighbours = 16;
constexpr std::size_t kMaxChords = 40;
constexpr double kHeight = 330, kRadiusX = 112, kRadiusY = 122;

constexpr Point kCentre{kPictureWidth / 2, kHeight / 2};

/// What is the same in every layer's drawing.
struct Drawing {
  Index node = 0;
  std::optional<Index> loop;  ///< The edge from the node to itself.
  std::vector<Index> edges;   ///< Into the node, from the neighbours that are drawn.
  std::vector<Point> places;
  std::vector<std::string> labels;
  Html chords;
  NodePainter painter;
};

/// A node with enough edges to be worth a look and few enough to draw, from the test set if it can.
Index choose_node(const Report& report) {
  constexpr Index kBestLength = 13;
  const auto rank = [&](Index node) {
    const Index length = row_length(report.prediction.graph, node);
    return std::tuple(length <= 1,
                      !report.dataset.split.empty() && report.dataset.split[node] != Split::test,
                      std::abs(length - kBestLength));
  };
  return std::ranges::min(std::views::iota(0, report.dataset.nodes()), {}, rank);
}

/// Chooses and places the neighbours. Of a hub's, it keeps those that weigh most over all layers.
void choose_edges(const Report& report, Drawing& drawing) {
  const Csr& graph = report.prediction.graph;
  std::vector<std::pair<double, Index>> weighed;
  for (const Index edge : edges_of(graph, drawing.node)) {
    if (graph.sources[edge] == drawing.node) {
      drawing.loop = edge;
      continue;
    }
    double sum = 0;
    for (std::size_t layer = 0; layer < report.heads.size(); ++layer) {
      sum += report.mean_weight(layer, edge);
    }
    weighed.emplace_back(-sum, edge);
  }
  std::ranges::sort(weighed);
  weighed.resize(std::min(weighed.size(), kMaxNeighbours));
  for (const auto& [weight, edge] : weighed) {
    // The first sits beside the top, so that no two labels meet there.
    const double angle = 2 * std::numbers::pi * (static_cast<double>(drawing.edges.size()) + 0.5) /
                         static_cast<double>(std::max<std::size_t>(weighed.size(), 2));
    drawing.edges.push_back(edge);
    drawing.labels.push_back(report.name_of_node(graph.sources[edge]));
    drawing.places.push_back(
        {kCentre.x + kRadiusX * std::sin(angle), kCentre.y - kRadiusY * std::cos(angle)});
  }
  drawing.labels = shorten(drawing.labels, 10);
}

/// The edges among the neighbours, unless they would hide the rest.
Html draw_chords(const Csr& graph, const Drawing& drawing) {
  Html chords;
  std::size_t count = 0;
  const auto joins = [&](std::size_t from, std::size_t to) {
    return std::ranges::any_of(edges_of(graph, graph.sources[drawing.edges[to]]), [&](Index edge) {
      return graph.sources[edge] == graph.sources[drawing.edges[from]];
    });
  };
  for (std::size_t one = 0; one < drawing.edges.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      if (!joins(one, other) && !joins(other, one)) continue;
      if (++count > kMaxChords) return {};
      chords +=
          html(R"(<path class="chord" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", drawing.places[one].x,
               drawing.places[one].y, drawing.places[other].x, drawing.places[other].y);
    }
  }
  return chords;
}

/// Colours the nodes by their predicted class, where the task has classes.
void draw_nodes(const Report& report, Drawing& drawing) {
  const Prediction& prediction = report.prediction;
  const std::vector<std::string> brief = shorten(prediction.class_names, 22);
  const auto draw = [&](Index node, Point centre, double radius) {
    const std::string id = report.name_of_node(node);
    if (prediction.labels.empty()) return drawing.painter.draw(centre, radius, "", "", id);
    const Index predicted = predicted_class(prediction, node);
    drawing.painter.draw(centre, radius, text(predicted), "predicted " + brief[predicted],
                         id + ": predicted " + prediction.class_names[predicted]);
  };
  draw(drawing.node, kCentre, 15);
  for (std::size_t i = 0; i < drawing.edges.size(); ++i) {
    draw(prediction.graph.sources[drawing.edges[i]], drawing.places[i], 9);
  }
}

Html draw_layer(const Report& report, const Drawing& drawing, std::size_t layer) {
  constexpr double kThickest = 8;
  const Csr& graph = report.prediction.graph;
  double heaviest = 1e-30, drawn = 0;
  for (const Index edge : drawing.edges) {
    heaviest = std::max(heaviest, report.mean_weight(layer, edge));
    drawn += report.mean_weight(layer, edge);
  }

  Html picture = drawing.chords;
  for (std::size_t i = 0; i < drawing.edges.size(); ++i) {
    const Index edge = drawing.edges[i];
    const auto [x, y] = drawing.places[i];
    const double weight = report.mean_weight(layer, edge);
    const std::string id = report.name_of_node(graph.sources[edge]);
    const double across = (x - kCentre.x) / kRadiusX, down = (y - kCentre.y) / kRadiusY;
    const char* anchor = across > 0.01 ? "start" : across < -0.01 ? "end" : "middle";
    picture += html(R"(<g class="edge"><title>{} by head: {}</title>)"
                    R"(<path stroke-width="{:.2f}" opacity="{:.2f}" d="M{:.1f} {:.1f}L{} {}"/>)"
                    R"(<text class="{}" x="{:.1f}" y="{:.1f}"><tspan class="ink">{}</tspan> )"
                    R"(<tspan direction="ltr" unicode-bidi="embed">· {:.2g}</tspan></text></g>)",
                    id, fmt::format("{:.3g}", fmt::join(report.head_weights(layer, edge), " ")),
                    std::max(0.5, kThickest * weight / heaviest), 0.25 + 0.5 * weight / heaviest, x,
                    y, kCentre.x, kCentre.y, anchor, x + 15 * across, y + 21 * down,
                    drawing.labels[i], weight);
  }
  picture += drawing.painter.circles;

  const Index neighbours = row_length(graph, drawing.node) - (drawing.loop ? 1 : 0);
  const Index heads = report.heads[layer];
  std::string caption = text("Widths show attention",
                             heads > 1 ? text(", averaged over ", heads, " heads") : "", '.');
  if (drawing.loop)
    caption += fmt::format(" The self loop has {:.2g}.", report.mean_weight(layer, *drawing.loop));
  if (std::ssize(drawing.edges) < neighbours) {
    caption += fmt::format(" These {} heaviest of {} neighbours have {:.2g} together.",
                           drawing.edges.size(), neighbours, drawn);
  }
  const std::string id = report.dataset.id(drawing.node), name = report.name_of_node(drawing.node);
  const std::string title =
      text("Neighbourhood of ", shorten(id, 30),
           name != id ? text(" (", shorten(name, 30), ')') : "", ", layer ", layer);
  return picture_card(title, caption, kHeight, picture, drawing.painter.legend);
}

}  // namespace

Html neighbourhood(const Report& report) {
  Drawing drawing{.node = report.plan.focus ? *report.plan.focus : choose_node(report)};
  choose_edges(report, drawing);
  drawing.chords = draw_chords(report.prediction.graph, drawing);
  draw_nodes(report, drawing);
  Html cards;
  for (std::size_t layer = 0; layer < report.heads.size(); ++layer) {
    cards += draw_layer(report, drawing, layer);
  }
  return cards;
}

}  // namespace cugat
