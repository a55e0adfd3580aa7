// Whether the probabilities come true as often as they say.
#include <fmt/format.h>

#include <cmath>

#include "host/io/strings.h"
#include "host/report/page/binary_scores.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "host/tasks/reliability.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// Wilson's 95% interval of a share that was seen among `count`.
std::pair<double, double> likely_shares(double share, double count) {
  const double doubt = 1.96 * 1.96 / count;
  const double centre = (share + doubt / 2) / (1 + doubt);
  const double reach = std::sqrt(doubt * (share * (1 - share) + doubt / 4)) / (1 + doubt);
  return {centre - reach, centre + reach};
}

}  // namespace

Html calibration_plot(const Report& report, const Examples& examples) {
  const Prediction& prediction = report.prediction;
  const Reliability reliability(rows_of(prediction.logits, prediction.outputs, examples.items),
                                examples.labels.select(examples.items));
  const std::optional<double> error = reliability.error();
  if (!error) return {};
  const bool classes = report.model.task == Task::classes;
  const bool one = prediction.outputs == (classes ? 2 : 1);
  const Index followed = followed_outputs(examples, 1).front();
  // The bins are of the second class, and the other cards may follow the first.
  const bool mirrored = classes && one && followed == 0;

  Plot plot = unit_plot("probability", "share that came true");
  plot.mark({0, 0}, {1, 1});
  for (const Reliability::Bin& bin : reliability.bins) {
    if (bin.count == 0) continue;
    const auto mean = [&](double sum) { return mirrored ? 1 - sum / bin.count : sum / bin.count; };
    const double said = mean(bin.probabilities), seen = mean(bin.came_true);
    const auto [least, most] = likely_shares(seen, bin.count);
    plot.picture +=
        html(R"(<path class="whisker" d="M{0:.1f} {1:.1f}V{2:.1f}"/>)"
             R"(<circle class="median" cx="{0:.1f}" cy="{3:.1f}" r="4.5">)"
             "<title>{4:.0f} at {5:.3f}, of which {6:.3f} came true</title></circle>",
             plot.x(said), plot.y(least), plot.y(most), plot.y(seen), bin.count, said, seen);
  }
  return plot.card(
      "Calibration",
      fmt::format("The probabilities of {}, on {}. True ones lie on the diagonal, within their 95% "
                  "whiskers. On average these are {:.3f} off.",
                  one       ? quote(prediction.class_names[followed])
                  : classes ? "the predicted class"
                            : "all the labels",
                  examples.description, *error));
}

}  // namespace cugat
