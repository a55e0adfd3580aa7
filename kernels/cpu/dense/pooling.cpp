#include "kernels/cpu/attention/pieces.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

struct PoolGraph {
  Pool op;
  float* partials;

  template <int N>
  CUGAT_PORTABLE void operator()(const Strip<N>& strip, const WorkItem& item) const {
    const auto sum = sum_entries<Block<N>>(item, [&](Block<N>& sums, Index node) {
      sums += strip.load(op.input, node) * (op.weights != nullptr ? op.weights[node] : 1.0F);
    });
    is_piece(item) ? strip.store(partials, item.partial, sum) : finish(strip, item, sum);
  }

  template <int N>
  CUGAT_PORTABLE void operator()(const Strip<N>& strip, const SplitRow& graph) const {
    finish(strip, graph.whole,
           graph.sum([&](Index piece) CUGAT_INLINED { return strip.load(partials, piece); }));
  }

  template <int N>
  CUGAT_PORTABLE void finish(const Strip<N>& strip, const WorkItem& graph,
                             const Block<N>& sum) const {
    if (op.mean)
      strip.store(op.output, op.mean_row(graph.row), sum * op.mean_factor(graph.end - graph.begin));
    if (op.sums()) strip.store(op.output, op.sum_row(graph.row), sum * op.sum_scale);
  }
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<Pool>& walk) {
  const auto& [graph, op] = walk;
  const PoolGraph pool{op, Partials(context.workspace, graph, shape_of(op)).sums[0]};
  for_each_piece(context, graph.incoming, 1, op.columns, pool);
  for_each_split_row(context, graph.incoming, 1, op.columns, pool);
}

template <>
void run(const Context& context, const PoolBackward& op) {
  const Index nodes = Extent{op.nodes, op.live_nodes}.live();
  map_rows(context, nodes, 1, op.forward.columns, [op]<int N>(const Strip<N>& strip, Index node) {
    const Pool& pool = op.forward;
    const Index graph = op.graph_of[node];
    Block<N> gradient{};
    if (pool.mean) {
      const Block<N> of_mean = strip.load(op.grad_output, pool.mean_row(graph));
      gradient = of_mean * op.share(node, graph);
      if (pool.weights != nullptr)
        strip.sum_into(op.grad_weights, node, (of_mean * strip.load(pool.input, node)).total());
    }
    if (pool.sums()) gradient += strip.load(op.grad_output, pool.sum_row(graph)) * pool.sum_scale;
    strip.store(op.grad_input, node, gradient);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
