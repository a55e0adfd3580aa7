// An epoch as replays of three recordings: a training step for each batch, a validation step for
// each of those batches, and the judgement. Each step makes its own batch, so the host only counts.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "host/model/live_pass.h"
#include "host/train/job.h"

namespace cugat {

class Steps {
 public:
  /// `training` is as for a Pass. Over null `scratch` it only finds its size.
  Steps(Engine& engine, const Job& job, const PassOptions& training, std::byte* scratch);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// As Engine::record, it may run each recording once.
  void record(const Adam& adam, const KeepBest& keep);
  /// When the run's state has been set. Throws Error if an epoch has no such step.
  void continue_from(Index step);
  /// An epoch's last step brings its validation.
  void enqueue(std::int64_t count);

 private:
  /// A batch's memory, and the pass that reads it.
  struct Slot {
    std::vector<Operation> fill;        ///< Makes the batch of the run's step,
    std::vector<Operation> fill_ahead;  ///< or of the one after it.
    Feed feed;
    std::optional<LivePass> pass;
  };

  void run(Engine& engine, const char* name, const std::vector<Operation>& operations);
  void train(std::size_t slot, const Adam& adam);
  void validate();

  Engine& engine_;
  const Job& job_;
  Schedule schedule_;
  /// If a step reads host memory, two slots take turns, and this engine fills one while the model
  /// works on the other.
  bool overlaps_;
  std::unique_ptr<Engine> side_;
  std::array<Slot, 2> training_;
  std::optional<std::size_t> filled_;  ///< The one that already holds the next batch.
  Index next_ = 0;
  Slot validation_;
  float* validation_logits_ = nullptr;
  std::vector<Operation> judgement_;
  std::byte* workspace_ = nullptr;
  std::size_t scratch_bytes_ = 0;

  std::array<std::function<void()>, 2> training_steps_;
  std::function<void()> first_fill_, validation_step_, judge_;
};

}  // namespace cugat
