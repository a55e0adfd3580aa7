#include "host/train/job.h"

#include <algorithm>

#include "host/model/matching.h"
#include "host/model/names.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "host/train/balance.h"
#include "host/train/blueprint.h"
#include "host/train/recipe.h"
#include "host/train/session.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Past this many edges or inputs, validation and testing use the training's copy of the graph.
/// They then skip no rows, but in a graph of that size they reach nearly all.
constexpr std::size_t kMaxCopied = 1 << 22;

/// A step's share of the dropout sites and of the epoch's CUDA graph.
constexpr std::size_t kMaxBatches = 100'000;

/// An overlapped validation needs memory of its own. A run that takes more than this, or much of
/// what is free, goes without: it should fill the GPU anyway.
constexpr std::size_t kMaxOverlappedBytes = std::size_t{512} << 20;

InputUse input_use(const Dataset& dataset, const Recipe& recipe) {
  return dataset.level == Level::graphs || !recipe.fanout.empty() ? InputUse::gathered
                                                                  : InputUse::whole;
}

/// A batch of graphs or a sample has numbers of its own, and global attention reads no edges.
bool walks_whole_graph(const Problem& problem, const Recipe& recipe) {
  const Dataset& dataset = problem.dataset;
  return input_use(dataset, recipe) == InputUse::whole &&
         (recipe.batch_graphs == 0 || dataset.graph_ids.empty()) &&
         problem.model.preprocessing.hops != kAllHops;
}

bool has_items(const Problem& problem, Split split) {
  const bool links = problem.dataset.level == Level::links;
  return std::ranges::count(links ? problem.links.split : problem.dataset.split, split) > 0;
}

TargetScaling usual_scaling(const Model& model) {
  if (model.blocks) return TargetScaling::always;
  // No tensor could take up the scale of an identity.
  return model.layers.back().residual == Residual::identity ? TargetScaling::none
                                                            : TargetScaling::if_far;
}

}  // namespace

Job::Job(const Dataset& dataset, const TrainOptions& train_options,
         std::optional<TargetScaling> target_scaling, bool may_renumber)
    : options(train_options),
      problem(dataset, blueprint(dataset, options), options.execution,
              input_use(dataset, options.recipe)),
      network(network_of(problem.model)),
      scaling(target_scaling.value_or(usual_scaling(problem.model))),
      engine(open_engine(options.execution, device)),
      validates_(has_items(problem, Split::validation)) {
  options.execution.device = engine->on_cpu() ? Device::cpu : Device::cuda;
  // The host holds the kept model, and a run's as tensors and as a flat array.
  require_memory("the model", 3.0 * sizeof(float) * static_cast<double>(network.tensors.size()),
                 free_host_bytes());
  study_labels();
  if (!validates_) {
    const std::string items = name_of(dataset.level);
    notes.push_back(text("there are no validation ", items, ", so the training ", items,
                         " decide when to stop"));
  }
  if (may_renumber && walks_whole_graph(problem, options.recipe))
    problem.node_order = better_order(*engine, problem.dataset.edges);
  needs_supply(dataset, options.recipe) ? build_supply() : build_batches();
  problem.inputs = {};
  problem.edges = {};
}

void Job::study_labels() {
  const Dataset& dataset = problem.dataset;
  if (dataset.level == Level::links) {
    if (!has_items(problem, Split::train)) fail("the data has no training links");
    if (options.recipe.balanced_classes)
      fail("links are set against as many unlinked pairs, so they take no class weights");
    if (problem.model.preprocessing.hops != 1) {
      warnings.emplace_back(
          "a link that a step hides still shapes its ends' wider neighbourhoods, so more depth "
          "learns better than more hops");
    }
    return;
  }
  const Labels trained = problem.truth.select(items_in(dataset, Split::train));
  if (options.recipe.balanced_classes) problem.class_weights = balanced_weights(trained);
  const std::string untrained =
      describe_untrained_classes(trained, problem.truth, problem.model.class_names);
  if (!untrained.empty()) warnings.push_back(untrained);

  problem.scale = TargetScale(trained, scaling);
  if (!dataset.target_offsets.empty()) problem.model.target_offsets = problem.scale.means();
  if (!problem.scale.can_restore_losses()) {
    notes.emplace_back(
        "the losses of each epoch are of the standardised targets, since a float cannot hold their "
        "own");
  } else if (problem.scale.active() && scaling != TargetScaling::always) {
    notes.emplace_back(
        "the targets are standardised for training; losses and predictions are in their own units");
  }

  if (label_columns(problem.model) > 0 && !validates_) {
    fail(
        "labels as inputs need validation nodes, or the model would be judged on labels that it is "
        "shown");
  }
  if (options.recipe.select == Selection::roc_auc && !has_roc_auc(dataset)) {
    fail("selecting by ROC-AUC needs two classes, with both among the validation ",
         name_of(dataset.level));
  }
}

