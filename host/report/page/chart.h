// Axes, a grid and marks to draw with.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "host/report/page/html.h"

namespace cugat {

/// The units in which every picture is drawn. A card shows one at about a unit a pixel.
inline constexpr double kPictureWidth = 520;

/// The last is grey, for whatever the others do not cover.
inline constexpr std::array kColours{"#3b82d6", "#e8833a", "#2fa877", "#d4527c", "#8f6fd6",
                                     "#d1ac1f", "#2bb3c4", "#a3714b", "#86b32d", "#8a94a3"};

/// Maps values to positions. Its range is widened to round numbers.
class Axis {
 public:
  Axis(double low, double high, double start, double end, double least_step = 0);

  double operator()(double value) const {
    return start_ + (end_ - start_) * (value - low_) / (high_ - low_);
  }
  double low() const { return low_; }
  double high() const { return high_; }

  struct Tick {
    double position;
    std::string label;
  };
  std::vector<Tick> ticks() const;

 private:
  double low_, high_, step_, start_, end_;
};

/// Grid lines from `top` to `bottom`, with their values and the axis's `name` below.
Html horizontal_axis(const Axis& x, double top, double bottom, std::string_view name);
/// Grid lines from `left` to `right`, with their values on the left.
Html vertical_axis(const Axis& y, double left, double right);

/// `colour` counts through kColours, and stays at the last. `title` shows on hovering.
Html node_circle(double x, double y, double radius, std::size_t colour, std::string_view title);

}  // namespace cugat
