#include "host/infer/members.h"

#include "host/model/values.h"

namespace cugat {

void infer_members(const Inference& first, const Model& model, Prediction& prediction,
                   const std::function<void(const Inference&, Prediction&)>& infer) {
  infer(first, prediction);
  if (model.other_members.empty()) return;
  PredictOptions options = first.options;
  options.attention = options.embeddings = false;
  const TensorTable& table = first.network.tensors;
  std::vector<double> sums(prediction.logits.begin(), prediction.logits.end());
  for (std::size_t member = 1; member < member_count(model); ++member) {
    const Buffer<float> parameters =
        first.engine.upload(table.flatten(tensors_of(model, table, member)));
    PassOptions pass = first.pass;
    pass.parameters = parameters.data();
    pass.keep_weights = false;
    Prediction own;
    infer({first.engine, first.prepared, first.network, options, pass, first.slice_size}, own);
    for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += own.logits[at];
  }
  for (std::size_t at = 0; at < sums.size(); ++at)
    prediction.logits[at] = static_cast<float>(sums[at] / static_cast<double>(member_count(model)));
}

}  // namespace cugat
