// GATConv as a whole layer.
#include <algorithm>
#include <vector>

#include "kernels/base/runtime/arena.h"
#include "python/binding/whole_layer.h"

namespace {

using namespace cugat;

class WholeGat : public WholeLayer {
 public:
  /// `saved` holds the projection, its scores, the output before the bias, and the kernel's own.
  explicit WholeGat(const CugatCall& call) : WholeLayer(call) {
    Arena arena(call_.saved);
    const Index nodes = graph_.sources;
    auto* values = arena.take<float>(nodes, columns_);
    projected_ = {
        .rows = nodes,
        .heads = shape_.heads,
        .width = shape_.width,
        .parameters = {call_.source_vector, call_.target_vector, no_bias_.data(), no_bias_.data()},
        .projected = values,
        .values = values,
        .source_scores = arena.take<float>(nodes, shape_.heads),
        .target_scores = arena.take<float>(nodes, shape_.heads)};
    attention_ = {.shape = shape_,
                  .scores = {projected_.source_scores, projected_.target_scores, call_.edge_scores,
                             call_.negative_slope},
                  .values = values,
                  .dropout = {call_.dropout, call_.seed},
                  .output = arena.take<float>(nodes, columns_),
                  .saved = arena.take<std::byte>(
                      static_cast<std::int64_t>(engine_->saved_bytes(nodes, shape_)))};
    require_saved(arena.bytes());
  }

  void forward() {
    const Buffer<float> transposed = floats(call_.inputs, columns_);
    for (std::int64_t input = 0; input < call_.inputs; ++input) {
      for (std::int64_t column = 0; column < columns_; ++column) {
        transposed.data()[input * columns_ + column] = call_.weight[column * call_.inputs + input];
      }
    }
    run(ProjectDense{call_.inputs, call_.input, transposed.data(), projected_});
    const Epilogue add_bias{.activated = call_.joined, .bias = call_.bias};
    run(OnGraph{graph_, Attend{attention_, add_bias}});
  }

  void backward() {
    const Index nodes = graph_.sources;
    const Buffer<float> gradient = floats(nodes, columns_);  // Of the values, then the projection.
    const Buffer<float> grad_source = floats(nodes, shape_.heads);
    const Buffer<float> grad_target = floats(nodes, shape_.heads);
    const Buffer<float> unused = floats(2, shape_.heads);  // The scores' biases are not learned.
    const Buffer<float> unused_bias = floats(call_.grad_bias == nullptr ? 1 : 0, columns_);
    const ScoreGradients grad_scores{grad_source.data(), grad_target.data(),
                                     call_.grad_edge_scores};
    run(OnGraph{graph_,
                AttendBackward{{attention_, call_.grad_joined, gradient.data(), grad_scores}}});
    run(ScoresBackward{
        .forward = projected_,
        .targets = nodes,
        .grad_source_scores = grad_scores.source,
        .grad_target_scores = grad_scores.target,
        .grad_output = call_.grad_joined,
        .gradient = gradient.data(),
        .grad_parameters = {call_.grad_source_vector, call_.grad_target_vector, unused.data(),
                            unused.data() + shape_.heads},
        .grad_bias = call_.grad_bias != nullptr ? call_.grad_bias : unused_bias.data()});
    run(Multiply{columns_, call_.inputs, nodes, gradient.data(), call_.input, call_.grad_weight,
                 /*transpose_left=*/true});
    if (call_.grad_input == nullptr) return;
    run(Multiply{nodes, call_.inputs, columns_, gradient.data(), call_.weight, call_.grad_input});
  }

 private:
  std::vector<float> no_bias_ = std::vector<float>(std::max(shape_.heads, 0));
  Projected projected_;
  AttentionForward attention_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* cugat_whole_gat(CugatCall* call,
                                                                      LayerPass pass) {
  return WholeLayer::run_pass<WholeGat>(call, pass);
}
