// Staged attention, step 3. Backward is the same gather over the transpose.
#include "kernels/cpu/attention/pieces.h"
#include "kernels/cpu/dense/widened.h"
#include "kernels/cpu/runtime/prefetch.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

struct GatherRow {
  AggregateForward forward;
  Rows rows;
  const void* gathered;  ///< [neighbours, heads, width]
  Summed sums;
  float* grad_weights;  ///< [edges, heads], optional.
  DropoutMask mask{forward.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, const WorkItem& item) const {
    const auto add = [&](ValuesOf<S>& sum, Index entry) CUGAT_INLINED {
      prefetch(strip, gathered, *upcoming(rows, entry));
      const Index edge = rows.edge(entry);
      const Floats factors = dropout_factors(mask, edge, strip.head());
      const Floats weights = forward.heads_share_weights ? Floats{} + forward.weights[edge]
                                                         : strip.load_heads(forward.weights, edge);
      const ValuesOf<S> block = strip.load(gathered, rows.neighbours[entry]);
      sum += block * strip.spread(weights * factors);
      if (grad_weights != nullptr) {
        strip.sum_into(grad_weights, edge,
                       factors * strip.head_sums(block * strip.load(forward.values, item.row)));
      }
    };
    strip.store(sums.of(item), 0, sum_entries<ValuesOf<S>>(item, add));
  }
};

void gather(const Context& context, const GatherRow& row) {
  for_each_piece<Strips::wide>(context, row.rows, row.forward.shape.heads, row.forward.shape.width,
                               row);
  row.sums.add_pieces(context, row.rows);
}

}  // namespace

template <>
void run(const Context& context, const OnGraph<AggregateForward>& op) {
  const auto& [graph, args] = op;
  Widened wide(context, graph, args.shape);
  const Summed sums(wide.write(args.output, graph.targets),
                    Partials(context.workspace, graph, args.shape).sums[0], args.shape);
  gather(context, {args, graph.incoming, wide.read(args.values, graph.sources), sums, nullptr});
  wide.finish();
}

template <>
void run(const Context& context, const OnGraph<AggregateBackward>& op) {
  auto [graph, args] = op;
  const Shape& shape = args.forward.shape;
  Widened wide(context, graph, shape);
  args.forward.values = wide.read(args.forward.values, graph.sources);
  const Summed sums(wide.write(args.grad_values, graph.sources),
                    Partials(context.workspace, graph, shape).sums[0], shape);
  gather(context, {args.forward, graph.outgoing, wide.read(args.grad_output, graph.targets), sums,
                   args.grad_weights});
  wide.finish();
}

}  // namespace cugat::cpu::CUGAT_ISA
