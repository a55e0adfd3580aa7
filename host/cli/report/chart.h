// Axes and a grid to draw in.
#pragma once

#include <string>
#include <vector>

#include "host/cli/report/html.h"

namespace cugat::cli {

/// The units in which every picture is drawn. A card shows one at about a unit a pixel.
inline constexpr double kPictureWidth = 520;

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

}  // namespace cugat::cli
