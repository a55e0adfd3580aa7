#include "host/model/preprocess/prepared_data.h"

#include <system_error>

#include "host/model/preprocess/features.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr int kMaxHops = 100;
/// Up to this many inputs, to gather a batch's zeros costs less than to sort its other entries.
constexpr Index kMaxDenseGathered = 256;

void check_hops(int hops) {
  if (hops != kAllHops && (hops < 1 || hops > kMaxHops)) {
    fail("the number of hops must be from 1 to ", kMaxHops, ", or all, not ", hops);
  }
}

}  // namespace

PreparedData::PreparedData(std::shared_ptr<const Dataset> data, const Model& spec,
                           const Execution& execution, InputUse use)
    : visible(std::move(data)),
      dataset(*visible),
      threads(execution.threads),
      model(without_tensors(spec)),
      leaves_features(use == InputUse::gathered && can_stay_unscaled(dataset, model)),
      scale(model) {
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
  inputs = model_inputs(dataset, model, edges, chosen, leaves_features);
}

}  // namespace cugat
