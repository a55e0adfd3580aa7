// A trained model in host memory, its file, and predictions from it.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cugat/dataset.h"
#include "cugat/execution.h"
#include "cugat/ops.h"

namespace cugat {

enum class Attention {
  learned,   ///< GAT.
  constant,  ///< Equal weights for a node's neighbours.
  gcn,       ///< 1 / sqrt(degree_i * degree_j), with ReLU in place of ELU.
  gatv2,     ///< Scoring::gatv2. This and the next are for the general recipe only.
  dot,       ///< Scoring::dot.
};

enum class Normalization {
  rows,      ///< Divide each node's features by their sum; a row that sums to zero is kept.
  standard,  ///< Give each feature mean 0 and deviation 1.
  none,
  /// For Blocks. A number enters twice: standardised, and by the normal score of its rank. A column
  /// of zeros and ones, or of mostly zeros, enters once and stays sparse.
  ranks,
};

/// Preprocessing::hops for attention over every node of the same graph.
inline constexpr int kAllHops = std::numeric_limits<int>::max();

/// How a Dataset becomes the model's input. Repeated edges are merged, and a missing feature
/// becomes 0 once it is scaled.
struct Preprocessing {
  bool directed = false;  ///< Nothing flows against an edge. If not, each also counts in reverse.
  int hops = 1;
  Normalization normalization = Normalization::rows;
  /// [features], for Normalization::standard and ::ranks. If empty, they are measured on the data,
  /// together with `offsets` and `quantiles`.
  std::vector<float> mean;
  std::vector<float> deviation;
  std::vector<double> offsets;  ///< [features] or empty: taken off before the mean is.
  std::vector<std::vector<float>> quantiles;  ///< For ::ranks: see docs/model.md.
  bool self_loops = true;  ///< Whether, at one hop, a node is among its own sources.
  bool degree = false;     ///< log(1 + a node's other sources) is one more input.
  /// For Blocks: the model learns a vector for each node that it is trained with.
  bool node_vectors = false;
  std::vector<std::string> node_ids;  ///< Those nodes. Training takes them from the data.
  std::vector<Side> node_sides;       ///< Theirs, if the graph was two-sided.
  /// The features that training found missing in some rows, rising. Each has one more input, which
  /// is 1 where it is missing.
  std::vector<Index> missing_flags;
};

enum class Residual {
  none,
  identity,   ///< The layer's input, of `width` features, is added to each head.
  projected,  ///< The input times the tensor `res.weight` is added.
};

/// The sizes of one layer of the paper's model.
struct Layer {
  Index inputs = 0;
  Index heads = 1;
  Index width = 0;
  Residual residual = Residual::none;

  bool operator==(const Layer&) const = default;
};

/// The general architecture: an encoder, residual blocks of attention, and a linear head.
struct Blocks {
  int depth = 3;
  Index heads = 4;
  Index width = 16;           ///< Of one head.
  bool label_inputs = false;  ///< The model also reads the labels of the training nodes.
  Index features = 0;         ///< These two come from the data, so a Recipe leaves them 0.
  Index outputs = 0;

  bool operator==(const Blocks&) const = default;
};

/// What Blocks read of the edges: see docs/model.md. Training takes it from the data.
struct EdgeReading {
  /// Recipe::bidirectional: it attends both ways along directed edges, and is told which way each
  /// runs.
  bool directions = false;
  std::vector<std::string> feature_names;
  /// Only what it measures of features applies.
  Preprocessing scaling{.normalization = Normalization::ranks};
  bool repeats = false;  ///< It is told how often each edge is given.
};

/// How the rows of a graph's nodes become one.
enum class Pooling {
  mean_and_sum,  ///< Side by side.
  mean,
  sum,
  attention,  ///< A mean with learned weights.
};

/// How a pair of nodes is scored: see docs/links.md. The last two are *rankers*.
enum class Decoder {
  dot,    ///< The dot product of their vectors, less a threshold.
  walks,  ///< A small network on their degrees, their common neighbours and the walks between them.
  both,   ///< The same network, which also reads the cosine of their vectors.
};

/// What follows the last block. Only Blocks have another level than nodes.
struct Readout {
  Level level = Level::nodes;
  Pooling pooling = Pooling::mean_and_sum;  ///< For graphs.
  float typical_nodes = 1.0F;  ///< For graphs: a sum is divided by the training graphs' mean size.
  /// For links: a node has one vector as a source and another as a target. Each has
  /// Blocks::outputs numbers.
  bool two_vectors = false;
  Decoder decoder = Decoder::dot;
  // These are for a ranker.
  int walk_steps = 0;  ///< The longest walks that it counts.
  bool two_sided = false;
  bool timed = false;  ///< It reads how many recent links each node has, and so needs their times.

