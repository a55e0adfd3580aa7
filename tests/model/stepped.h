// The fixture of the tests of batches that the device makes.
#pragma once

#include <array>
#include <cmath>

#include "host/train/checkpoint.h"
#include "host/train/session.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {

inline constexpr std::array kEveryAttention{Attention::learned, Attention::constant, Attention::gcn,
                                            Attention::gatv2, Attention::dot};

struct StepResult {
  float loss;
  std::vector<float> gradients;
};

inline StepResult first_step(const Dataset& data, TrainOptions options) {
  options.eager = true;
  const Job job(data, options);
  Session session(job);
  session.start(options.seed);
  session.enqueue_steps(1);
  return {session.state().train_loss, flatten(session.gradients())};
}

class Stepped : public DeviceTest {
 protected:
  TrainOptions options_for(const Dataset& data, int epochs = 3) const {
    TrainOptions options{.recipe = general_recipe(data), .seed = 3, .execution = {GetParam()}};
    options.recipe.blocks = {.depth = 2, .heads = 2, .width = 6};
    options.recipe.epochs = epochs;
    options.recipe.hidden_links = 0.4F;
    options.recipe.warm_up = 0;
    return options;
  }
  TrainOptions without_dropout(const Dataset& data) const {
    TrainOptions options = options_for(data, 1);
    options.recipe.input_dropout = options.recipe.block_dropout = 0;
    return options;
  }

  /// The gradient against the loss's slope along it.
  static void expect_true_gradient(const Dataset& data, TrainOptions options) {
    const Job job(data, options);
    const StepResult here = first_step(data, options);
    double squares = 0;
    for (const float slope : here.gradients) squares += slope * slope;
    const double step = 1e-4 / std::sqrt(squares);  // A longer one crosses the kinks of ReLUs.
    const auto loss_at = [&](double distance) {
      Tensors moved = job.first_tensors(options.seed);
      for (auto slope = here.gradients.begin(); std::vector<float> & tensor : moved) {
        for (float& value : tensor) value += static_cast<float>(distance * *slope++);
      }
      options.initial = job.model_with(moved);
      return first_step(data, options).loss;
    };
    EXPECT_NEAR((loss_at(step) - loss_at(-step)) / (2 * step * squares), 1, 0.005);
  }

  /// Stops after `steps`, and goes on from there with other threads and no capture.
  void expect_resumes(const Dataset& data, TrainOptions options, int steps) const {
    const TrainResult whole = train(data, options);
    const Job job(data, options);
    Session session(job);
    session.start(options.seed);
    session.enqueue_steps(steps);
    const Snapshot snapshot = session.snapshot();
    save_checkpoint({.options = options,
                     .model = job.model_with(snapshot.best),
                     .data_checksum = checksum(data),
                     .snapshot = snapshot,
                     .tuning = job.engine->tuning()},
                    folder / "run");
    options = resume_options(folder / "run");
    options.eager = true;
    options.execution.threads = 3;
    const TrainResult resumed = train(data, options);
    EXPECT_TRUE(resumed.runs[0].history == whole.runs[0].history);
    EXPECT_TRUE(same_bits(flatten(resumed.model), flatten(whole.model)));
  }

  const TemporaryFolder folder;
};

}  // namespace cugat::test
