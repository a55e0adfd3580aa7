// Training, with early stopping on the validation nodes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cugat/history.h"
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

  Selection select = Selection::both;
  /// A perfect metric or ROC-AUC cannot be beaten, so also keep one that comes with a new best
  /// loss.
  bool loss_after_perfect = false;
  float weight_decay = 0.0F;      ///< Decoupled, as in AdamW.
  bool balanced_classes = false;  ///< Weigh the training loss so that each class counts alike.
  std::optional<Blocks> blocks;   ///< If set, `hidden`, `heads` and `residual` are not used.
  float block_dropout = 0.0F;     ///< After the encoder and each block.

  Pooling pooling = Pooling::mean_and_sum;  ///< For labelled graphs.
  /// For links without a fan-out: the share of the training links that a step predicts.
  float hidden_links = 0.3F;
  /// If not empty, each step samples its graph: this many sources of each seed, then of each node
  /// that those add, and so on. It has a number for each layer, which may be kAllNeighbours.
  std::vector<Index> fanout;
  /// The most graphs in a step, or with a fan-out the most seed nodes or links. 0 is 1024 seeds,
  /// 128 labelled graphs, or all the graphs whose nodes are labelled.
  Index batch_size = 0;

  /// For Blocks: take the edges as directed, attend both ways along them, and tell the two apart.
  /// A node then sees its targets too, so it does not suit edges that run forward in time.
  bool bidirectional = false;
  bool edge_repeats = true;  ///< For Blocks: read how often each edge is given, if any is repeated.
  /// For the paper's model: each head draws its own mask of `input_dropout`, as in the authors'
  /// code.
  bool mask_per_head = false;

  Decoder decoder = Decoder::dot;  ///< For links.
  int walk_steps = 0;  ///< For a ranker of links: the longest walks that it counts, up to 9.
  /// Validate and keep a running mean of the parameters, over about the last fifth of the steps.
  bool average_weights = false;
  int warm_up = 0;  ///< So many first epochs are each kept in turn, and none counts as a best.

  /// For Blocks over the nodes of a graph: then train once more with Blocks::label_inputs, and keep
  /// that model if it is clearly better in validation.
  bool try_label_inputs = false;
  float blind_steps = 0.0F;  ///< With labels as inputs, the share of the steps that show none.

  /// Fit the kept model's Calibration to the validation set. `fit` does, unless it is told not to.
  bool calibrate = false;
  float coverage = 0.9F;  ///< Of the intervals that this gives a regression.
};

/// The recipe called `cora`, `citeseer`, `pubmed`, `ppi`, `gcn` or `general`.
CUGAT_EXPORT Recipe preset(const std::string& name);

/// The paper's preset that suits the data and the kind of attention, with a normalisation that
/// suits the features: see docs/model.md. For any but the paper's own data, take `general_recipe`.
CUGAT_EXPORT Recipe default_recipe(const Dataset& dataset,
                                   Attention attention = Attention::learned);

/// The preset `general`, with a regularisation and a Selection that suit the features and labels.
/// Prefer it on all but the paper's own data. Graphs and links need it.
CUGAT_EXPORT Recipe general_recipe(const Dataset& dataset);

struct Progress {
  std::uint64_t seed = 0;
  int epoch = 0;  ///< Epochs done in this run.
  int best_epoch = 0;
  EpochRecord latest;
  int finished_runs = 0;
  int step = 0;                     ///< Steps done of the next epoch, where an epoch is slow.
  int steps = 1;                    ///< In an epoch.
  bool tries_label_inputs = false;  ///< This is the second training of Recipe::try_label_inputs.
};

struct TrainOptions {
  Recipe recipe;
  /// Start from this model. Its architecture and attention replace the recipe's.
  std::optional<Model> initial;
  std::uint64_t seed = 0;
  int runs = 1;  ///< Consecutive seeds, trained concurrently; each gets the result it has alone.

  Execution execution;
  bool eager = false;      ///< Launch kernel by kernel, not as a CUDA graph. Same bits.
  bool all_rows = false;   ///< Also compute the rows that cannot reach the loss or the validation.
  int poll_interval = 32;  ///< At most this many epochs between looks at the device. Same bits.

  /// Saves the state of a single run here every `checkpoint_seconds`, and when it ends. It replaces
  /// the checkpoint of an unfinished run only if that is `resume` too.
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
  /// Called before `on_start` if the whole graph does not fit, with the recipe that samples it.
  std::function<void(const Recipe&)> on_sampling;
  /// Called like PredictOptions::on_progress during the test that ends a run.
  std::function<void(std::int64_t, std::int64_t)> on_testing;

  /// Each of the `runs` is the mean of so many consecutive seeds. It is for nodes and graphs.
  int ensemble = 1;
};

struct Run {
  std::uint64_t seed = 0;
  int best_epoch = 0;  ///< Counted from 1; 0 if the starting parameters were kept.
  std::vector<EpochRecord> history;
  double seconds_per_epoch = 0.0;     ///< Wall time, while sharing the device with the other runs.
  std::optional<Metrics> test;        ///< Of the kept parameters; unset if there are no test nodes.
  std::optional<Metrics> validation;  ///< Likewise.
  std::optional<Metrics> validation_unseen, test_unseen;  ///< As in Prediction.
  bool finished = true;                                   ///< If not, an interruption ended it.
  /// The seeds of an ensemble, each scored alone; else empty. The metrics above are then those of
  /// their mean, and the other fields the first's.
  std::vector<Run> members;
};

struct TrainResult {
  DeviceInfo device;
  /// By seed. After an interruption: those that finished, or if none did, the best of the others.
  std::vector<Run> runs;
  Model model;  ///< The kept parameters of `runs[best_run]`.
  std::size_t best_run =
      0;  ///< By the figure that kept its epoch; under Selection::both, the loss.
  bool interrupted = false;
  std::vector<std::string> notes;     ///< What training assumed; show these to the user.
  std::vector<std::string> warnings;  ///< Reasons to doubt the model; show these too.
  std::string checkpoint_error;       ///< Why the last checkpoint was not written; else empty.
  Recipe recipe;  ///< The one asked for, with a fan-out if the whole graph did not fit.
};

/// Throws Error for a bad option, a job that cannot fit in memory, or a loss that is not finite.
CUGAT_EXPORT TrainResult train(const Dataset& dataset, const TrainOptions& options);

/// The options that a checkpoint was made with, ready to resume it.
CUGAT_EXPORT TrainOptions resume_options(const std::filesystem::path& checkpoint);

}  // namespace cugat
