#include "host/report/progress_line.h"

#include <fmt/core.h>

#include "host/report/wording.h"

namespace cugat {

std::string ProgressLine::describe_steps(const Progress& progress) {
  Epoch& epoch = epochs_[progress.seed];
  if (epoch.number != progress.epoch) epoch = {progress.epoch};
  std::string line =
      fmt::format("epoch {}, step {}/{}", progress.epoch + 1, progress.step, progress.steps);
  if (const std::optional<double> rate = epoch.pace.rate(progress.step, progress.steps)) {
    line += fmt::format(", {:.{}f} steps/s, {}", *rate, *rate < 10 ? 1 : 0,
                        time_left(progress.step, progress.steps, *rate));
  }
  return line;
}

std::string ProgressLine::describe(const Progress& progress, Selection select) {
  if (progress.epoch == 0) return describe_steps(progress);
  const EpochRecord& latest = progress.latest;
  const std::string score = select == Selection::roc_auc
                                ? describe_score(task_, select, latest.val_roc_auc)
                                : describe_score(task_, Selection::metric, latest.val_metric);
  if (progress.step > 0) {
    return fmt::format("{} (best {}): val {}", describe_steps(progress), progress.best_epoch,
                       score);
  }
  return fmt::format("epoch {} (best {}): loss {:.3f}, val {:.3f}, {}", progress.epoch,
                     progress.best_epoch, latest.train_loss, latest.val_loss, score);
}

}  // namespace cugat
