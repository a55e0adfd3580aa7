#include "host/report/page/chart.h"

#include <algorithm>
#include <cmath>

namespace cugat {
namespace {

/// The least of 1, 2, 5, 10, 20... or their fractions that is no less than `step`.
double round_step(double step) {
  const double power = std::pow(10, std::floor(std::log10(step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= step) return factor * power;
  }
  return 10 * power;
}

}  // namespace

Axis::Axis(double low, double high, double start, double end, double least_step)
    : start_(start), end_(end) {
  constexpr double kMaxSteps = 7;
  constexpr double kFinest = 1e-4;  // Of the values, so that six digits tell the ticks apart.
  const double size = std::max(std::abs(low), std::abs(high));
  step_ =
      round_step(std::max({(high - low) / kMaxSteps, size > 0 ? kFinest * size : 1, least_step}));
  high_ = step_ * std::ceil(high / step_ - 1e-6);
  low_ = std::min(step_ * std::floor(low / step_ + 1e-6), high_ - step_);
}

std::vector<Axis::Tick> Axis::ticks() const {
  std::vector<Tick> ticks;
  for (long count = std::lround(low_ / step_); count <= std::lround(high_ / step_); ++count) {
    const double value = static_cast<double>(count) * step_;
    ticks.push_back({(*this)(value), fmt::format("{:.6g}", value)});
  }
  return ticks;
}

Html horizontal_axis(const Axis& x, double top, double bottom, std::string_view name) {
  Html axis = html(R"(<text class="middle" x="{:.1f}" y="{}">{}</text>)",
                   x((x.low() + x.high()) / 2), bottom + 34, name);
  for (const auto& [position, label] : x.ticks()) {
    axis += html(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                 R"(<text class="middle" x="{0:.1f}" y="{3}">{4}</text>)",
                 position, top, bottom, bottom + 16, label);
  }
  return axis;
}

Html vertical_axis(const Axis& y, double left, double right) {
  Html axis;
  for (const auto& [position, label] : y.ticks()) {
    axis += html(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                 R"(<text class="end" x="{3}" y="{0:.1f}">{4}</text>)",
                 position, left, right, left - 7, label);
  }
  return axis;
}

Html node_circle(double x, double y, double radius, std::size_t colour, std::string_view title) {
  return html(
      R"(<circle class="node" cx="{:.1f}" cy="{:.1f}" r="{:.3g}" fill="{}"><title>{}</title></circle>)",
      x, y, radius, kColours[std::min(colour, kColours.size() - 1)], title);
}

}  // namespace cugat
