// Training on a graph whose nodes the trainer renumbers.
#include <nlohmann/json.hpp>

#include "host/model/file/model_file.h"
#include "host/train/checkpoint.h"
#include "tests/model/toy.h"
#include "tests/support/communities.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class Renumbering : public DeviceTest {
 protected:
  static Dataset scattered() {
    Dataset data = make_toy({.nodes = 1 << 16, .edges = 0});
    data.edges = shuffled(communities(data.nodes(), 350'000, 100));
    return data;
  }

  /// It draws no dropout.
  TrainOptions small_blocks(int epochs) const {
    Recipe recipe = preset("general");
    recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
    recipe.preprocessing.normalization = Normalization::none;
    recipe.preprocessing.degree = recipe.edge_repeats = false;
    recipe.block_dropout = 0;
    recipe.epochs = epochs;
    return {.recipe = recipe, .seed = 3, .execution = {GetParam()}, .eager = true};
  }

  /// A step's gradients and the validation after it are those of the given order.
  static void expect_only_rounding(const Dataset& data, const TrainOptions& options) {
    const Job given(data, options, {.renumbers = false}), renumbered(data, options);
    ASSERT_TRUE(given.prepared.node_order.empty());
    ASSERT_EQ(renumbered.prepared.node_order.size(), data.nodes());
    Session expected(given), actual(renumbered);
    for (Session* session : {&expected, &actual}) {
      session->start(options.seed);
      session->enqueue_epochs(1);
    }
    EXPECT_LT(relative_error(flatten(actual.gradients()), flatten(expected.gradients())), 1e-5);
    const EpochRecord found = actual.history(0, 1)[0], wanted = expected.history(0, 1)[0];
    EXPECT_NEAR(found.train_loss, wanted.train_loss, 1e-5);
    EXPECT_NEAR(found.val_loss, wanted.val_loss, 1e-5);
  }

  const TemporaryFolder folder;
};
CUGAT_ON_EACH_DEVICE(Renumbering);

TEST_P(Renumbering, ChangesOnlyTheRoundingForNodes) {
  const Dataset data = scattered();
  TrainOptions options = small_blocks(1);
  expect_only_rounding(with_weights(data), options);
  options.recipe.preprocessing.directed = options.all_rows = true;
  expect_only_rounding(data, options);
}

TEST_P(Renumbering, HidesAndDrawsTheSameLinks) {
  TrainOptions options = small_blocks(1);
  options.recipe.preprocessing.node_vectors = true;
  const Dataset data = as_links(with_weights(scattered()));
  expect_only_rounding(data, options);
  options.recipe.decoder = Decoder::both;
  options.recipe.hidden_links = 0.7F;  // An epoch is then one step.
  options.recipe.walk_steps = 2;
  expect_only_rounding(data, options);
}

TEST_P(Renumbering, LeavesTheModelAndItsScoresInTheUsersOrder) {
  const Dataset data = scattered();
  TrainOptions options = small_blocks(4);
  options.recipe.preprocessing.node_vectors = true;
  const TrainResult result = train(data, options);
  ASSERT_EQ(result.model.preprocessing.node_ids.size(), data.nodes());
  for (Index node = 0; node < data.nodes(); ++node)
    ASSERT_EQ(result.model.preprocessing.node_ids[node], data.id(node));
  const Prediction prediction = predict(result.model, data, {.execution = options.execution});
  EXPECT_NEAR(prediction.test->loss, result.runs[0].test->loss, 1e-5);
}

TEST_P(Renumbering, LeavesSamplesAlone) {
  const Dataset data = scattered();
  TrainOptions options = small_blocks(1);
  options.recipe.fanout = {2, 2};
  EXPECT_TRUE(Job(data, options).prepared.node_order.empty());
}

TEST_P(Renumbering, ACheckpointResumesInTheOrderThatItWasMadeIn) {
  const Dataset data = scattered();
  TrainOptions options = small_blocks(1);
  options.recipe.block_dropout = 0.3F;
  options.checkpoint = folder / "run";
  train(data, options);
  Checkpoint checkpoint = load_checkpoint(options.checkpoint);
  EXPECT_TRUE(checkpoint.continuation.renumbers);
  options.resume = std::exchange(options.checkpoint, {});
  options.recipe.epochs = 2;
  const std::vector<EpochRecord> resumed = train(data, options).runs[0].history;
  TrainOptions unbroken = options;
  unbroken.resume.clear();
  EXPECT_TRUE(resumed == train(data, unbroken).runs[0].history);

  // An earlier release kept the given order, and wrote no key.
  const Job job(data, unbroken, {.renumbers = false});
  Session session(job);
  session.start(options.seed);
  session.enqueue_epochs(1);
  checkpoint.snapshot = session.snapshot();
  save_checkpoint(checkpoint, options.resume);
  Safetensors file = read_safetensors(options.resume);
  nlohmann::json fields = nlohmann::json::parse(file.metadata.at("cugat_checkpoint"));
  ASSERT_EQ(fields.erase("renumbered"), 1U);
  file.metadata["cugat_checkpoint"] = fields.dump();
  write_model_file(options.resume, std::move(file));
  session.enqueue_epochs(1);
  EXPECT_TRUE(train(data, options).runs[0].history == session.history(0, 2));
  EXPECT_FALSE(resumed == session.history(0, 2));
}

}  // namespace
}  // namespace cugat::test
