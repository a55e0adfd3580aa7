#include "host/train/job.h"

#include "host/model/layers.h"
#include "host/model/matching.h"
#include "host/train/recipe.h"
#include "kernels/base/fail.h"
#include "kernels/base/limits.h"

namespace cugat {
namespace {

/// Past this many edges or inputs, validation and testing use the training's copy of the graph.
/// They then skip no rows, but in a graph of that size they reach nearly all.
constexpr std::size_t kMaxCopied = 1 << 22;

/// A step's share of the dropout sites and of the epoch's CUDA graph.
constexpr std::size_t kMaxBatches = 100'000;

Model blueprint(const Dataset& dataset, const TrainOptions& options) {
  check(options);
  validate(dataset);
  if (dataset.outputs() == 0) fail("the data has no labels to train on");
  if (nodes_in(dataset, Split::train).empty()) fail("the data has no training nodes");
  const Recipe& recipe = options.recipe;
  Model model{{},
              recipe.attention,
              dataset.task,
              recipe.preprocessing,
              dataset.class_names,
              dataset.feature_names,
              dataset.encoding};
  if (!options.initial) {
    model.layers = layer_sizes(recipe, dataset.features.columns, dataset.outputs());
    return model;
  }
  const Model& initial = *options.initial;
  check(initial);
  model.layers = sizes_of(initial.layers);
  model.attention = initial.attention;
  if (!initial.feature_names.empty()) model.feature_names = initial.feature_names;
  if (!initial.class_names.empty()) {
    model.task = initial.task;
    model.class_names = initial.class_names;
  } else if (dataset.outputs() != model.layers.back().width) {
    model.class_names.clear();  // Problem then names both sizes.
  }
  if (model.preprocessing.normalization == Normalization::standard &&
      model.preprocessing.mean.empty()) {
    model.preprocessing.mean = initial.preprocessing.mean;
    model.preprocessing.deviation = initial.preprocessing.deviation;
  }
  return model;
}

}  // namespace

Job::Job(const Dataset& dataset, const TrainOptions& train_options)
    : Job(dataset, train_options, !train_options.initial) {}

Job::Job(const Dataset& dataset, const TrainOptions& train_options, bool scale_targets)
    : options(train_options),
      problem(dataset, blueprint(dataset, options), options.execution.projection),
      layout(problem.model),
      engine(open_engine(options.execution, device)) {
  options.execution.device = engine->on_cpu() ? Device::cpu : Device::cuda;
  // The host holds the kept model, and a run's as layers and as a flat array.
  require_memory("the model", 3.0 * sizeof(float) * static_cast<double>(layout.size()),
                 free_host_bytes());
  if (scale_targets) {
    target_scale = TargetScale(problem.truth.select(nodes_in(dataset, Split::train)));
  }
  if (target_scale.active()) {
    target_scale.apply(problem.truth);
    notes.emplace_back(
        "the targets are standardised for training; losses and predictions are in their own units");
  }
  build_batches();
  problem.inputs = {};
}

void Job::build_batches() {
  const Dataset& dataset = problem.dataset;
  std::vector<Part> parts;
  if (options.recipe.batch_graphs > 0 && !dataset.graph_ids.empty()) {
    parts = training_parts(dataset, options.recipe.batch_graphs);
  }
  if (parts.size() > kMaxBatches) {
    fail("an epoch may have ", kMaxBatches, " batches, not ", parts.size(),
         "; put more graphs in each");
  }
  const bool one_batch = parts.size() <= 1;
  if (one_batch) {
    parts.clear();
    parts.push_back(whole(dataset));
  }
  const bool large = dataset.edges.sources.size() > kMaxCopied ||
                     problem.inputs.values.size() > 4 * kMaxCopied ||
                     problem.model.preprocessing.hops > 1;
  const bool share = one_batch && (options.all_rows || (large && dataset.graph_ids.empty()));
  const bool trim = !options.all_rows && !share;
  for (Part& part : parts) training.push_back(own_batch(std::move(part), Split::train, true, trim));

  const auto batch_of = [&](Split split) {
    return share ? shared_batch(training.front().subgraph, split)
                 : own_batch(whole(dataset), split, false, trim);
  };
  const bool validates = !nodes_in(dataset, Split::validation).empty();
  if (!validates) {
    notes.emplace_back("there are no validation nodes, so the training nodes decide when to stop");
  }
  validation = batch_of(validates ? Split::validation : Split::train);
  if (!nodes_in(dataset, Split::test).empty()) test = batch_of(Split::test);
}

Batch Job::own_batch(Part part, Split split, bool gradients, bool trim) {
  std::vector<Index> rows = order_by_reach(part, problem.dataset, split, problem.model, trim);
  std::vector<Index> scored = in_order(rows.back());
  if (options.all_rows) rows.assign(rows.size(), part.edges.nodes);
  return {*engine, problem,
          std::make_shared<Subgraph>(*engine, problem, std::move(part), gradients), rows,
          std::move(scored)};
}

Batch Job::shared_batch(const std::shared_ptr<const Subgraph>& subgraph, Split split) {
  std::vector<Index> row_of(subgraph->nodes.size());
  for (Index row = 0; row < std::ssize(row_of); ++row) row_of[subgraph->nodes[row]] = row;
  return {*engine, problem, subgraph,
          std::vector<Index>(problem.model.layers.size() + 1, problem.dataset.nodes()),
          rows_of(row_of, 1, nodes_in(problem.dataset, split))};
}

std::vector<Layer> Job::first_layers(std::uint64_t seed) const {
  if (options.initial) return options.initial->layers;
  return initialize(problem.model.layers, problem.model.attention, seed);
}

Model Job::model_with(std::vector<Layer> layers) const {
  Model model = problem.model;
  model.layers = std::move(layers);
  target_scale.restore(model.layers.back());
  return model;
}

}  // namespace cugat
