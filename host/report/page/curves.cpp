#include <algorithm>
#include <cmath>
#include <limits>

#include "host/model/readout.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxPoints = 500;

struct Curve {
  std::string name, colour;
  std::vector<Point> points;  ///< (epoch, value)
};

/// A long run is thinned by averaging neighbouring epochs.
std::vector<Point> points_of(const Run& run, float EpochRecord::* member) {
  const std::size_t epochs = run.history.size();
  const std::size_t stride = (epochs + kMaxPoints - 1) / kMaxPoints;
  std::vector<Point> points;
  for (std::size_t first = 0; first < epochs; first += stride) {
    const std::size_t end = std::min(first + stride, epochs);
    double sum = 0;
    for (std::size_t epoch = first; epoch < end; ++epoch) sum += run.history[epoch].*member;
    if (!std::isfinite(sum)) continue;
    points.push_back(
        {static_cast<double>(first + 1 + end) / 2, sum / static_cast<double>(end - first)});
  }
  return points;
}

Html plot(const std::string& title, const std::string& caption, const Run& run,
          const std::vector<Curve>& lines) {
  constexpr double kLeft = 52, kRight = kPictureWidth - 22, kTop = 22, kBottom = 190;
  double low = std::numeric_limits<double>::infinity(), high = -low;
  for (const Curve& line : lines) {
    for (const Point& point : line.points) {
      low = std::min(low, point.y);
      high = std::max(high, point.y);
    }
  }
  if (low > high) return {};
  const Axis x(0, static_cast<double>(run.history.size()), kLeft, kRight, 1);
  const Axis y(low, high, kBottom, kTop);

  Html picture = axes(x, y, "epoch", ""), legend;
  for (const Curve& line : lines) {
    if (line.points.empty()) continue;
    Html path;
    for (const Point& point : line.points) path += html("{:.1f} {:.1f} ", x(point.x), y(point.y));
    // The closing stroke of no length makes a lone point visible.
    picture += html(R"(<path class="curve" stroke="{}" d="M{}h0"/>)", line.colour, path);
    legend += legend_entry(line.colour, line.name);
  }
  picture += html(R"(<path class="mark" d="M{0:.1f} {1}V{2}"/>)"
                  R"(<text class="middle" x="{0:.1f}" y="{3}">kept</text>)",
                  x(run.best_epoch), kTop - 4, kBottom, kTop - 12);
  return picture_card(title, caption, kBottom + 44, picture, legend);
}

}  // namespace

Html curves(const Report& report) {
  if (report.training == nullptr) return {};
  const Run& run = report.training->runs[report.training->best_run];
  const auto validation = [&](float EpochRecord::* member) {
    return Curve{"validation", kColours[1], points_of(run, member)};
  };
  std::vector<Curve> losses{{"training", kColours[0], points_of(run, &EpochRecord::train_loss)}};
  if (report.prediction.validation) losses.push_back(validation(&EpochRecord::val_loss));

  Html cards = plot("Loss",
                    is_ranker(report.model)
                        ? "Training sums the vectors' loss and the scorer's. Validation sets each "
                          "link against one unlinked pair, so the two differ in scale."
                        : "Without the L2 term. The training loss includes dropout.",
                    run, losses);
  if (!report.prediction.validation) return cards;
  const Selection select = report.training->recipe.select;
  const auto [name, member] =
      select == Selection::lists ? std::pair("Recall@20", &EpochRecord::val_recall)
      : select == Selection::roc_auc
          ? std::pair("ROC-AUC", &EpochRecord::val_roc_auc)
          : std::pair(report.task->epoch_metric().name, &EpochRecord::val_metric);
  Curve metric = validation(member);
  std::string caption = text("Seed ", run.seed, " kept the weights of epoch ", run.best_epoch,
                             " of ", run.history.size(), '.');
  // R^2 has no lower bound, and its first values would flatten the rest.
  if (std::ranges::any_of(metric.points, [](const Point& point) { return point.y > 0; }) &&
      std::erase_if(metric.points, [](const Point& point) { return point.y < -1; }) > 0) {
    caption += " Values below -1 are left out.";
  }
  cards += plot(text("Validation ", name), caption, run, {metric});
  return cards;
}

}  // namespace cugat
