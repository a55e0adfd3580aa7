// A model is a list of stages. Making a stage declares its tensors; `emit` then gives its
// operations for one pass, forward and backward together. The stages themselves are in stages/.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cugat/trainer.h"
#include "host/model/batch_view.h"
#include "host/model/tensors.h"
#include "kernels/base/batching/batch_builder.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

inline constexpr std::size_t kMaxLayers = 256;

struct DropoutRates {
  float input = 0.0F;
  float attention = 0.0F;
  float feature = 0.0F;
  float block = 0.0F;
  bool mask_per_head = false;  ///< Of `input`.
  float labels = 0.0F;         ///< Of all of a step's known labels at once.
};

inline DropoutRates dropout_of(const Recipe& recipe) {
  return {recipe.input_dropout, recipe.attention_dropout, recipe.feature_dropout,
          recipe.block_dropout, recipe.mask_per_head,     recipe.blind_steps};
}

/// With a layer's number, these tell apart the dropout masks of one step.
enum class DropoutSite : std::uint32_t { input, attention, feature };

constexpr std::uint32_t dropout_site(Index batch, std::size_t layer, DropoutSite site) {
  return static_cast<std::uint32_t>((batch * kMaxLayers + layer) * 3) +
         static_cast<std::uint32_t>(site);
}

/// The dropout that a stage applies to its own output.
struct OutputDropout {
  float DropoutRates::* rate = nullptr;  ///< Null for none.
  std::size_t layer = 0;  ///< The layer that reads the output, whose input mask this is.
  Index heads = 1;  ///< Of that layer, which does the dropping itself if each head has a mask.
};

enum class Purpose {
  predict,
  validate,  ///< Also takes the validation metrics, or stores its logits for them.
  train,     ///< Also takes the loss, and every parameter's gradient.
};

/// Stages [begin, end) of a network. Unless they are the first, the batch's inputs are the rows
/// that the stages before them gave, with the residual stream added.
struct Segment {
  std::size_t begin = 0;
  std::size_t end = 0;
  Heads inputs;
  bool attends = false;
};

struct PassOptions {
  Purpose purpose = Purpose::predict;
  Kernels kernels = Kernels::fused;
  float* parameters = nullptr;  ///< The flat array.
  bool keep_weights = false;    ///< Compute the attention weights even if the kernels are fused.
  Schedule schedule;            ///< Unless predicting.

  // For training.
  float* gradients = nullptr;
  DropoutRates dropout;
  Index batch = 0;

  std::optional<Segment> segment;  ///< Unset for all stages.
  Precision precision = Precision::fp32;
};

/// The rows that one stage hands to the next. A stage may read only the first of them.
struct Activations {
  RowCount rows;
  Heads heads;
  float* values = nullptr;    ///< [rows, padded columns], unless `sparse` is set.
  float* gradient = nullptr;  ///< Where the next stage leaves it, if `wants_gradient`.
  bool wants_gradient = false;
  std::optional<OnGraph<SparseInput>> sparse;

  // The residual stream, which a block's attention passes on untouched.
  float* stream = nullptr;
  float* stream_gradient = nullptr;
  bool has_stream = false;

  const float* transposed_values = nullptr;  ///< As in BatchView, if `sparse` is set.

  Index columns() const { return heads.padded_columns(); }
};

/// A batch's inputs as Activations::values. No stage writes to its input.
inline float* writable(const float* inputs) { return const_cast<float*>(inputs); }

/// What a stage sees of the pass that is being built. While a pass is only being sized, every
/// pointer that this gives is null.
class PassBuilder {
 public:
  /// `lasting` and `temporary` are where the two kinds of scratch start.
  PassBuilder(const Engine& on, const BatchView& of, const TensorTable& table,
              const PassOptions& with, std::byte* lasting, std::byte* temporary)
      : engine(on),
        batch(of),
        options(with),
        table_(table),
        lasting_(lasting),
        temporary_start_(temporary) {}

  const Engine& engine;
  const BatchView& batch;
  const PassOptions& options;

