// cugat/fit.h, as a C++ caller uses it. tests/cli covers the same code through the command line.
#include "cugat/fit.h"
#include "gmock/gmock.h"
#include "tests/model/toy.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

Request small_request(const Options& more) {
  Request request{"synthetic",
                  {{"device", "cpu"}, {"depth", "1"}, {"width", "8"}, {"epochs", "3"}}};
  request.options.insert(request.options.end(), more.begin(), more.end());
  return request;
}

TEST(Fit, RunsFoldsTuningAndBaselinesAndSaysSoInEvents) {
  Request request = small_request({{"folds", "2"}, {"tune", "true"}});
  std::vector<std::string> results;
  request.on_event = [&](const Event& event) {
    if (event.kind == Event::Kind::result) results.push_back(event.topic);
    return true;
  };
  const FitResult result = fit(request);
  ASSERT_EQ(result.splits.size(), 2U);
  EXPECT_EQ(result.training.runs.size(), 2U);
  EXPECT_GT(result.splits[1].trials.size(), 1U);
  ASSERT_EQ(result.baselines.size(), 2U);
  EXPECT_DOUBLE_EQ(result.baselines[0].metrics.metric,
                   (result.splits[0].baselines[0].metrics.metric +
                    result.splits[1].baselines[0].metrics.metric) /
                       2);
  EXPECT_THAT(results, testing::IsSupersetOf({"chosen", "test", "no graph", "majority"}));
  EXPECT_THAT(result.json, testing::HasSubstr("\"tuning\""));
}

TEST(Fit, GivesWhatTrainGivesAndPredictRepeatsItsTest) {
  const TemporaryFolder folder;
  const std::string file = folder / "model";
  const FitResult result = fit(small_request({{"save", file}}));
  const TrainResult plain =
      train(*result.dataset, {.recipe = result.splits[0].recipe, .execution = {Device::cpu}});
  EXPECT_TRUE(plain.model.tensors == result.training.model.tensors);
  const PredictResult again = predict(Request{"synthetic", {{"model", file}, {"device", "cpu"}}});
  EXPECT_EQ(again.prediction.test->loss, result.training.runs[0].test->loss);
}

TEST(Fit, TakesDataThatIsInMemoryButNoOptionThatReadsIt) {
  Request request = small_request({});
  request.data.clear();
  request.dataset = std::make_shared<Dataset>(make_toy());
  EXPECT_EQ(fit(request).baselines.size(), 2U);
  request.options.emplace_back("folds", "3");
  EXPECT_THROW(fit(request), UsageError);
}

TEST(Fit, StopsWhenAskedAndKeepsAFailedOutputApart) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "gone");
  Request request = small_request(
      {{"epochs", "100000"}, {"patience", "100000"}, {"save", folder / "gone/model"}});
  request.on_event = [&](const Event& event) {
    if (event.kind == Event::Kind::training) std::filesystem::remove(folder / "gone");
    return event.progress.epoch == 0;
  };
  const FitResult result = fit(request);
  EXPECT_TRUE(result.training.interrupted);
  EXPECT_FALSE(result.training.model.tensors.empty());
  EXPECT_THAT(result.output_error, testing::HasSubstr("gone/model"));
}

}  // namespace

}  // namespace cugat::test
