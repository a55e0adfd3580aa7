// Everything that the runs of one recipe share: the network, and the data on the device.
#pragma once

#include "host/tasks/prediction_task.h"
#include "host/train/executor.h"

namespace cugat {

/// What a resumed run must do as its checkpoint did.
struct Continuation {
  /// Whether a large graph that each step reads whole may be stored with its neighbours together.
  bool renumbers = true;
  std::string
      target_scaling;  ///< The rule of an earlier release, or empty: see migrate_target_scale.
};

struct Job {
  /// `dataset` must outlive the job. Throws Error for bad options, or data that does not fit.
  Job(const Dataset& dataset, const TrainOptions& train_options,
      const Continuation& continuation = {});

  TrainingSetup setup() const { return {network, *batches, options, overlaps}; }

  /// The starting parameters of the run with this seed.
  Tensors first_tensors(std::uint64_t seed) const;
  /// A whole model with these parameters, which predicts in the data's own units.
  Model model_with(Tensors tensors) const;
  /// With the initial model's tensors as they are, which model_with would round.
  Model untrained_model() const;

  TrainOptions options;  ///< Its device is no longer Device::automatic.
  std::unique_ptr<PredictionTask> task;
  PreparedData prepared;  ///< Without its inputs, which are on the device.
  Network network;
  std::vector<std::string> notes, warnings;
  DeviceInfo device;
  std::unique_ptr<Engine> engine;  ///< The one that built the batches.
  std::unique_ptr<BatchSource> batches;

  bool overlaps = false;  ///< See executor.h.
  bool shares_launches =
      false;  ///< Whether it suits a RunGroup. If not, each run does better on a stream of its own.
  std::size_t run_bytes = 0;   ///< The device memory of one run.
  std::size_t data_bytes = 0;  ///< About what the batches take of it.

 private:
  void set_up_loss(const std::string& target_scaling);
  void size_runs(bool overlapped);
  void place_fixed_batches();
  void place_drawn_batches();
};

}  // namespace cugat
