#include "host/model/problem.h"

#include <future>
#include <system_error>
#include <thread>

#include "host/model/features.h"
#include "host/model/names.h"
#include "host/model/reach.h"
#include "host/model/scaling.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {
namespace {

/// Up to this many inputs, to gather a batch's zeros costs less than to sort its other entries.
constexpr Index kMaxDenseGathered = 256;

Links links_for(const Dataset& dataset, const Model& model) {
  if (dataset.level != model.readout.level) {
    fail("the model predicts ", name_of(model.readout.level), ", but the data was read for ",
         name_of(dataset.level));
  }
  return dataset.level == Level::links ? Links(dataset, model.preprocessing.directed) : Links();
}

void check_hops(int hops) {
  if (hops != kAllHops && (hops < 1 || hops > kMaxHops)) {
    fail("the number of hops must be from 1 to ", kMaxHops, ", or all, not ", hops);
  }
}

/// An unusual number of threads is tried before any work is done.
void require_threads(int count) {
  if (count <= static_cast<int>(std::thread::hardware_concurrency())) return;
  std::vector<std::jthread> threads;
  std::promise<void> release;  // Destroyed first, which lets the threads end.
  try {
    const std::shared_future<void> released = release.get_future();
    while (std::ssize(threads) + 1 < count) threads.emplace_back([released] { released.wait(); });
  } catch (const std::system_error&) {
    fail("cannot start ", count, " threads, only ", threads.size() + 1,
         "; ask for fewer with --threads");
  }
}

}  // namespace

Problem::Problem(const Dataset& data, const Model& blueprint, const Execution& execution,
                 InputUse use)
    : given(data),
      links(links_for(data, blueprint)),
      visible(data.level == Level::links
                  ? std::make_shared<Dataset>(with_training_links(data, links))
                  : nullptr),
      dataset(visible ? *visible : data),
      threads(execution.threads),
      model(without_tensors(blueprint)),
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
  truth = labels_for(dataset, model);
}

std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info) {
  asked_tuning(execution.variants);  // A mistake in the list is no reason to turn to the CPU.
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
  if (engine) info.variants = variant_list(engine->tuning());
  if (!engine) {
    engine = cpu_engine(execution);
    require_threads(execution.threads);
  }
  info.name = engine->name();
  return engine;
}

}  // namespace cugat
