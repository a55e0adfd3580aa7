// GAT's scores of edge features. A strip of width 1 is a vector of heads.
#include "kernels/cpu/attention/edge_features.h"
#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

std::int64_t weight_count(const EdgeScoresBackward& args) {
  return std::int64_t{args.features.count} * args.heads;
}

}  // namespace

template <>
void run(const Context& context, const ScoreEdges& op) {
  const EdgeScoresForward& args = op.args;
  map_rows(context, op.edges, args.heads, 1, [=](const auto& strip, Index edge) {
    strip.store(args.edge_scores, edge, project_edge(strip, args.features, edge));
  });
}

template <>
std::size_t workspace_bytes(const ScoreEdgesBackward& op) {
  return SlabSums(nullptr, op.edges, weight_count(op.args)).bytes();
}

template <>
void run(const Context& context, const ScoreEdgesBackward& op) {
  const EdgeScoresBackward& args = op.args;
  const SlabSums slabs(context.workspace, op.edges, weight_count(args));
  const auto first_edge = [&](Index slab) { return std::int64_t{op.edges} * slab / slabs.count(); };
  for_each_task(context, slabs.count(), [&](Index slab) {
    const EdgeFeatureGradients grad{args.grad_features.values, slabs.start(slab)};
    const std::int64_t end = first_edge(slab + 1);
    for_each_strip(args.heads, 1, [&]<int N>(const Strip<N>& strip) {
      for (std::int64_t begin = first_edge(slab); begin < end; begin += kRunEdges) {
        const auto edges = static_cast<Index>(smaller<std::int64_t>(kRunEdges, end - begin));
        const auto edge_at = [&](Index i) { return static_cast<Index>(begin + i); };
        Block<N> gradients[kRunEdges];
        for (Index i = 0; i < edges; ++i)
          gradients[i] = strip.load(args.grad_edge_scores, edge_at(i));
        project_edges_backward(strip, args.features, grad, edges, edge_at, gradients);
      }
    });
  });
  slabs.add_up(context, 0, weight_count(args), args.grad_features.weight);
}

}  // namespace cugat::cpu::CUGAT_ISA
