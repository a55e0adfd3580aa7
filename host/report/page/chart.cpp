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

/// Fills in `pattern` for each tick of an axis, with the tick's position and its value.
Html ticks(const Axis& axis, const auto& pattern) {
  Html all;
  for (long count = std::lround(axis.low / axis.step); count <= std::lround(axis.high / axis.step);
       ++count) {
    const double value = static_cast<double>(count) * axis.step;
    all += pattern(axis(value), value);
  }
  return all;
}

}  // namespace

Axis::Axis(double least, double most, double from, double to, double least_step)
    : start(from), end(to) {
  constexpr double kMaxSteps = 7;
  constexpr double kFinest = 1e-4;  // Of the values, so that six digits tell the ticks apart.
  const double size = std::max(std::abs(least), std::abs(most));
  step =
      round_step(std::max({(most - least) / kMaxSteps, size > 0 ? kFinest * size : 1, least_step}));
  high = step * std::ceil(most / step - 1e-6);
  low = std::min(step * std::floor(least / step + 1e-6), high - step);
}

Html horizontal_axis(const Axis& x, double top, double bottom, std::string_view name) {
  Html axis = html(R"(<text class="middle" x="{:.1f}" y="{}">{}</text>)", x((x.low + x.high) / 2),
                   bottom + 34, name);
  return axis += ticks(x, [&](double position, double value) {
           return html(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                       R"(<text class="middle" x="{0:.1f}" y="{3}">{4:.6g}</text>)",
                       position, top, bottom, bottom + 16, value);
         });
}

Html axes(const Axis& x, const Axis& y, std::string_view x_name, std::string_view y_name) {
  Html both = horizontal_axis(x, y.end, y.start, x_name);
  both += ticks(y, [&](double position, double value) {
    return html(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                R"(<text class="end" x="{3}" y="{0:.1f}">{4:.6g}</text>)",
                position, x.start, x.end, x.start - 7, value);
  });
  if (!y_name.empty())
    both += html(R"(<text x="{}" y="{}">{}</text>)", x.start - 30, y.end - 18, y_name);
  return both;
}

void NodePainter::draw(Point centre, double radius, const std::string& kind,
                       std::string_view meaning, std::string_view title) {
  const std::size_t colour = std::ranges::find(kinds, kind) - kinds.begin();
  if (colour == kinds.size() && colour < kColours.size()) {
    kinds.push_back(kind);
    if (!meaning.empty())
      legend += legend_entry(kColours[colour], colour + 1 < kColours.size() ? meaning : "others");
  }
  circles += html(
      R"(<circle class="node" cx="{:.1f}" cy="{:.1f}" r="{:.3g}" fill="{}"><title>{}</title></circle>)",
      centre.x, centre.y, radius, kColours[std::min(colour, kColours.size() - 1)], title);
}

Html picture_card(std::string_view title, std::string_view caption, double height,
                  const Html& picture, const Html& legend) {
  return card(title, caption,
              html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>{})",
                   kPictureWidth, height, title, picture, legend));
}

}  // namespace cugat
