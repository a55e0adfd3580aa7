// ROC and precision-recall curves.
#include <fmt/format.h>

#include "host/io/strings.h"
#include "host/report/page/binary_scores.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxRocCurves = 6;

std::vector<Point> roc_curve(const std::vector<OperatingPoint>& points) {
  std::vector<Point> curve{{0, 0}};
  for (const OperatingPoint& point : points)
    curve.push_back({point.false_positive_rate(), point.recall()});
  return curve;
}

/// It goes in steps, since a slope would promise precisions that no threshold has. So the area
/// under it is the average precision.
std::vector<Point> precision_curve(const std::vector<OperatingPoint>& points) {
  std::vector<Point> curve;
  for (double recall = 0; const OperatingPoint& point : points) {
    if (point.recall() == recall) continue;
    curve.push_back({recall, point.precision()});
    curve.push_back({recall = point.recall(), point.precision()});
  }
  return curve;
}

double area_under(const std::vector<Point>& curve) {
  double area = 0;
  for (std::size_t at = 1; at < curve.size(); ++at)
    area += (curve[at].x - curve[at - 1].x) * (curve[at].y + curve[at - 1].y) / 2;
  return area;
}

/// `subject` says what the curves are of, and `caveat` follows what is said of the precision.
Html roc_cards(const std::vector<BinaryScores>& scores, const std::vector<std::string>& names,
               const std::string& subject, const std::string& caveat) {
  Plot roc = unit_plot("false positive rate", "recall"), exact = unit_plot("recall", "precision");
  roc.mark({0, 0}, {1, 1});
  for (std::size_t at = 0; at < scores.size(); ++at) {
    if (!scores[at].has_both()) continue;
    const std::vector<OperatingPoint> points = scores[at].operating_points();
    const auto add = [&](Plot& plot, const std::vector<Point>& curve, const char* figure) {
      plot.line(curve, kColours[at],
                fmt::format("{}: {} {:.3f}", names[at], figure, area_under(curve)));
    };
    add(roc, roc_curve(points), "ROC-AUC");
    add(exact, precision_curve(points), "AP");
    const double chance = points.back().precision();
    if (scores.size() == 1) exact.mark({0, chance}, {1, chance});
  }
  if (roc.legend.markup.empty()) return {};
  return html("{}{}", roc.card("ROC curve", subject + " The dashed line is chance."),
              exact.card("Precision against recall",
                         text("The share of flags that are right, as a lower threshold finds more.",
                              scores.size() == 1 ? " The dashed line is chance." : "", caveat)));
}

}  // namespace

Html roc_curves(const Report& report, const Examples& examples) {
  const Prediction& prediction = report.prediction;
  const std::vector<Index> outputs = followed_outputs(examples, kMaxRocCurves);
  const bool classes = report.model.task == Task::classes;
  std::string which = classes ? "Each class against the rest" : "Each label";
  std::string caveat;
  if (outputs.size() == 1) {
    which = "Finding " + quote(prediction.class_names[outputs.front()]);
  } else if (std::ssize(outputs) < prediction.outputs) {
    which = text("The ", outputs.size(), " commonest of ", prediction.outputs,
                 classes ? " classes, each against the rest" : " labels");
    if (const std::optional<double> mean = score_on(report, examples.part)->average_precision)
      caveat = fmt::format(" With the rarer ones too, the mean AP is {:.3f}.", *mean);
  }
  return roc_cards(scores_of(prediction, examples, outputs),
                   shorten(rows_of(prediction.class_names, 1, outputs), kNameCharacters),
                   text(which, ", on ", examples.description, '.'), caveat);
}

Html link_roc_curves(const Report& report) {
  const ReportPlan::Judged& judged = report.plan.judged;
  return roc_cards(
      {scores_of(report, judged)}, {"links"},
      text(judged.describe_links(), " against ", counted(judged.unlinked, "unlinked pair"), '.'),
      " Among all pairs, where links are rarer, the precision is lower.");
}

}  // namespace cugat
