// The kinds of stage, one to a file. Each adds its tensors to `table`, under `name` and a dot.
#pragma once

#include "host/model/stage.h"

namespace cugat {

/// The first stage: the batch's inputs, with dropout. `heads` are those of the layer that follows.
Stage inputs_stage(Index inputs, Index heads);

struct AttentionStage {
  std::size_t layer = 0;  ///< Which of the batch's graphs it walks.
  Heads inputs;
  Heads outputs;
  Attention attention = Attention::learned;
  Residual residual = Residual::none;
  Activation activation = Activation::none;
  OutputDropout dropout;
  bool gives_logits = false;        ///< Its heads are then averaged.
  Index edge_inputs = 0;            ///< The columns of BatchView::edge_inputs that the scores read.
  bool starts_as_identity = false;  ///< Its matrices do.
};
/// The paper's layer: projection, attention, bias, residual, activation and dropout.
Stage attention_stage(TensorTable& table, const std::string& name, const AttentionStage& layer);
/// The same with GATv2 or dot-product scores. It takes dense rows, and projects its residual.
Stage dynamic_attention_stage(TensorTable& table, const std::string& name,
                              const AttentionStage& layer);

struct TableTensors;

/// The first stage over related tables, and one of their blocks.
Stage table_encoder_stage(std::shared_ptr<const TableTensors> tensors);
Stage table_attention_stage(std::shared_ptr<const TableTensors> tensors, std::size_t block);

struct LinearStage {
  Heads inputs;
  Heads outputs;
  Activation activation = Activation::none;
  OutputDropout dropout;
  bool gives_logits = false;
  /// If not 0, the batch's known labels, of this many columns, are projected and added too.
  Index label_columns = 0;
  bool labels_are_targets = false;  ///< Of a regression, and so in the targets' units.
  bool starts_as_identity = false;
};
/// Projection, bias, activation and dropout.
Stage linear_stage(TensorTable& table, const std::string& name, const LinearStage& layer);

/// Adds its input to the residual stream, or starts the stream with it, and gives the stream's
/// LayerNorm. `next_layer` is the attention layer that follows, if one does.
Stage normalize_stage(TensorTable& table, const std::string& name, const Heads& heads,
                      std::optional<std::size_t> next_layer);

/// The readout of the paper's model. With one head it does nothing.
Stage mean_heads_stage();

constexpr Heads pooled_heads(const Heads& heads, Pooling pooling) {
  return {heads.count * (pooling == Pooling::mean_and_sum ? 2 : 1), heads.width};
}
/// From the rows of nodes to a row of pooled_heads for each graph.
Stage pool_stage(TensorTable& table, const Heads& heads, const Readout& readout);

inline constexpr const char* kThresholdTensor = "decoder.threshold";
/// From the nodes' one or two vectors to the logits of the batch's pairs.
Stage decoder_stage(TensorTable& table);

/// Scales each of the nodes' one or two vectors to a length of 1.
Stage unit_stage();
/// In a ranker's training: takes the vectors' loss, and gives the features of the scorer's pairs.
Stage ranking_stage(const PairLayout& layout);

/// The loss of a training step, or the metrics of a validation. It comes last, and passes the
/// logits on.
Stage objective_stage();

/// The operations that take an epoch's validation metrics, and end it.
std::vector<Operation> validation_operations(Validate metrics, Index negatives,
                                             const Schedule& schedule);

}  // namespace cugat
