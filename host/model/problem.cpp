#include "host/model/problem.h"

#include <algorithm>

#include "host/model/features.h"
#include "host/model/layers.h"
#include "host/model/reach.h"
#include "kernels/base/fail.h"

namespace cugat {
namespace {

void check(const Preprocessing& preprocessing, Index inputs) {
  const int hops = preprocessing.hops;
  if (hops != kAllHops && (hops < 1 || hops > kMaxHops)) {
    fail("the number of hops must be from 1 to ", kMaxHops, ", or all, not ", hops);
  }
  if (preprocessing.mean.empty() && preprocessing.deviation.empty()) return;
  if (std::ssize(preprocessing.mean) != inputs || std::ssize(preprocessing.deviation) != inputs ||
      !std::ranges::all_of(preprocessing.deviation, [](float value) { return value > 0; })) {
    fail("standardising ", inputs, " features needs a mean and a positive deviation for each");
  }
}

}  // namespace

Problem::Problem(const Dataset& data, const Model& blueprint, Projection projection)
    : dataset(data),
      model{sizes_of(blueprint.layers), blueprint.attention,   blueprint.task,
            blueprint.preprocessing,    blueprint.class_names, blueprint.feature_names,
            blueprint.encoding} {
  if (dataset.nodes() == 0) fail("the data has no nodes");
  check(model.preprocessing, model.layers.front().inputs);
  inputs = model_inputs(dataset, model, projection);
  truth = truth_for(dataset, model);
}

std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info) {
  std::unique_ptr<Engine> engine;
  if (execution.device != Device::cpu) {
    try {
      engine = cuda_engine(execution);
    } catch (const Error& error) {
      if (execution.device == Device::cuda) throw;
      info.fallback_reason = error.what();
    }
  }
  info.kind = engine ? "cuda" : "cpu";
  if (!engine) engine = cpu_engine(execution);
  info.name = engine->name();
  return engine;
}

}  // namespace cugat
