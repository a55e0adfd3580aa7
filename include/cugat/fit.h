// All that `cugat train` and `cugat predict` do, as one call each: reading the data, choosing the
// recipe, folds, tuning, baselines, and the files to write.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cugat/error.h"
#include "cugat/trainer.h"

namespace cugat {

/// An option is wrong, whatever the files hold.
class CUGAT_EXPORT UsageError : public Error {
 public:
  using Error::Error;
};

/// The options of docs/cli.md, as {"split_seed", "3"} for `--split-seed 3`. A switch takes "true"
/// or "false". They are read in order, as the command line's are.
using Options = std::vector<std::pair<std::string, std::string>>;

/// Something to show the user.
struct Event {
  enum class Kind {
    remark,    ///< A note, a warning, or what is about to be done.
    result,    ///< A line of the summary.
    progress,  ///< It replaces the last line of this kind. With no text, it clears that.
    training,  ///< Training begins. From here on, to stop keeps the best model so far.
    json,      ///< Under the option `json`, the results as soon as they are known.
  };
  Kind kind = Kind::remark;
  std::string topic;  ///< A word or two to put before the text, such as "warning" or "test".
  std::string text;   ///< One line, with no control characters.
  Progress progress;  ///< Of the training, where that is what progresses.
};

struct Request {
  std::string data;  ///< As for load_dataset.
  Options options;
  LoadOptions load;  ///< What the options are laid over. Tables in memory go here.
  /// For `fit`: a data set that is already made, in place of `data` and the options that read it.
  std::shared_ptr<const Dataset> dataset;
  SharedTable pairs;  ///< For `predict`: a table in place of the file of the option `pairs`.
  /// For `predict`: the result is to have these even if no option names a file for them.
  bool attention = false, embeddings = false;
  /// Called from any thread, but never from two at once. Return false to stop.
  std::function<bool(const Event&)> on_event;
  SharedTable top_for;  ///< For `predict`: a table in place of the file of the option `for`.
};

/// A simpler method, scored on the same split as the model.
struct Baseline {
  std::string key;          ///< As in the JSON, such as "no_graph".
  std::string name;         ///< For people, such as "no graph".
  std::string description;  ///< What follows a metric's name, such as "without the graph".
  Split split = Split::test;
  Metrics metrics;
  bool ranks_only = false;  ///< A heuristic has no loss, and only the figures of a ranking.
  std::string table;  ///< If not empty, it is the trained model itself, with this table hidden.
};

/// A recipe that tuning tried.
struct Trial {
  Recipe recipe;
  int epochs = 0;  ///< Run before it was dropped or stopped.
  /// The validation figure that kept its epoch, or the loss negated: the higher, the better.
  double score = -std::numeric_limits<double>::infinity();
};

/// The training on one split or fold.
struct SplitResult {
  int index = 0;
  Recipe recipe;              ///< As it was trained.
  std::vector<Trial> trials;  ///< Empty without tuning.
  std::size_t winner = 0;
  std::size_t runs = 0;  ///< Its share of FitResult::training's.
  std::vector<Baseline> baselines;
};

/// The kind of input that a reason names: see docs/reasons.md.
enum class InputKind {
  column,       ///< Of the nodes or graphs, or TABLE.COLUMN of related tables.
  edge_column,  ///< Of the edges.
  edges,        ///< All of them, or one relation of related tables.
  labels,       ///< The known labels, or in an Explanation one neighbour's.
  identity,     ///< The vectors that the model learned for single nodes or rows.
  neighbour,    ///< In an Explanation: another node, a node of the graph, or a related row.
};

/// What the validation loses when one input is shuffled or hidden.
struct Importance {
  InputKind kind = InputKind::column;
  std::string name;  ///< For people, such as "age", "edges.weight" or "known labels".
  /// Of the metric, where an accuracy is from 0 to 1. Noise can make it negative.
  double drop = 0;
  double loss = 0;  ///< The rise of the loss.
};

struct Importances {
  std::string metric;       ///< That of Importance::drop, as in the JSON, such as "roc_auc".
  std::string metric_name;  ///< For people, such as "ROC-AUC".
  Index items = 0;          ///< The validation nodes, graphs, rows or links that were scored.
  std::vector<Importance> inputs;  ///< The greatest drop first. Empty if nothing was measured.
};

/// How far one input moved a prediction.
struct Effect {
  InputKind kind = InputKind::column;
  std::string name;   ///< A column's name, or a neighbour's id; of related tables, TABLE:ID.
  std::string value;  ///< The row's own cell, or a neighbour's label, name or time; or empty.
  int hops = 0;       ///< How far away a neighbour is. 1 for a column of all the neighbours.
  double effect = 0;  ///< Explanation::value, less what that is without this input.
};

/// Why the model predicts what it does for one node, graph or row.
struct Explanation {
  std::string id;
  std::string output;           ///< The predicted class, or the label or target that is explained.
  double value = 0;             ///< Its probability, or the predicted number.
  std::vector<Effect> effects;  ///< The largest first, whatever its sign.
  std::int64_t untried = 0;     ///< Neighbours that were not tried alone, to bound the cost.
};

struct FitResult {
  std::shared_ptr<const Dataset> dataset;  ///< With the first split.
  TrainResult training;  ///< With the runs of every split, in order, and the model of the first.
  std::vector<SplitResult> splits;  ///< An interrupted one is left out, unless it is the first.
  std::vector<Baseline> baselines;  ///< The means over the splits; empty unless all have them.
  int planned_splits = 1;
  int planned_runs = 1;      ///< On each split.
  bool folds = false;        ///< Whether the splits are the folds of a cross-validation.
  std::string json;          ///< As docs/cli.md describes it.
  std::string output_error;  ///< Why a file could not be written; else empty.
  Importances importances;   ///< Of the best run on the first split.
  /// Under the option `refit`: the earlier model, which all the scores are of. That of `training`
  /// has then seen every label, for `refit_epochs`.
  std::optional<Model> scored_model;
  int refit_epochs = 0;
};

struct PredictResult {
  Model model;
  Dataset dataset;
  Coo pairs;    ///< Those of the option `pairs`. The prediction's first pair logits are theirs.
  int top = 0;  ///< That of the option `top`, but no more than the nodes.
  Prediction prediction;
  std::vector<std::string> warnings;  ///< Reasons to doubt the prediction.
  std::string json;
  std::vector<Index> top_for;  ///< The nodes of the option `for`. The lists are theirs.
  /// Under `no_all_edges`, for each of the prediction's `top_nodes`: its part if it is a held-out
  /// link, and otherwise Split::none.
  std::vector<Split> top_split;
  /// Under the option `explain`: one, or one for each of several labels or targets.
  std::vector<Explanation> explanations;
};

/// Throws UsageError for a wrong option, and Error for what load_dataset or train refuses.
CUGAT_EXPORT FitResult fit(const Request& request);

/// Applies the file that the option `model` names.
CUGAT_EXPORT PredictResult predict(const Request& request);

}  // namespace cugat
