// Axes, a grid and marks to draw with.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cugat/graph.h"
#include "host/report/page/html.h"

namespace cugat {

/// The units in which every picture is drawn. A card shows one at about a unit a pixel.
inline constexpr double kPictureWidth = 520;

/// The last is grey, for whatever the others do not cover.
inline constexpr std::array kColours{"#3b82d6", "#e8833a", "#2fa877", "#d4527c", "#8f6fd6",
                                     "#d1ac1f", "#2bb3c4", "#a3714b", "#86b32d", "#8a94a3"};

struct Point {
  double x = 0, y = 0;
};

/// Maps values to positions from `start` to `end`. Its range is widened to round numbers.
struct Axis {
  Axis(double least, double most, double from, double to, double least_step = 0);

  double operator()(double value) const {
    return start + (end - start) * (value - low) / (high - low);
  }

  double low, high, step, start, end;
};

/// Grid lines from `top` to `bottom`, with their values and the axis's `name` below.
Html horizontal_axis(const Axis& x, double top, double bottom, std::string_view name);
/// The grid, the values and the names of a plot. `y_name` may be empty.
Html axes(const Axis& x, const Axis& y, std::string_view x_name, std::string_view y_name);

/// A picture of values against two axes.
struct Plot {
  /// The axes take in the corners `least` and `most`.
  Plot(Point least, Point most, std::string_view x_name, std::string_view y_name);

  /// A curve, less the points that would not show. `name` is for the legend.
  void line(const std::vector<Point>& points, std::string_view colour, std::string_view name);
  void dots(const std::vector<Point>& points);
  /// A dashed line to compare with.
  void mark(Point from, Point to);
  Html card(std::string_view title, std::string_view caption) const;

  Axis x, y;
  Html picture, legend;
};

/// A plot of one share against another.
inline Plot unit_plot(std::string_view x_name, std::string_view y_name) {
  return {{0, 0}, {1, 1}, x_name, y_name};
}

struct NamedValues {
  std::span<const float> values;
  std::string_view name;  ///< For the legend, unless it is empty.
};

/// The histograms of some samples, one over another. Unset if one is empty or not finite.
std::optional<Plot> histograms(const std::vector<NamedValues>& samples, std::string_view x_name,
                               std::string_view y_name);

/// Draws nodes in a colour for each kind, in the order in which the kinds first come.
struct NodePainter {
  /// `meaning` names the kind in the legend, unless it is empty. `title` shows on hovering.
  void draw(Point centre, double radius, const std::string& kind, std::string_view meaning,
            std::string_view title);

  std::vector<std::string> kinds;
  Html circles, legend;
};

/// A card that holds a picture and its legend.
Html picture_card(std::string_view title, std::string_view caption, double height,
                  const Html& picture, const Html& legend = {});

/// Places a graph's nodes within a `width` by `height` box, so that their distances follow those in
/// the graph. It takes time cubic in the nodes.
std::vector<Point> place_nodes(const Coo& graph, double width, double height);

}  // namespace cugat
