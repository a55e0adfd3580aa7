#include "host/model/stages/stages.h"

namespace cugat {

Stage inputs_stage(Index inputs, Index heads) {
  return {"inputs", [=](PassBuilder& pass, const Activations& /*nothing*/) {
            const BatchView& batch = pass.batch;
            const Dropout dropout = pass.dropout({&DropoutRates::input, 0, heads});
            Activations activations{batch.computed_inputs(), {1, inputs}, writable(batch.inputs)};
            if (batch.sparse_inputs) {  // The projection draws the mask as it goes.
              activations.sparse =
                  OnGraph{batch.sparse_inputs->view, SparseInput{activations.values, dropout}};
              activations.transposed_values = batch.transposed_inputs;
            } else if (dropout.rate > 0) {
              const Epilogue dropped{
                  .activated = pass.lasting(activations.rows, activations.columns()),
                  .dropout = dropout};
              pass.forward(
                  Activate{activations.rows, activations.columns(), activations.values, dropped});
              activations.values = dropped.activated;
            }
            return activations;
          }};
}

}  // namespace cugat
