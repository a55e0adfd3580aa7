// Everything that the runs of one recipe share: the network, and the data on the device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cugat/trainer.h"
#include "host/model/network.h"
#include "host/train/supply.h"

namespace cugat {

struct Job {
  /// `dataset` must outlive the job. Throws Error for bad options, or data that does not fit.
  /// `target_scaling`, if unset, follows from the model. With `may_renumber`, a large graph that
  /// each step reads whole is stored with its neighbours together.
  Job(const Dataset& dataset, const TrainOptions& train_options,
      std::optional<TargetScaling> target_scaling = std::nullopt, bool may_renumber = true);

  /// The starting parameters of the run with this seed.
  Tensors first_tensors(std::uint64_t seed) const;
  /// A whole model with these parameters, which predicts in the data's own units.
  Model model_with(Tensors tensors) const;
  /// With the initial model's tensors as they are, which model_with would round.
  Model untrained_model() const;

  /// For Split::validation and Split::test: whether the data has such nodes, and their batch.
  bool has(Split split) const { return split == Split::test ? test.has_value() : validates_; }
  const Batch& batch(Split split) const { return split == Split::test ? *test : *validation; }
  /// About what the batches take of the device.
  std::size_t data_bytes() const { return data_bytes_; }
  /// The updates of the parameters in an epoch.
  Index updates() const {
    return supply ? supply->steps(Purpose::train) : static_cast<Index>(training.size());
  }

  TrainOptions options;  ///< Its device is no longer Device::automatic.
  Problem problem;       ///< Without its inputs, which are on the device.
  Network network;
  TargetScaling scaling;
  std::vector<std::string> notes, warnings;

  DeviceInfo device;
  std::unique_ptr<Engine> engine;  ///< The one that built the batches.
  /// A job has either this, or the fixed batches below.
  std::unique_ptr<Supply> supply;
  std::vector<Batch> training;
  std::optional<Batch> validation;  ///< Of the training nodes if there are no others.
  std::optional<Batch> test;
  /// Whether validation runs beside the next pass (epoch.h), or a step makes the next batch
  /// (steps.h).
  bool overlaps = false;

 private:
  void study_labels();
  void build_supply();
  void build_batches();
  Batch own_batch(Part part, Split split, bool gradients, bool trim);
  Batch shared_batch(const std::shared_ptr<const Subgraph>& subgraph, Split split);

  std::size_t batch_bytes() const;

  bool validates_;
  std::size_t data_bytes_ = 0;
};

}  // namespace cugat
