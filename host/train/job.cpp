#include "host/train/job.h"

#include <algorithm>

#include "host/data/migration.h"
#include "host/model/device.h"
#include "host/model/values.h"
#include "host/train/ensemble.h"
#include "host/train/model_spec.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// An overlapped validation needs memory of its own. A run that takes more than this, or much of
/// what is free, goes without: it should fill the GPU anyway.
constexpr std::size_t kMaxOverlappedBytes = std::size_t{512} << 20;

PreparedData prepare_training(const PredictionTask& task, const TrainOptions& options) {
  Execution execution = options.execution;
  // Only sparse inputs are walked row by row on all of a GPU when each head has its own mask.
  if (options.recipe.mask_per_head) execution.projection = Projection::sparse;
  return task.prepare(specify_model(task, options), execution, task.input_use(options.recipe));
}

/// A batch of graphs or a sample has numbers of its own, and global attention reads no edges.
bool walks_whole_graph(const Job& job) {
  const Recipe& recipe = job.options.recipe;
  return job.task->input_use(recipe) == InputUse::whole &&
         (recipe.batch_size == 0 || job.prepared.dataset.graph_ids.empty()) &&
         job.prepared.model.preprocessing.hops != kAllHops;
}

}  // namespace

Job::Job(const Dataset& dataset, const TrainOptions& train_options,
         const Continuation& continuation)
    : options(train_options),
      task(task_for(dataset)),
      prepared(prepare_training(*task, options)),
      network(network_of(prepared.model)),
      engine(open_engine(options.execution, device)) {
  options.execution.device = engine->on_cpu() ? Device::cpu : Device::cuda;
  // The host holds the kept model, and a run's as tensors and as a flat array.
  require_memory("the model", 3.0 * sizeof(float) * static_cast<double>(network.tensors.size()),
                 free_host_bytes());
  set_up_loss(continuation.target_scaling);
  const bool validates = task->examples(Split::validation) > 0;
  if (!validates) {
    const std::string& noun = task->words.noun;
    notes.push_back(
        text("there are no validation ", noun, "s, so ",
             options.recipe.warm_up >= options.recipe.epochs && options.recipe.warm_up > 0
                 ? "the last epoch is kept"
                 : text("the training ", noun, "s decide when to stop")));
  }
  if (continuation.renumbers && walks_whole_graph(*this))
    prepared.node_order = better_order(*engine, prepared.dataset.edges);

  const std::size_t free = engine->free_bytes();
  batches = task->batches(*engine, prepared, options, validates ? Split::validation : Split::train);
  batches->fixed() ? place_fixed_batches() : place_drawn_batches();
  data_bytes = free - std::min(free, engine->free_bytes());
  prepared.inputs = {};
  prepared.edges = {};
}

void Job::set_up_loss(const std::string& target_scaling) {
  warnings = task->set_up_loss(options.recipe, prepared);
  if (prepared.model.task != Task::regression) return;
  TargetScale& scale = prepared.scale;
  if (!target_scaling.empty()) {
    const Labels trained = prepared.labels.select(items_in(prepared.dataset, Split::train));
    double squares = 0;
    for (const Moments& target : trained.moments()) squares += target.squares;
    scale.pooled = migrate_target_scale(target_scaling, squares / trained.terms(), scale.means,
                                        scale.deviations);
  }
  if (!prepared.dataset.target_offsets.empty()) prepared.model.target_offsets = scale.means;
  if (!scale.can_restore_losses())
    notes.emplace_back(
        "the losses of each epoch are of the standardised targets, since a float cannot hold their "
        "own");
}

void Job::size_runs(bool overlapped) {
  if (run_bytes > 0 && overlapped == overlaps) return;
  overlaps = overlapped;
  const Executor sizes(*engine, setup(), nullptr);
  run_bytes = sizes.bytes();
  shares_launches = sizes.can_share();
}

void Job::place_fixed_batches() {
  size_runs(false);
  size_runs(!engine->on_cpu() && !options.eager && engine->tuning().forked_validation &&
            run_bytes <= std::min(kMaxOverlappedBytes, engine->free_bytes() / 8));
}

void Job::place_drawn_batches() {
  const auto spare = [&] {
    const std::size_t free = engine->free_bytes();
    return free - std::min(free, run_bytes + kLibraryBytes);
  };
  StoredMatrix* features = batches->features();
  // A second batch gives way to the features, but reading the host is too slow to wait for.
  size_runs(!engine->on_cpu() && !options.eager);
  if (spare() == 0) size_runs(false);
  if (features != nullptr && spare() == 0) features->move_to_host(*engine);
  if (batches->reads_host()) size_runs(true);
  if (features != nullptr && features->on_host()) {
    // Other runs may take half of what is free.
    const double share =
        features->cache(*engine, batches->uses(), spare() / 8 * (seed_count(options) > 1 ? 4 : 7));
    notes.push_back(text("the features stay in pinned host memory, with the most used ",
                         static_cast<int>(100 * share), "% of the nodes' also on the device"));
  } else if (batches->reads_host()) {
    notes.emplace_back("some inputs do not fit on the device, and stay in pinned host memory");
  }
}

Tensors Job::first_tensors(std::uint64_t seed) const {
  if (!options.initial) return network.tensors.initialize(seed);
  Tensors tensors = tensors_of(*options.initial, network.tensors);
  TargetScale(*options.initial).convert(network.tensors, tensors, prepared.scale);
  return tensors;
}

Model Job::untrained_model() const {
  Model model =
      with_tensors(prepared.model, network.tensors, tensors_of(*options.initial, network.tensors));
  model.target_offsets = options.initial->target_offsets;
  model.calibration = options.initial->calibration;
  return model;
}

Model Job::model_with(Tensors tensors) const {
  prepared.scale.convert(network.tensors, tensors, TargetScale(prepared.model));
  return with_tensors(prepared.model, network.tensors, std::move(tensors));
}

}  // namespace cugat
