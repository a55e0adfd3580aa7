#include "host/model/preprocess/prepared_data.h"

#include "host/model/preprocess/features.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// Up to this many inputs, gathering dense rows costs less than sorting a batch's non-zero entries.
constexpr Index kMaxDenseGathered = 256;

}  // namespace

PreparedData::PreparedData(std::shared_ptr<const Dataset> data, const Model& spec,
                           const Execution& execution, InputUse use)
    : visible(std::move(data)),
      dataset(*visible),
      threads(execution.threads),
      model(spec),
      scales_in_gather(use == InputUse::gathered && can_stay_unscaled(dataset, model)),
      scale(model) {
  model.tensors.clear();
  model.other_members.clear();
  if (dataset.nodes() == 0) fail("the data has no nodes");
  check_sizes(model);
  check_hops(model.preprocessing.hops);
  check_scaling(model.preprocessing, feature_count(model));
  edges = EdgeInputs(dataset, nodes_to_measure(dataset), model);
  Execution chosen = execution;
  if (use == InputUse::gathered && chosen.projection == Projection::automatic &&
      feature_count(model) <= kMaxDenseGathered) {
    chosen.projection = Projection::cublas;
  }
  inputs = model_inputs(dataset, model, edges, chosen, scales_in_gather);
}

}  // namespace cugat
