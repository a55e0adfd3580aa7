#include "host/model/stages/stages.h"

namespace cugat {

Stage inputs_stage(Index inputs, Index heads) {
  return {"inputs", [=](PassBuilder& pass, const Activations& /*nothing*/) {
            const BatchView& batch = pass.batch;
            const Dropout dropout = pass.dropout({&DropoutRates::input, 0, heads});
            Activations flow{batch.computed_inputs(), {1, inputs}, writable(batch.inputs)};
            if (batch.sparse_inputs) {  // The projection draws the mask as it goes.
              flow.sparse = OnGraph{batch.sparse_inputs->view, SparseInput{flow.values, dropout}};
              flow.transposed_values = batch.transposed_inputs;
            } else if (dropout.rate > 0) {
              const Epilogue dropped{.activated = pass.lasting(flow.rows, flow.columns()),
                                     .dropout = dropout};
              pass.forward(Activate{flow.rows, flow.columns(), flow.values, dropped});
              flow.values = dropped.activated;
            }
            return flow;
          }};
}

}  // namespace cugat
