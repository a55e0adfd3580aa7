#include "host/report/progress_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include "host/report/wording.h"

namespace cugat {

std::optional<double> Pace::rate(std::int64_t done, std::int64_t total) {
  constexpr double kLeastSeconds = 0.1;
  const Clock::time_point now = Clock::now();
  if (total != total_ || done < latest_) {
    start_ = now;
    first_ = done;
    total_ = total;
  }
  latest_ = done;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  if (seconds < kLeastSeconds || done == first_) return std::nullopt;
  return static_cast<double>(done - first_) / seconds;
}

std::string time_left(std::int64_t done, std::int64_t total, double rate) {
  const double seconds = static_cast<double>(std::max<std::int64_t>(total - done, 0)) / rate;
  if (seconds < 100) return fmt::format("{:.0f} s left", std::ceil(seconds));
  if (seconds < 100 * 60) return fmt::format("{:.0f} min left", seconds / 60);
  return fmt::format("{:.1f} h left", seconds / 3600);
}

std::string progress_bar(std::int64_t done, std::int64_t total) {
  constexpr int kWidth = 16;
  const double share = std::clamp(static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0);
  return fmt::format("[{:<{}}] {:3}%", std::string(static_cast<int>(kWidth * share), '#'), kWidth,
                     static_cast<int>(100 * share));
}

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
  const std::string score =
      select == Selection::lists     ? fmt::format("Recall@20 {:.3f}", latest.val_recall)
      : select == Selection::roc_auc ? describe_score(task_, select, latest.val_roc_auc)
                                     : describe_score(task_, Selection::metric, latest.val_metric);
  if (progress.step > 0) {
    return fmt::format("{} (best {}): val {}", describe_steps(progress), progress.best_epoch,
                       score);
  }
  return fmt::format("epoch {} (best {}): loss {:.3f}, val {:.3f}, {}", progress.epoch,
                     progress.best_epoch, latest.train_loss, latest.val_loss, score);
}

}  // namespace cugat
