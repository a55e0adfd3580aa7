#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/report/page/chart.h"
#include "host/report/page/sections.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxNeighbours = 16;
constexpr std::size_t kMaxChords = 40;
constexpr double kHeight = 330, kRadiusX = 112, kRadiusY = 122;

struct Place {
  double x = kPictureWidth / 2, y = kHeight / 2;
};

/// What is the same in every layer's drawing.
struct Drawing {
  Index node = 0;
  std::optional<Index> loop;  ///< The edge from the node to itself.
  std::vector<Index> edges;   ///< Into the node, from the neighbours that are drawn.
  std::vector<Place> places;
  std::vector<std::string> labels;
  Html chords, circles, legend;
};

/// A node with enough edges to be worth a look and few enough to draw, from the test set if it can.
Index choose_node(const Report& report) {
  constexpr Index kBestLength = 13;
  Index best = 0;
  const auto rank = [&](Index node) {
    const Index length = row_length(report.prediction.graph, node);
    return std::tuple(length <= 1,
                      !report.dataset.split.empty() && report.dataset.split[node] != Split::test,
                      std::abs(length - kBestLength));
  };
  for (Index node = 1; node < report.dataset.nodes(); ++node) {
    if (rank(node) < rank(best)) best = node;
  }
  return best;
}

/// A hub keeps the edges that weigh most over all layers.
void choose_edges(const Report& report, Drawing& layout) {
  const Csr& graph = report.prediction.graph;
  std::vector<std::pair<double, Index>> weighed;
  for (Index edge = graph.row_offsets[layout.node]; edge < graph.row_offsets[layout.node + 1];
       ++edge) {
    if (graph.sources[edge] == layout.node) {
      layout.loop = edge;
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
    const double angle = 2 * std::numbers::pi * (static_cast<double>(layout.edges.size()) + 0.5) /
                         static_cast<double>(std::max<std::size_t>(weighed.size(), 2));
    layout.edges.push_back(edge);
    layout.labels.push_back(report.dataset.id(graph.sources[edge]));
    layout.places.push_back(
        {Place{}.x + kRadiusX * std::sin(angle), Place{}.y - kRadiusY * std::cos(angle)});
  }
  layout.labels = shorten(layout.labels, 10);
}

/// The edges among the neighbours, unless they would hide the rest.
Html draw_chords(const Csr& graph, const Drawing& layout) {
  Html chords;
  std::size_t count = 0;
  const auto joins = [&](std::size_t from, std::size_t to) {
    const Index target = graph.sources[layout.edges[to]];
    const auto row =
        std::span(graph.sources).subspan(graph.row_offsets[target], row_length(graph, target));
    return std::ranges::find(row, graph.sources[layout.edges[from]]) != row.end();
  };
  for (std::size_t one = 0; one < layout.edges.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      if (!joins(one, other) && !joins(other, one)) continue;
      if (++count > kMaxChords) return {};
      chords +=
          html(R"(<path class="chord" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", layout.places[one].x,
               layout.places[one].y, layout.places[other].x, layout.places[other].y);
    }
  }
  return chords;
}

/// Colours the nodes by their predicted class, where the task has classes.
void draw_nodes(const Report& report, Drawing& layout) {
  const Prediction& prediction = report.prediction;
  const std::vector<std::string> brief = shorten(prediction.class_names, 22);
  std::vector<Index> classes;
  const auto draw = [&](Index node, const Place& place, double radius) {
    std::string title = report.dataset.id(node);
    std::size_t colour = 0;
    if (!report.prediction.labels.empty()) {
      const Index predicted = predicted_class(prediction, node);
      title += ": predicted " + prediction.class_names[predicted];
      colour = std::ranges::find(classes, predicted) - classes.begin();
      if (colour == classes.size() && colour < kColours.size()) {
        classes.push_back(predicted);
        layout.legend +=
            legend_entry(kColours[colour],
                         colour + 1 < kColours.size() ? "predicted " + brief[predicted] : "others");
      }
    }
    layout.circles += node_circle(place.x, place.y, radius, colour, title);
  };
  draw(layout.node, {}, 15);
  for (std::size_t i = 0; i < layout.edges.size(); ++i) {
    draw(prediction.graph.sources[layout.edges[i]], layout.places[i], 9);
  }
}

std::string list_heads(std::span<const float> weights) {
  std::string list = "by head:";
  for (const float weight : weights) list += fmt::format(" {:.3g}", weight);
  return list;
}

Html draw_layer(const Report& report, const Drawing& layout, std::size_t layer) {
  constexpr double kThickest = 8;
  const Csr& graph = report.prediction.graph;
  double heaviest = 1e-30, drawn = 0;
  for (const Index edge : layout.edges) {
    heaviest = std::max(heaviest, report.mean_weight(layer, edge));
    drawn += report.mean_weight(layer, edge);
  }

  Html picture = layout.chords;
  const Place centre;
  for (std::size_t i = 0; i < layout.edges.size(); ++i) {
    const Index edge = layout.edges[i];
    const auto [x, y] = layout.places[i];
    const double weight = report.mean_weight(layer, edge);
    const std::string id = report.dataset.id(graph.sources[edge]);
    const double across = (x - centre.x) / kRadiusX, down = (y - centre.y) / kRadiusY;
    const char* anchor = across > 0.01 ? "start" : across < -0.01 ? "end" : "middle";
    picture +=
        html(R"(<g class="edge"><title>{} {}</title>)"
             R"(<path stroke-width="{:.2f}" opacity="{:.2f}" d="M{:.1f} {:.1f}L{} {}"/>)"
             R"(<text class="{}" x="{:.1f}" y="{:.1f}"><tspan class="ink">{}</tspan> )"
             R"(<tspan direction="ltr" unicode-bidi="embed">· {:.2g}</tspan></text></g>)",
             id, list_heads(report.head_weights(layer, edge)),
             std::max(0.5, kThickest * weight / heaviest), 0.25 + 0.5 * weight / heaviest, x, y,
             centre.x, centre.y, anchor, x + 15 * across, y + 21 * down, layout.labels[i], weight);
  }
  picture += layout.circles;

  const Index neighbours = row_length(graph, layout.node) - (layout.loop ? 1 : 0);
  const Index heads = report.heads[layer];
  std::string caption = text("Widths show attention",
                             heads > 1 ? text(", averaged over ", heads, " heads") : "", '.');
  if (layout.loop)
    caption += fmt::format(" The self loop has {:.2g}.", report.mean_weight(layer, *layout.loop));
  if (std::ssize(layout.edges) < neighbours) {
    caption += fmt::format(" These {} heaviest of {} neighbours have {:.2g} together.",
                           layout.edges.size(), neighbours, drawn);
  }
  const std::string title =
      text("Neighbourhood of ", shorten(report.dataset.id(layout.node), 30), ", layer ", layer);
  return card(title, caption,
              html("{}{}", svg(kPictureWidth, kHeight, title, picture), layout.legend));
}

}  // namespace

Html neighbourhood(const Report& report) {
  Drawing layout{.node = report.plan.focus ? *report.plan.focus : choose_node(report)};
  choose_edges(report, layout);
  layout.chords = draw_chords(report.prediction.graph, layout);
  draw_nodes(report, layout);
  Html cards;
  for (std::size_t layer = 0; layer < report.heads.size(); ++layer) {
    cards += draw_layer(report, layout, layer);
  }
  return cards;
}

}  // namespace cugat
