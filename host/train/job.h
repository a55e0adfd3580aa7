// Everything that the runs of one training share: the model's shape, and the data on the device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cugat/trainer.h"
#include "host/model/batch.h"
#include "host/model/parameters.h"
#include "host/train/target_scale.h"

namespace cugat {

struct Job {
  /// `dataset` must outlive the job. Throws Error for bad options, or data that does not fit.
  Job(const Dataset& dataset, const TrainOptions& train_options);
  /// With `scale_targets`, see TargetScale.
  Job(const Dataset& dataset, const TrainOptions& train_options, bool scale_targets);

  /// The starting parameters of the run with this seed.
  std::vector<Layer> first_layers(std::uint64_t seed) const;
  /// A whole model with these parameters, which predicts in the data's own units.
  Model model_with(std::vector<Layer> layers) const;

  TrainOptions options;  ///< Its device is no longer Device::automatic.
  Problem problem;       ///< Without its inputs, which are on the device.
  ParameterLayout layout;
  TargetScale target_scale;
  std::vector<std::string> notes;

  DeviceInfo device;
  std::unique_ptr<Engine> engine;  ///< The one that built the batches.
  std::vector<Batch> training;
  std::optional<Batch> validation;  ///< Always set; of the training nodes if there are no others.
  std::optional<Batch> test;

 private:
  void build_batches();
  Batch own_batch(Part part, Split split, bool gradients, bool trim);
  Batch shared_batch(const std::shared_ptr<const Subgraph>& subgraph, Split split);
};

}  // namespace cugat
