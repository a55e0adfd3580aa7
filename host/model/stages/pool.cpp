// Attention pooling is a product for the nodes' logits and the staged softmax over each graph,
// whose weights the pooling kernel then takes.
#include <cmath>

#include "host/model/stages/projection.h"
#include "host/model/stages/stages.h"

namespace cugat {

Stage pool_stage(TensorTable& table, const Heads& heads, const Readout& readout) {
  const Pooling kind = readout.pooling;
  Parameter gate;
  if (kind == Pooling::attention) {
    gate = table.add({.name = "pool.gate.weight",
                      .outputs = heads,
                      .shape = {1, heads.columns()},
                      .bound = 1 / std::sqrt(heads.columns())});
  }
  const bool sums = kind == Pooling::sum || kind == Pooling::mean_and_sum;
  const Pool shape{heads.padded_columns(), kind != Pooling::sum,
                   sums ? 1 / readout.typical_nodes : 0.0F};

  return {"pool", [=](PassBuilder& pass, const Activations& input) {
            const GraphMembers& members = pass.batch.members;
            const GraphView& graphs = members.graph.view;
            const Activations output = pass.output(graphs.targets, pooled_heads(heads, kind), {});
            const SideProduct logits{input.rows, input.columns(), 1, input.values, gate};
            Pool pool = shape;
            pool.input = input.values;
            pool.output = output.values;
            if (gate) {
              float* weights = pass.lasting(input.rows);
              logits.forward(pass, weights);
              pass.forward(OnGraph{graphs, SoftmaxForward{1, weights, weights}});
              pass.pooling_weights = pool.weights = weights;
            }
            pass.forward(OnGraph{graphs, pool});
            if (!pass.training()) return output;

            float* per_node = gate ? pass.temporary(input.rows) : nullptr;
            pass.backward(PoolBackward{pool, input.rows, members.graph.live_edges, members.graph_of,
                                       members.offsets, output.gradient, input.gradient, per_node});
            if (!gate) return output;
            pass.backward(OnGraph{graphs, SoftmaxBackward{1, pool.weights, per_node, per_node}});
            logits.backward(pass, per_node, input.gradient);
            return output;
          }};
}

}  // namespace cugat
