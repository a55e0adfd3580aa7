#include "host/model/stages/stages.h"

namespace cugat {

Stage inputs_stage(Index inputs, Index heads) {
  return {"inputs", [=](PassBuilder& pass, const Activations& /*nothing*/) {
            const BatchView& batch = pass.batch;
            const Dropout dropout = pass.dropout({&DropoutRates::input, 0, heads});
            Activations output{batch.computed_inputs(), {1, inputs}, writable(batch.inputs)};
            if (batch.sparse_inputs) {  // The projection draws the mask as it goes.
              output.sparse =
                  OnGraph{batch.sparse_inputs->view, SparseInput{output.values, dropout}};
              output.transposed_values = batch.transposed_inputs;
            } else if (dropout.rate > 0) {
              const Epilogue dropped{.activated = pass.lasting(output.rows, output.columns()),
                                     .dropout = dropout};
              pass.forward(Activate{output.rows, output.columns(), output.values, dropped});
              output.values = dropped.activated;
            }
            return output;
          }};
}

}  // namespace cugat
