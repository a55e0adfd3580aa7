#include "host/model/truth.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/model/matching.h"
#include "host/model/names.h"
#include "host/model/sizes.h"

namespace cugat {
namespace {

/// The model's output for each of the data's, or -1 for a class that it lacks.
std::vector<Index> match_outputs(const Dataset& dataset, const Model& model) {
  const Index outputs = output_count(model);
  if (dataset.task == Task::classes && !model.class_names.empty()) {
    return match_names(dataset.class_names, model.class_names, std::identity()).positions;
  }
  if (dataset.outputs() != outputs) {
    fail("the model has ", counted(outputs, "output"), ", but the data has ", dataset.outputs());
  }
  // These are the names of columns. If none is shared they say nothing, and the order decides.
  const Matching matching = match_names(dataset.class_names, model.class_names, lower);
  if (std::ssize(matching.unknown) == outputs) return in_order(outputs);
  if (matching.unknown.empty()) return matching.positions;
  fail("the data has the labels ", quote_list(matching.unknown), " where the model has ",
       quote_list(matching.missing));
}

}  // namespace

Labels Labels::select(std::span<const Index> nodes) const {
  if (task == Task::classes) return {task, outputs, rows_of(labels, 1, nodes)};
  return {task, outputs, {}, rows_of(targets, outputs, nodes)};
}

Index Labels::nodes() const {
  return static_cast<Index>(task == Task::classes ? labels.size() : targets.size() / outputs);
}

double Labels::terms() const {
  const auto present =
      std::ranges::count_if(targets, [](double target) { return !std::isnan(target); });
  return static_cast<double>(std::ssize(labels) + present);
}

std::vector<Moments> Labels::moments() const {
  std::vector<Moments> all(outputs);
  const auto sweep = [&](const auto& visit) {
    for (std::size_t at = 0; at < targets.size(); ++at) {
      if (!std::isnan(targets[at])) visit(all[at % outputs], targets[at]);
    }
  };
  sweep([](Moments& own, double target) { ++own.count, own.mean += target; });
  for (Moments& own : all) own.mean /= std::max(own.count, 1.0);
  sweep([](Moments& own, double target) {
    own.squares += (target - own.mean) * (target - own.mean);
  });
  return all;
}

std::vector<Index> Labels::class_sizes() const {
  std::vector<Index> sizes(task == Task::classes ? outputs : 0);
  for (const Index label : labels) {
    if (label >= 0) ++sizes[label];
  }
  return sizes;
}

Labels labels_for(const Dataset& dataset, const Model& model) {
  if (dataset.level == Level::links) return {Task::classes, 2};
  Labels truth{model.task, output_count(model)};
  if (model.task == Task::classes) truth.labels.assign(dataset.items(), -1);
  if (dataset.outputs() == 0) return truth;
  if (dataset.task != model.task) {
    fail("the model's task is ", name_of(model.task), ", but the data's is ",
         name_of(dataset.task));
  }
  const std::vector<Index> output_of = match_outputs(dataset, model);
  for (Index node = 0; node < std::ssize(truth.labels); ++node) {
    const Index label = dataset.labels[node];
    if (label < 0) continue;
    truth.labels[node] = output_of[label];
    if (truth.labels[node] >= 0) continue;
    fail(dataset.level == Level::graphs ? "graph " : "node ", quote(dataset.item_id(node)),
         " has the class ", quote(dataset.class_names[label]), ", but the model knows only ",
         quote_list(model.class_names));
  }
  if (model.task == Task::classes) return truth;
  truth.targets.resize(dataset.targets.size());
  for (std::size_t at = 0; at < dataset.targets.size(); ++at) {
    const std::size_t output = at % truth.outputs;
    truth.targets[at - output + output_of[output]] =
        dataset.targets[at] + (dataset.target_offsets.empty() ? 0 : dataset.target_offsets[output]);
  }
  return truth;
}

std::vector<Index> items_in(const Dataset& dataset, Split split) {
  std::vector<Index> nodes;
  for (Index node = 0; node < std::ssize(dataset.split); ++node) {
    if (dataset.split[node] == split) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace cugat
