// The rules for keeping an epoch and for stopping, which every back end compiles from one source.
#include "kernels/base/training/schedule.h"

#include <gmock/gmock.h>

namespace cugat::test {
namespace {

/// The kept epoch and the last, for validation figures of (loss, metric, ROC-AUC).
std::pair<int, int> follow_rule(Selection select, int patience,
                                const std::vector<std::array<float, 3>>& figures) {
  const cugat::Schedule schedule{.epochs = 1000, .patience = patience, .select = select};
  RunState run;
  while (!schedule.stopped(run)) {  // The last figures repeat.
    const auto [loss, metric, roc_auc] =
        figures[std::min<std::size_t>(run.epoch, figures.size() - 1)];
    schedule.advance(run, {0, loss, metric, roc_auc});
  }
  return {run.best_epoch, run.epoch};
}

TEST(Selection, EachRuleFollowsItsOwnFigureAndATieIsNoImprovement) {
  const std::vector<std::array<float, 3>> figures{
      {5, 1, 1}, {3, 1, 2}, {3, 2, 2}, {4, 2, 3}, {4, 2, 3}};
  EXPECT_EQ(follow_rule(Selection::loss, 3, figures), std::pair(2, 5));
  EXPECT_EQ(follow_rule(Selection::metric, 3, figures), std::pair(3, 6));
  EXPECT_EQ(follow_rule(Selection::roc_auc, 3, figures), std::pair(4, 7));
}

TEST(Selection, UnderThePapersRuleTiesCannotRenewThePatienceForEver) {
  // The accuracy stays at the commonest class's share while the loss gets worse.
  EXPECT_EQ(follow_rule(Selection::both, 10, {{2, 0.95F, 0}, {1, 0.95F, 0}, {3, 0.95F, 0}}),
            std::pair(2, 22));
}

}  // namespace
}  // namespace cugat::test