void Job::build_supply() {
  const std::size_t before = engine->free_bytes();
  supply = std::make_unique<Supply>(*engine, problem, options,
                                    validates_ ? Split::validation : Split::train);
  const auto spare = [&] {
    const std::size_t free = engine->free_bytes();
    return free - std::min(free, Session::bytes(*this) + kLibraryBytes);
  };
  StoredMatrix* features = supply->features();
  // A second batch gives way to the features, but reading the host is too slow to wait for.
  overlaps = !engine->on_cpu() && !options.eager;
  if (spare() == 0) overlaps = false;
  if (features != nullptr && spare() == 0) features->move_to_host(*engine);
  if (supply->reads_host()) overlaps = true;
  if (features != nullptr && features->on_host()) {
    // Other runs may take half of what is free.
    const double share =
        features->cache(*engine, supply->uses(), spare() / 8 * (options.runs > 1 ? 4 : 7));
    notes.push_back(text("the features stay in pinned host memory, with the most used ",
                         static_cast<int>(100 * share), "% of the nodes' also on the device"));
  } else if (supply->reads_host()) {
    notes.emplace_back("some inputs do not fit on the device, and stay in pinned host memory");
  }
  data_bytes_ = before - std::min(before, engine->free_bytes());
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
    parts.push_back(whole(dataset, problem.node_order));
  }
  const std::size_t edges = dataset.edges.sources.size();
  const bool large =
      edges > kMaxCopied || edges * edge_input_count(problem.model) > 4 * kMaxCopied ||
      problem.inputs.values.size() > 4 * kMaxCopied || problem.model.preprocessing.hops > 1;
  const bool share = one_batch && (options.all_rows || (large && dataset.graph_ids.empty()));
  const bool trim = !options.all_rows && !share;
  for (Part& part : parts) training.push_back(own_batch(std::move(part), Split::train, true, trim));

  const auto batch_of = [&](Split split) {
    return share ? shared_batch(training.front().subgraph, split)
                 : own_batch(whole(dataset, problem.node_order), split, false, trim);
  };
  validation = batch_of(validates_ ? Split::validation : Split::train);
  if (!items_in(dataset, Split::test).empty()) test = batch_of(Split::test);
  data_bytes_ = batch_bytes();
  overlaps = !engine->on_cpu() && !options.eager && engine->tuning().forked_validation &&
             Session::bytes(*this) <= std::min(kMaxOverlappedBytes, engine->free_bytes() / 8);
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
  std::vector<Index> scored = rows_of(row_of, 1, items_in(problem.dataset, split));
  if (!problem.node_order.empty()) std::ranges::sort(scored);
  return {*engine, problem, subgraph,
          std::vector<Index>(attention_heads(problem.model).size() + 1, problem.dataset.nodes()),
          std::move(scored)};
}

std::size_t Job::batch_bytes() const {
  constexpr std::size_t kBytesPerEdge = 16;  // Both directions, and the edges' numbers.
  std::size_t bytes = 0;
  const auto add = [&](const Batch& each) {
    const Subgraph& part = *each.subgraph;
    bytes +=
        kBytesPerEdge * part.topology->incoming.entries() +
        sizeof(float) * (part.inputs.size() + part.edge_inputs.size() + part.known_labels.size());
  };
  std::ranges::for_each(training, add);
  add(*validation);
  if (test) add(*test);
  return bytes;
}

Tensors Job::first_tensors(std::uint64_t seed) const {
  if (!options.initial) return network.tensors.initialize(seed);
  Tensors tensors = tensors_of(*options.initial, network.tensors);
  TargetScale(*options.initial).convert(network.tensors, tensors, problem.scale);
  return tensors;
}

Model Job::untrained_model() const {
  Model model =
      with_tensors(problem.model, network.tensors, tensors_of(*options.initial, network.tensors));
  model.target_offsets = options.initial->target_offsets;
  return model;
}

Model Job::model_with(Tensors tensors) const {
  problem.scale.convert(network.tensors, tensors, TargetScale(problem.model));
  return with_tensors(problem.model, network.tensors, std::move(tensors));
}

}  // namespace cugat
