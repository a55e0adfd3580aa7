#include "host/model/stages/stages.h"

namespace cugat {

Stage mean_heads_stage() {
  return {"readout", [](PassBuilder& pass, const Activations& input) {
            const Index heads = input.heads.count;
            if (heads == 1) return input;
            const Activations mean = pass.output(input.rows, {1, input.heads.width}, input);
            pass.forward(MeanHeads{mean.rows, heads, mean.columns(), input.values, mean.values});
            if (pass.training()) {
              pass.backward(MeanHeadsBackward{mean.rows, heads, mean.columns(), mean.gradient,
                                              input.gradient});
            }
            return mean;
          }};
}

}  // namespace cugat
