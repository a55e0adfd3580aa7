// Training, with early stopping on the validation nodes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// What to train. The defaults are the paper's for Cora.
struct Recipe {
  std::vector<Index> hidden{8};    ///< The width of a head in each hidden layer.
  std::vector<Index> heads{8, 1};  ///< One for each hidden layer, then the output layer's.
  bool residual = false;           ///< On hidden layers after the first.
  Attention attention = Attention::learned;
  Preprocessing preprocessing;

  int epochs = 100000;  ///< At most; 0 only evaluates.
  int patience = 100;
  float learning_rate = 0.005F;
  float l2 = 5e-4F;
  bool l2_first_layer_only = false;
  float input_dropout = 0.6F;
  float attention_dropout = 0.6F;
  float feature_dropout = 0.6F;
  int batch_graphs = 0;  ///< Training graphs in each step; 0 for all of them.
};

/// The recipe called `cora`, `citeseer`, `pubmed`, `ppi` or `gcn`.
CUGAT_EXPORT Recipe preset(const std::string& name);

/// The preset that suits the data and the kind of attention, with a normalisation that suits the
/// features: see docs/model.md.
CUGAT_EXPORT Recipe default_recipe(const Dataset& dataset,
                                   Attention attention = Attention::learned);

/// The losses leave out the L2 term.
struct EpochRecord {
  float train_loss = 0.0F;  ///< Before the step, with dropout; the mean over the batches.
  float val_loss = 0.0F;    ///< After the step.
  float val_metric = 0.0F;

  bool operator==(const EpochRecord&) const = default;
};

struct Progress {
  std::uint64_t seed = 0;
  int epoch = 0;  ///< Epochs done in this run.
  int best_epoch = 0;
  EpochRecord latest;
  int finished_runs = 0;
};

struct TrainOptions {
  Recipe recipe;
  /// Start from this model. Its layers and attention replace the recipe's.
  std::optional<Model> initial;
  std::uint64_t seed = 0;
  int runs = 1;  ///< Consecutive seeds, trained concurrently; each gets the result it has alone.

  Execution execution;
  bool eager = false;      ///< Launch kernel by kernel, not as a CUDA graph. Same bits.
  bool all_rows = false;   ///< Also compute the rows that cannot reach the loss or the validation.
  int poll_interval = 32;  ///< At most this many epochs between looks at the device. Same bits.

  /// Saves the state of a single run here every `checkpoint_seconds`, and when it ends.
  std::filesystem::path checkpoint;
  double checkpoint_seconds = 30.0;
  /// Continues from this checkpoint, bit for bit. The data, seed and recipe must be the same, apart
  /// from `epochs` and `patience`.
  std::filesystem::path resume;

  /// Called once the device is chosen.
  std::function<void(const DeviceInfo&)> on_start;
  /// Called after each look at the device, from any thread but never two at once. Return false to
  /// stop every run with its best model so far.
  std::function<bool(const Progress&)> on_progress;
};

struct Run {
  std::uint64_t seed = 0;
  int best_epoch = 0;  ///< Counted from 1; 0 if the starting parameters were kept.
  std::vector<EpochRecord> history;
  double seconds_per_epoch = 0.0;  ///< Wall time, while sharing the device with the other runs.
  std::optional<Metrics> test;     ///< Of the kept parameters; unset if there are no test nodes.
};

struct TrainResult {
  DeviceInfo device;
  std::vector<Run> runs;  ///< By seed. Runs that an interruption kept from starting are left out.
  Model model;            ///< The kept parameters of `runs[best_run]`.
  std::size_t best_run = 0;  ///< The run whose kept epoch has the lowest validation loss.
  bool interrupted = false;
  std::vector<std::string> notes;  ///< What training assumed; show these to the user.
};

/// Throws Error for a bad option, a job that cannot fit in memory, or a loss that is not finite.
CUGAT_EXPORT TrainResult train(const Dataset& dataset, const TrainOptions& options);

/// The options that a checkpoint was made with, ready to resume it.
CUGAT_EXPORT TrainOptions resume_options(const std::filesystem::path& checkpoint);

}  // namespace cugat
