// Pooling each graph's rows. Forward is a walk over the graph's nodes, so the plan packs small
// graphs and cuts a large one among blocks as it does a hub. Backward, a lane group takes a node.
#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {
namespace {

class PoolGraph {
 public:
  using Args = Pool;
  static constexpr int kPack = 4;
  static constexpr bool kServesMany = false;

  struct State {
    Pack<kPack> sum{};
    Index nodes = 0;

    __device__ __forceinline__ void merge(const State& other) {
      sum.add(other.sum);
      nodes += other.nodes;
    }
  };

  struct Entry {
    Float4::Word values;
    float weight;
  };

  __device__ __forceinline__ PoolGraph(const Pool& op, Index graph, const Lane& lane)
      : op_(op), lane_(lane), graph_(graph) {}

  __device__ __forceinline__ Entry load(Index /*neighbour*/, Index node) const {
    return {Float4::load_word(op_.input, lane_.element(node)),
            op_.weights != nullptr ? op_.weights[node] : 1.0F};
  }

  static __device__ __forceinline__ void add(State& state, const Entry& entry, bool valid) {
    state.sum.add(Float4::unpack(entry.values), valid ? entry.weight : 0.0F);
    state.nodes += valid ? 1 : 0;
  }

  __device__ __forceinline__ void finish(const State& state) const {
    const auto store = [&](Index row, float factor) {
      Float4::store(op_.output, lane_.element(row), state.sum * factor);
    };
    if (op_.mean) store(op_.mean_row(graph_), op_.mean_factor(state.nodes));
    if (op_.sums()) store(op_.sum_row(graph_), op_.sum_scale);
  }

 private:
  const Pool& op_;
  Lane lane_;
  Index graph_;
};

class UnpoolNode {
 public:
  using Args = PoolBackward;
  static constexpr int kPack = 4;
  static constexpr bool kServesMany = false;
  static constexpr int kSums = 1;

  __device__ __forceinline__ UnpoolNode(const Args& op, Index node, const Lane& lane)
      : op_(op), lane_(lane), node_(node) {}

  /// Returns the lane's share of the weight's gradient.
  __device__ __forceinline__ Pack<1> finish() const {
    const Pool& pool = op_.forward;
    Pack<kPack> gradient{};
    Pack<1> grad_weight{};
    if (op_.live_nodes == nullptr || node_ < *op_.live_nodes) {
      const Index graph = op_.graph_of[node_];
      if (pool.mean) {
        const Pack<kPack> of_mean = load(op_.grad_output, pool.mean_row(graph));
        gradient = of_mean * op_.share(node_, graph);
        if (pool.weights != nullptr) grad_weight[0] = of_mean.dot(load(pool.input, node_));
      }
      if (pool.sums()) gradient.add(load(op_.grad_output, pool.sum_row(graph)), pool.sum_scale);
    }
    Float4::store(op_.grad_input, lane_.element(node_), gradient);
    return grad_weight;
  }

  static __device__ __forceinline__ void close(const Args& op, Index node, const Lane& /*lane*/,
                                               const Pack<1>& sums) {
    if (op.forward.weights != nullptr) op.grad_weights[node] = sums[0];
  }

 private:
  __device__ __forceinline__ Pack<kPack> load(const float* matrix, Index row) const {
    return Float4::load(matrix, lane_.element(row));
  }

  const Args& op_;
  Lane lane_;
  Index node_;
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<Pool>& op) {
  reduce_rows<PoolGraph>(context, op.graph.incoming, 1, op.args.columns, op.args);
}

template <>
void run(const Context& context, const PoolBackward& op) {
  map_rows<UnpoolNode>(context, op.nodes, 1, op.forward.columns, op);
}

}  // namespace cugat::cuda