  bool operator==(const Readout&) const = default;
};

/// What Blocks read of one of several related tables.
struct TableReading {
  std::string name;
  std::vector<std::string> feature_names;
  /// Only what it measures of features applies, and `node_ids`: the rows that have a vector.
  Preprocessing scaling{.normalization = Normalization::ranks};
  bool dated = false;      ///< A row's age is an input.
  bool questions = false;  ///< As in DatabaseTable.
};

struct RelationReading {
  std::string name;
  Index from = 0, to = 0;  ///< These three are as in Relation.
  bool is_key = true;
  /// The most partners that training saw of one row of `from`, and of `to`. No tree takes more.
  Index most_of_from = 1, most_of_to = 1;
};

/// The related tables that Blocks attend over: see docs/tables.md. Training takes it from the data.
struct Schema {
  std::vector<TableReading> tables;
  std::vector<RelationReading> relations;
  Index labelled = 0;
  /// For each hop, the latest rows of a relation that a labelled row's tree takes. Empty if the
  /// model takes the whole database at once, which one with times cannot.
  std::vector<Index> fanout;
};

/// What the validation set showed of a model's errors: see docs/trust.md. The defaults change
/// nothing.
struct Calibration {
  float scale = 1.0F;             ///< A logit is the network's output times this, plus its shift.
  std::vector<float> shifts;      ///< [outputs], or empty for zeros.
  std::vector<float> thresholds;  ///< As in Prediction.
  /// For regression: about this share of the targets lie within `half_widths` of their predictions.
  double coverage = 0.0;
  std::vector<double> half_widths;  ///< [outputs], or empty if there is no interval.

