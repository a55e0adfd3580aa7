// The model, written once: the operations of a pass over a batch, with all their arguments bound.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "host/model/batch.h"
#include "host/model/parameters.h"
#include "kernels/base/arena.h"

namespace cugat {

struct DropoutRates {
  float input = 0.0F;
  float attention = 0.0F;
  float feature = 0.0F;
};

struct PassOptions {
  Attention attention = Attention::learned;
  Kernels kernels = Kernels::fused;
  std::vector<LayerParameters> parameters;
  bool keep_weights = false;  ///< Compute the attention weights even if the kernels are fused.

  /// With a schedule the pass takes the loss: as a training step if it also has `gradients` to
  /// fill, else as the validation that ends an epoch.
  std::optional<Schedule> schedule;
  std::vector<LayerParameters> gradients;
  DropoutRates dropout;
  const std::uint64_t* dropout_seed = nullptr;
  Index batch = 0;
};

/// Tells apart the dropout masks of one epoch.
enum class DropoutSite : std::uint32_t { input, attention, feature };
std::uint32_t dropout_site(Index batch, std::size_t layer, DropoutSite site);

class Pass {
 public:
  /// Lays its arrays out in `scratch`, which other passes may use in turn. Over a null block it
  /// only finds its size.
  Pass(Engine& engine, const Batch& batch, PassOptions options, std::byte* scratch);

  std::size_t scratch_bytes() const { return arena_.bytes(); }
  void enqueue() const;
  std::vector<Operation> operations() const;
  std::byte* workspace() const { return workspace_; }

  // These wait for the pass and read what it left.
  /// A hidden layer's output: [rows, heads, width], for heads of that true width.
  std::vector<float> activations(std::size_t layer, Index width) const;
  /// [rows, outputs]. Throws Error if any is not finite.
  std::vector<float> logits() const;
  /// [edges, heads], if the attention is learned and the weights were kept.
  std::vector<float> attention_weights(std::size_t layer) const;

 private:
  struct Stage {
    std::string name;
    std::vector<Operation> steps;
  };
  /// What a layer's forward pass leaves for the next layer and for its backward pass.
  struct Tape {
    const float* input = nullptr;
    Projected projected;
    AttentionForward attention;
    float* weights = nullptr;
    Epilogue epilogue;
  };

  void forward(std::size_t layer);
  void project(std::size_t layer, Tape& tape);
  void attend(std::size_t layer, Tape& tape);
  void take_loss();
  void backward(std::size_t layer);
  void attend_backward(std::size_t layer, float* grad_values, const ScoreGradients& grad_scores);
  void project_backward(std::size_t layer, const float* grad_projected);

  bool training() const { return !options_.gradients.empty(); }
  bool learned() const { return options_.attention == Attention::learned; }
  bool fused() const { return learned() && options_.kernels == Kernels::fused; }
  bool sparse(std::size_t layer) const { return layer == 0 && batch_->sparse_inputs; }
  const GraphView& graph(std::size_t layer) const { return batch_->layers[layer].data().view; }
  Dropout dropout(std::size_t layer, DropoutSite site, float rate) const;
  SparseInput sparse_input() const;
  AggregateForward aggregation(const Tape& tape) const;
  float* take(Index rows, Index columns) { return arena_.take<float>(rows, columns); }
  void add(const Operation& op) { stages_.back().steps.emplace_back(op); }
  void add(std::size_t layer, const auto& op) { add(OnGraph{graph(layer), op}); }
  std::size_t workspace_bytes() const;

  Engine* engine_;
  const Batch* batch_;
  PassOptions options_;
  Arena arena_;
  std::vector<Tape> tapes_;
  std::vector<Stage> stages_;
  std::byte* workspace_ = nullptr;
};

}  // namespace cugat
