// How a regression errs: its predictions and residuals, and what its intervals cover.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxDots = 1000, kCoverageGroups = 5;

struct Outcome {
  double predicted = 0, actual = 0;

  double residual() const { return actual - predicted; }
};

/// One target, on the examples that have it.
struct TargetOutcomes {
  TargetOutcomes(const Report& report, const Examples& examples, Index output)
      : name(shorten(report.prediction.class_names[output], kLongNameCharacters)),
        coverage(report.model.calibration.coverage) {
    for (const Index item : examples.items) {
      const Outcome outcome{report.value(item, output), examples.target(item, output)};
      if (std::isfinite(outcome.residual())) all.push_back(outcome);
    }
    std::ranges::sort(all, {}, &Outcome::predicted);
    const std::size_t dots = std::min(all.size(), kMaxDots);
    for (std::size_t dot = 0; dot < dots; ++dot) drawn.push_back(all[dot * all.size() / dots]);
    description = (dots < examples.items.size() ? text(dots, " of ") : "") + examples.description;
    if (!report.prediction.half_widths.empty()) half_width = report.prediction.half_widths[output];
  }

  /// The percentage of some outcomes that lie within their intervals.
  double covered(std::span<const Outcome> some) const {
    const auto within = [&](const Outcome& each) {
      return std::abs(each.residual()) <= half_width;
    };
    return 100.0 * static_cast<double>(std::ranges::count_if(some, within)) /
           static_cast<double>(some.size());
  }

  std::string name, description;
  std::vector<Outcome> all, drawn;  ///< By rising prediction.
  double coverage = 0;
  std::optional<double> half_width;
};

Html scatter(const TargetOutcomes& target, const std::string& remark) {
  std::vector<Point> dots;
  double low = target.drawn.front().predicted, high = target.drawn.back().predicted;
  for (const auto& [predicted, actual] : target.drawn) {
    dots.push_back({actual, predicted});
    low = std::min(low, actual);
    high = std::max(high, actual);
  }
  Plot plot({low, low}, {high, high}, "actual", "predicted");
  plot.mark({plot.x.low, plot.y.low}, {plot.x.high, plot.y.high});
  plot.dots(dots);
  return plot.card(
      "Predicted against actual: " + target.name,
      text(target.description, ". A perfect prediction lies on the diagonal.", remark));
}

Html residual_plot(const TargetOutcomes& target) {
  std::vector<Point> dots;
  double reach = target.half_width.value_or(0);
  for (const Outcome& outcome : target.drawn) {
    dots.push_back({outcome.predicted, outcome.residual()});
    reach = std::max(reach, std::abs(outcome.residual()));
  }
  Plot plot({dots.front().x, -reach}, {dots.back().x, reach}, "predicted", "actual − predicted");
  plot.mark({plot.x.low, 0}, {plot.x.high, 0});
  std::string caption = "A curve or a funnel shows where the model is off, or less sure.";
  if (const std::optional<double> width = target.half_width) {
    plot.picture += html(R"(<path class="band" d="M{} {:.1f}H{}V{:.1f}H{}"/>)", plot.x.start,
                         plot.y(*width), plot.x.end, plot.y(-*width), plot.x.start);
    caption +=
        fmt::format(" The band is the {:.3g}% interval, ± {:.4g}.", 100 * target.coverage, *width);
  }
  plot.dots(dots);
  return plot.card("Residuals: " + target.name, caption);
}

/// All intervals have one width, so they may cover too little of the large or the small values.
Html coverage_table(const TargetOutcomes& target, const Examples& examples) {
  if (!target.half_width || examples.part == Split::train) return {};
  Html rows;
  const auto add = [&](const std::string& name, std::span<const Outcome> some) {
    if (some.empty()) return;
    const double percent = target.covered(some);
    rows += html("<tr><th>{}</th>{}</tr>", name,
                 bar_cell(percent / 100, fmt::format("{:.1f}%", percent)));
  };
  const std::span all(target.all);
  add("all", all);
  for (std::size_t group = 0; group < kCoverageGroups; ++group) {
    const std::size_t first = group * all.size() / kCoverageGroups,
                      end = (group + 1) * all.size() / kCoverageGroups;
    const std::array names{"lowest fifth", "second", "third", "fourth", "highest fifth"};
    add(names[group], all.subspan(first, end - first));
  }
  return table_card(
      "Coverage of the intervals: " + target.name,
      fmt::format("The share of {} within ± {:.4g} of their predictions, which should be about "
                  "{:.3g}%: in all, and by the size of the prediction.{}",
                  examples.description, *target.half_width, 100 * target.coverage,
                  examples.part == Split::test ? "" : " Only a test can confirm it."),
      {}, rows);
}

}  // namespace

Html residuals(const Report& report, const Examples& examples) {
  const Index outputs = report.prediction.outputs;
  Html cards;
  for (Index output = 0; output < std::min(outputs, kMaxDrawnTargets); ++output) {
    const TargetOutcomes target(report, examples, output);
    if (target.all.empty()) continue;
    cards += scatter(target, outputs > 1 ? text(" Target ", output + 1, " of ", outputs, '.') : "");
    cards += residual_plot(target);
    cards += coverage_table(target, examples);
  }
  return cards;
}

}  // namespace cugat
