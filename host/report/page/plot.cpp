#include <algorithm>
#include <cmath>
#include <limits>

#include "host/report/page/chart.h"

namespace cugat {
namespace {

constexpr double kPlotLeft = 58, kPlotRight = kPictureWidth - 22, kPlotTop = 26, kPlotBottom = 236;
constexpr std::size_t kHistogramBins = 40;

/// Appends the points after the first that a line needs to stay near them all: Douglas and
/// Peucker's simplification. So a curve through millions of points takes a few dozen.
void add_simplified(std::span<const Point> points, Html& path) {
  constexpr double kUnseen = 0.5;
  const Point &from = points.front(), &to = points.back();
  const double dx = to.x - from.x, dy = to.y - from.y, squared = dx * dx + dy * dy;
  std::size_t farthest = 0;
  double most = kUnseen * kUnseen;
  for (std::size_t at = 1; at + 1 < points.size(); ++at) {
    const double x = points[at].x - from.x, y = points[at].y - from.y;
    const double along = squared > 0 ? std::clamp((x * dx + y * dy) / squared, 0.0, 1.0) : 0.0;
    const double off_x = x - along * dx, off_y = y - along * dy;
    if (const double distance = off_x * off_x + off_y * off_y; distance > most) {
      most = distance;
      farthest = at;
    }
  }
  if (farthest == 0) {
    path += html(" {:.1f} {:.1f}", to.x, to.y);
    return;
  }
  add_simplified(points.first(farthest + 1), path);
  add_simplified(points.subspan(farthest), path);
}

}  // namespace

Plot::Plot(Point least, Point most, std::string_view x_name, std::string_view y_name)
    : x(least.x, most.x, kPlotLeft, kPlotRight),
      y(least.y, most.y, kPlotBottom, kPlotTop),
      picture(axes(x, y, x_name, y_name)) {}

void Plot::line(const std::vector<Point>& points, std::string_view colour, std::string_view name) {
  if (points.empty()) return;
  std::vector<Point> placed;
  placed.reserve(points.size());
  for (const Point& point : points) placed.push_back({x(point.x), y(point.y)});
  Html path = html("{:.1f} {:.1f}", placed.front().x, placed.front().y);
  add_simplified(placed, path);
  picture += html(R"(<path class="curve" stroke="{}" d="M{}"/>)", colour, path);
  if (!name.empty()) legend += legend_entry(colour, name);
}

void Plot::dots(const std::vector<Point>& points) {
  for (const Point& point : points) {
    picture +=
        html(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="2.6"/>)", x(point.x), y(point.y));
  }
}

void Plot::mark(Point from, Point to) {
  picture += html(R"(<path class="mark" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", x(from.x), y(from.y),
                  x(to.x), y(to.y));
}

Html Plot::card(std::string_view title, std::string_view caption) const {
  return picture_card(title, caption, kPlotBottom + 44, picture, legend);
}

std::optional<Plot> histograms(const std::vector<NamedValues>& samples, std::string_view x_name,
                               std::string_view y_name) {
  Point least{std::numeric_limits<double>::max(), 0}, most{-least.x, 0};
  for (const auto& [values, name] : samples) {
    const auto finite = [](float value) { return std::isfinite(value); };
    if (values.empty() || !std::ranges::all_of(values, finite)) return std::nullopt;
    least.x = std::min<double>(least.x, std::ranges::min(values));
    most.x = std::max<double>(most.x, std::ranges::max(values));
  }
  const Axis bin_of(least.x, most.x, 0, kHistogramBins);
  std::vector<std::array<double, kHistogramBins>> percents;
  for (const auto& [values, name] : samples) {
    std::array<double, kHistogramBins>& bins = percents.emplace_back();
    for (const float value : values) {
      bins[static_cast<std::size_t>(std::clamp(bin_of(value), 0.0, kHistogramBins - 1.0))] +=
          100.0 / static_cast<double>(values.size());
    }
    most.y = std::max(most.y, std::ranges::max(bins));
  }

  Plot plot(least, most, x_name, y_name);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    Html steps;
    for (const double percent : percents[at])
      steps += html("V{:.1f}h{:.2f}", plot.y(percent), (kPlotRight - kPlotLeft) / kHistogramBins);
    plot.picture +=
        html(R"(<path class="area" style="fill:{0}" stroke="{0}" d="M{1} {2}{3}V{2}"/>)",
             kColours[at], kPlotLeft, kPlotBottom, steps);
    if (!samples[at].name.empty()) plot.legend += legend_entry(kColours[at], samples[at].name);
  }
  return plot;
}

}  // namespace cugat