  bool operator==(const Calibration&) const = default;
};

/// It has either the paper's `layers`, or `blocks`. Hidden layers concatenate their heads and apply
/// ELU; the last one averages its heads.
struct Model {
  std::vector<Layer> layers;
  Attention attention = Attention::learned;
  Task task = Task::classes;
  Preprocessing preprocessing;
  std::vector<std::string> class_names;    ///< One for each output, or empty if not known.
  std::vector<std::string> feature_names;  ///< One for each input, or empty if not known.
  std::string encoding;  ///< That of the data it was trained on: see LoadOptions::encoding.
  std::vector<double> target_offsets;  ///< [outputs] or empty: added to a regression's outputs.
  std::optional<Blocks> blocks;
  std::map<std::string, std::vector<float>> tensors;  ///< By the names of docs/model.md.
  EdgeReading edges;
  Readout readout;
  /// Whether its random draws take the nodes in the order of their ids. Those of a file of formats
  /// 1 to 3 take them in the order of the rows.
  bool draws_by_id = true;
  std::optional<Schema> schema;  ///< Set if its `blocks` are over related tables.
  Calibration calibration;
  /// The tensors of an ensemble's members after the first. Its outputs are the mean of all, and its
  /// attention, embeddings and pooling weights are the first's.
  std::vector<std::map<std::string, std::vector<float>>> other_members;
  /// It was trained on the validation and test labels too, so no data is scored as held out.
  bool refitted = false;
  /// With labels as inputs: a node with no label is predicted from all the known ones, and a
  /// training node without its own. If not, as in formats 1 to 3, all see the training labels.
  bool labels_by_node = true;
};

/// Reads the safetensors file of docs/model.md, or a PyTorch Geometric state_dict saved as one.
CUGAT_EXPORT Model load_model(const std::filesystem::path& path);
/// Replaces `path` in one step: a failure leaves an earlier file whole.
CUGAT_EXPORT void save_model(const Model& model, const std::filesystem::path& path);

struct Metrics {
  Index nodes = 0;  ///< Or graphs, or links. Links are scored beside unlinked pairs.
  double loss = 0.0;
  double metric = 0.0;            ///< Accuracy, micro-F1 or R^2, by task.
  std::optional<double> roc_auc;  ///< For two classes, if both occur.
  std::optional<double> rmse;     ///< For regression.
  std::vector<double> r2_each;    ///< For regression: each target's R^2. `metric` is their mean.
  /// For the other tasks: means over the classes or labels that occur. Of two classes, the average
  /// precision is the rarer one's.
  std::optional<double> average_precision, macro_f1;
  /// For links, each ranked among all the unlinked pairs: the mean of 1 / rank, and for each of a
  /// few K the share that rank within the first K.
  std::optional<double> mrr;
  std::map<int, double> hits;
  /// For links, of the lists of some nodes' best candidates: for each of a few K, the mean share of
  /// a node's held-out links that are among its first K, and the mean NDCG of the first 20.
  std::map<int, double> recall;
  std::optional<double> ndcg;
  Index lists = 0;  ///< How many nodes those are.
  /// For classes and labels: the expected calibration error, as docs/trust.md defines it.
  std::optional<double> calibration_error;
  std::optional<double> coverage;  ///< For regression: the share of targets within their intervals.
};

struct PredictOptions {
  Execution execution;
  bool attention = false;   ///< Fill Prediction::graph and ::attention.
  bool embeddings = false;  ///< Fill Prediction::embeddings.
  Coo pairs;                ///< For links: fill Prediction::pair_logits.
  int top = 0;              ///< For links: fill Prediction::top_nodes and ::top_logits.
  /// Called with the work done and the work in all, in units of its own, if that takes several
  /// steps. It may throw to stop.
  std::function<void(std::int64_t, std::int64_t)> on_progress;
  /// The distinct nodes that get `top` suggestions. Empty for all, or for a two-sided graph's
  /// sources.
  std::vector<Index> top_for;
  bool top_held_out = false;  ///< A suggestion may be a held-out link, so that it can be checked.
  /// For related tables that are taken as trees: the most items that `attention` is kept for.
  Index attended_items = std::numeric_limits<Index>::max();
};

/// An edge between the rows of related tables.
struct TableEdge {
  Index item = -1;       ///< Whose tree it is in, or -1 if the model takes the whole database.
  Index relation = 0;    ///< Among the model's.
  bool reverse = false;  ///< If so, the source is a row of RelationReading::from.
  Index source = 0, target = 0;  ///< Rows of their DatabaseTable.
  int layers = 0;  ///< So many first layers attend over it. The rest have weights of 0.
};

/// Rows follow the order of the data set's nodes, or of its graphs if those are labelled. For
/// links there are no `logits`, no `train` and no classes, the embeddings are the vectors
/// that score a pair, and only the training edges carry messages.
struct Prediction {
  DeviceInfo device;
  Index outputs = 0;
  std::vector<float> logits;  ///< [nodes, outputs], after the model's Calibration.
  /// The model's names for its outputs; the data's, or numbers, if it has none.
  std::vector<std::string> class_names;
  /// Task::classes: each node's true class as an index into `class_names`, or -1.
  std::vector<Index> labels;
  std::optional<Metrics> train, validation, test;  ///< Set for each split that has nodes.

  Index embedding_width = 0;
  std::vector<float> embeddings;  ///< [nodes, embedding_width]: the last hidden layer.

  Csr graph;                                  ///< The edges attended over, after preprocessing.
  std::vector<std::vector<float>> attention;  ///< For each layer, [edges of `graph`, heads].

  std::vector<double> values;  ///< For regression: `logits` with the digits that a float loses.

  std::vector<float> pooling_weights;  ///< [nodes], under Pooling::attention. A graph's sum to 1.
  std::vector<float> pair_logits;      ///< [pairs]
  /// [nodes, top], or a row for each of `top_for`: the likeliest targets among those to which the
  /// data has no edge, best first, and then -1. In a two-sided graph they are of the other side.
  std::vector<Index> top_nodes;
  std::vector<float> top_logits;
  /// The held-out links at one of whose ends there is no training link, scored against unlinked
  /// pairs with such an end. `validation` and `test` leave them out.
  std::optional<Metrics> validation_unseen, test_unseen;
  std::vector<TableEdge> table_edges;  ///< For related tables, these stand for `graph`.
  /// [outputs], or empty for zeros. A label is given where its logit is above its threshold, and
  /// the class is the one that is furthest above. They are set under Recipe::balanced_classes.
  std::vector<float> thresholds;
  std::vector<double> half_widths;  ///< Those of the model's Calibration, around `values`.
};

/// Applies the model to any graph with the same features. Where both name their features or their
/// classes, these are matched by name. An edge feature that the data lacks counts as missing.
CUGAT_EXPORT Prediction predict(const Model& model, const Dataset& dataset,
                                const PredictOptions& options = {});

}  // namespace cugat
