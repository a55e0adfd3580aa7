// GATv2Conv and TransformerConv as whole layers.
#include <algorithm>
#include <vector>

#include "kernels/base/runtime/arena.h"
#include "python/binding/whole_layer.h"

namespace {

using namespace cugat;

/// The order of the stacked linear maps. GATv2 has the first two, or only the first if it shares
/// its weights. Dot products have the first three, and the root's if it is added to the output.
enum Map : int { kKeys, kQueries, kValues, kRoot };

class WholeDynamic : public WholeLayer {
 public:
  explicit WholeDynamic(const CugatCall& call) : WholeLayer(call) {
    if (call.maps < 1 || call.maps > kRoot + 1) fail("a whole layer has one to four linear maps");
    Arena arena(call.saved);
    for (int map = 0; map < attended_maps(); ++map) {
      projected_[map] = arena.take<float>(nodes_, columns_);
    }
    attention_ = {
        .shape = shape_,
        .scoring = call.maps > kValues ? Scoring::dot : Scoring::gatv2,
        .queries = projected_[shares_weights() ? kKeys : kQueries],
        .keys = projected_[kKeys],
        .values = projected_[kValues],
        .attention = call.attention,
        .negative_slope = call.negative_slope,
        .edge_features = {call.edge_feature_count, call.edge_features, call.edge_projection},
        .dropout = {call.dropout, call.seed},
        .output = arena.take<float>(nodes_, columns_),
        .saved = arena.take<float>(nodes_, std::int64_t{2} * shape_.heads),
        .weights = call.weights};
    require_saved(arena.bytes());
  }

  void forward() {
    for (int map = 0; map < attended_maps(); ++map) project(map, projected_[map], false);
    attend(attention_);
    std::copy_n(static_cast<const float*>(attention_.output), elements(), call_.joined);
    if (call_.maps > kRoot) project(kRoot, call_.joined, true);
    if (call_.bias != nullptr) add_to_rows(call_.bias, call_.joined);
  }

  void backward() {
    const Buffer<float> keys = floats(nodes_, columns_);
    const Buffer<float> queries = floats(nodes_, columns_);
    const Buffer<float> values = floats(call_.maps > kValues ? nodes_ : 0, columns_);
    attend(DynamicAttentionBackward{
        .forward = attention_,
        .grad_output = call_.grad_joined,
        .grad_queries = queries.data(),
        .grad_keys = keys.data(),
        .grad_values = values.data(),
        .grad_attention = call_.grad_attention,
        .grad_edge_features = {call_.grad_edge_features, call_.grad_edge_projection}});
    if (shares_weights()) {
      for (std::int64_t i = 0; i < elements(); ++i) keys.data()[i] += queries.data()[i];
    }
    const float* const gradients[] = {keys.data(), queries.data(), values.data(),
                                      call_.grad_joined};
    for (int map = 0; map < call_.maps; ++map) project_backward(map, gradients[map]);
    if (call_.grad_bias != nullptr) sum_rows(call_.grad_joined, call_.grad_bias);
  }

 private:
  bool shares_weights() const { return call_.maps == 1; }
  int attended_maps() const { return std::min<int>(call_.maps, kRoot); }
  std::int64_t elements() const { return std::int64_t{nodes_} * columns_; }
  std::int64_t bias_offset(int map) const { return std::int64_t{map} * columns_; }
  std::int64_t weight_offset(int map) const { return bias_offset(map) * call_.inputs; }

  void attend(const auto& args) {
    Backend& backend = *engine_;  // Its calls check their arguments.
    const Buffer<std::byte> workspace = backend.allocate<std::byte>(
        backend.workspace_bytes(*call_.plan, shape_, call_.edge_feature_count));
    backend.run(*call_.plan, args, {workspace.data(), workspace.size()});
  }

  void project(int map, float* result, bool accumulate) {
    run(Multiply{.rows = nodes_,
                 .columns = columns_,
                 .depth = call_.inputs,
                 .left = call_.input,
                 .right = call_.map_weights + weight_offset(map),
                 .product = result,
                 .transpose_right = true,
                 .accumulate = accumulate});
    if (call_.map_biases != nullptr) add_to_rows(call_.map_biases + bias_offset(map), result);
  }

  void project_backward(int map, const float* gradient) {
    run(Multiply{columns_, call_.inputs, nodes_, gradient, call_.input,
                 call_.grad_map_weights + weight_offset(map), /*transpose_left=*/true});
    if (call_.map_biases != nullptr) sum_rows(gradient, call_.grad_map_biases + bias_offset(map));
    if (call_.grad_input == nullptr) return;
    run(Multiply{.rows = nodes_,
                 .columns = call_.inputs,
                 .depth = columns_,
                 .left = gradient,
                 .right = call_.map_weights + weight_offset(map),
                 .product = call_.grad_input,
                 .accumulate = map > 0});
  }

  // Both are products with a column of ones.
  void add_to_rows(const float* row, float* matrix) {
    run(Multiply{.rows = nodes_,
                 .columns = columns_,
                 .depth = 1,
                 .left = ones_.data(),
                 .right = row,
                 .product = matrix,
                 .accumulate = true});
  }
  void sum_rows(const float* matrix, float* row) {
    run(Multiply{1, columns_, nodes_, ones_.data(), matrix, row});
  }

  Index nodes_ = graph_.targets;
  std::vector<float> ones_ = std::vector<float>(nodes_, 1.0F);
  float* projected_[kRoot] = {};
  DynamicAttentionForward attention_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* cugat_whole_dynamic(CugatCall* call,
                                                                          LayerPass pass) {
  return WholeLayer::run_pass<WholeDynamic>(call, pass);
}
