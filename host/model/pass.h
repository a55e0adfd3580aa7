// One pass of a model over a batch: its stages' operations, with all their arguments bound.
#pragma once

#include "host/model/network.h"

namespace cugat {

class Pass {
 public:
  /// Lays the pass's arrays out in `scratch`, which other passes may use in turn. If that is null,
  /// only `scratch_bytes` is of use.
  Pass(Engine& engine, const Network& network, const BatchView& batch, const PassOptions& options,
       std::byte* scratch);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  const Sequence& steps() const { return steps_; }
  void enqueue() const { engine_->enqueue(steps_); }

  /// What the last stage gives.
  const Activations& output() const { return output_; }

  // These wait for the pass and download its results: all rows, or the first `rows`.
  /// [rows, outputs]. Throws Error if any is not finite.
  std::vector<float> logits(std::optional<Index> rows = std::nullopt) const;
  /// [rows, columns]: what the last layer reads.
  std::vector<float> embeddings(std::optional<Index> rows = std::nullopt) const {
    return download(embeddings_, rows);
  }
  /// [nodes], or null.
  const float* pooling_weights() const { return pooling_weights_; }
  /// [edges, heads], if the attention is learned and the weights were kept.
  const float* attention_weights(std::size_t layer) const { return attention_weights_[layer]; }

 private:
  void build(const Network& network, PassBuilder& builder, std::byte* workspace);
  std::vector<float> download(const Activations& array, std::optional<Index> rows) const;

  Engine* engine_;
  Sequence steps_;
  Activations embeddings_, output_;
  std::vector<const float*> attention_weights_;
  const float* pooling_weights_ = nullptr;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace cugat