  bool training() const { return options.purpose == Purpose::train; }
  const GraphView& graph(std::size_t layer) const { return batch.layers[layer].view; }
  float* value(const Parameter& parameter) const {
    return table_.locate(options.parameters, parameter);
  }
  float* gradient(const Parameter& parameter) const {
    return table_.locate(options.gradients, parameter);
  }

  Dropout dropout(float rate, std::size_t layer, DropoutSite site) const {
    const RunState* state = options.schedule.state;
    return {rate, state != nullptr ? &state->dropout_seed : nullptr,
            dropout_site(options.batch, layer, site)};
  }
  Dropout dropout(const OutputDropout& of) const {
    const bool applies = of.rate != nullptr && !masks_each_head(of.heads);
    return dropout(applies ? options.dropout.*of.rate : 0.0F, of.layer, DropoutSite::input);
  }
  /// Whether a layer of this many heads drops its inputs by a mask for each.
  bool masks_each_head(Index heads) const {
    return options.dropout.mask_per_head && options.dropout.input > 0 && heads > 1;
  }
  /// Which training nodes show the model their labels in this step.
  Dropout shown_labels() const {
    return dropout(training() && batch.shows_labels ? 0.5F : 0.0F, kMaxLayers - 1,
                   DropoutSite::feature);
  }

  /// Scratch that lasts to the end of the pass. Also for what may be written in a launch of a
  /// neighbouring stage: see Engine::enqueue.
  template <class T = float>
  T* lasting(std::int64_t rows, std::int64_t columns = 1) {
    return lasting_.take<T>(rows, columns);
  }
  /// Scratch that lasts within this stage's forward operations, or within its backward ones.
  template <class T = float>
  T* temporary(std::int64_t rows, std::int64_t columns = 1) {
    T* array = temporary_.take<T>(rows, columns);
    temporary_bytes_ = std::max(temporary_bytes_, temporary_.bytes());
    return array;
  }
  /// Scratch that lasts from this stage's forward operations to its backward ones.
  template <class T = float>
  T* saved(std::int64_t rows, std::int64_t columns = 1) {
    return training() ? lasting<T>(rows, columns) : temporary<T>(rows, columns);
  }
  /// A stage's output, with room for its gradient. It carries `input`'s residual stream on.
  Activations output(RowCount rows, const Heads& heads, const Activations& input) {
    const Index columns = heads.padded_columns();
    float* values = lasting(rows, columns);
    float* gradient = training() ? lasting(rows, columns) : nullptr;
    return {rows,
            heads,
            values,
            gradient,
            training(),
            std::nullopt,
            input.stream,
            input.stream_gradient,
            input.has_stream};
  }

  /// The operations that `plan` gives a BatchBuilder, whose arrays are temporary.
  template <class Plan>
  std::vector<Operation> planned(const Plan& plan) {
    BatchBuilder sizing(engine, nullptr);
    plan(sizing);
    BatchBuilder builder(engine, temporary<std::byte>(static_cast<std::int64_t>(sizing.bytes())));
    plan(builder);
    return builder.operations();
  }

  // These add the current stage's operations, in the order in which they are to run.
  void forward(const Operation& op) { forward_.push_back({op, nullptr, stage_ + " forward"}); }
  void backward(const Operation& op) { backward_.push_back({op, nullptr, stage_ + " backward"}); }

  /// For each attention stage, [edges, heads] if the weights are learned and kept.
  std::vector<const float*> attention_weights;
  const float* pooling_weights = nullptr;  ///< [rows], under Pooling::attention.

 private:
  friend class Pass;

  const TensorTable& table_;
  Arena lasting_;
  std::byte* temporary_start_;
  Arena temporary_;
  std::size_t temporary_bytes_ = 0;
  std::string stage_;            ///< The name of the current stage.
  Sequence forward_, backward_;  ///< Of all stages so far, and of the current one.
};

struct Stage {
  std::string name;  ///< For profilers.
  std::function<Activations(PassBuilder& pass, const Activations& input)> emit;
};

}  // namespace cugat
