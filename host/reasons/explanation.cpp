#include "host/reasons/explanation.h"

#include <fmt/format.h>
#include <cmath>
#include <map>

#include "host/infer/label_views.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/reasons/changed_data.h"
#include "host/reasons/narrowing.h"
#include "host/reasons/parts.h"
#include "host/reasons/receptive_field.h"
#include "host/report/statistics.h"
#include "host/tasks/prediction_task.h"
#include "kernels/base/runtime/dropout.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// About ten seconds on one core, in the units of `rerun_cost`.
constexpr double kExplanationCost = 2.5e7;
constexpr double kLeastExplanationPasses = 64, kMostExplanationPasses = 1024;
/// A column's cell is replaced by so many typical ones, out of those of a pool of rows.
constexpr std::size_t kLeastDonors = 2, kMostDonors = 16, kDonorPool = 256;
constexpr std::size_t kLeastColumnTries = 16;

using Neighbour = ReceptiveField::Member;
/// A number for each output that is explained.
using OutputValues = std::vector<double>;

double strength_of(const OutputValues& effects) {
  double sum = 0;
  for (const double effect : effects) sum += std::abs(effect);
  return sum;
}

OutputValues values_of(const Prediction& prediction, Task task, Index item,
                       std::span<const Index> outputs) {
  OutputValues values;
  for (const Index output : outputs) {
    values.push_back(task == Task::classes ? class_probabilities(prediction, item)[output]
                     : task == Task::multilabel
                         ? probability_of(logits_of(prediction, item)[output])
                         : prediction.values[std::size_t{1} * item * prediction.outputs + output]);
  }
  return values;
}

std::string spell_label(const Dataset& data, Index node) {
  if (data.task == Task::classes) return data.class_names[data.labels[node]];
  std::vector<std::string> words;
  for (Index output = 0; output < data.outputs(); ++output) {
    const float target = data.targets[std::size_t{1} * node * data.outputs() + output];
    const double offset = data.target_offsets.empty() ? 0 : data.target_offsets[output];
    if (data.task == Task::regression) words.push_back(fmt::format("{:.6g}", offset + target));
    if (data.task == Task::multilabel && target == 1) words.push_back(data.class_names[output]);
  }
  return fmt::format("{}", fmt::join(words, "|"));
}

/// For each item, whether the prediction of `item` is shown its label.
std::vector<bool> labels_shown_to(const Model& model, const Dataset& dataset, Index item,
                                  const Execution& execution) {
  if (label_columns(model) == 0 || dataset.split.empty()) return {};
  for (LabelView& view :
       label_views(task_for(dataset)->prepare(model, execution, InputUse::gathered))) {
    if (std::ranges::count(view.nodes, item) > 0) return std::move(view.shown);
  }
  std::vector<bool> shown;
  shown.reserve(dataset.split.size());
  for (const Split part : dataset.split) shown.push_back(part == Split::train);
  return shown;
}

/// The labels that the model is shown for the item are those of the field's training part.
ReceptiveField field_of(const Model& model, const Dataset& dataset, Index item,
                        const Execution& execution) {
  ReceptiveField field =
      model.schema ? field_in_tables(model, dataset, item) : field_in_graph(model, dataset, item);
  const std::vector<bool> shown = labels_shown_to(model, dataset, item, execution);
  ChangedData part(std::move(field.data));
  part.keep_labels(model, [&](Index own) { return shown[field.items[own]]; });
  field.data = std::move(part.data);
  return field;
}

/// Runs the model on changed copies of one item's receptive field.
class Explainer {
 public:
  Explainer(const Model& model, const Dataset& dataset, Index item, std::vector<Index> outputs,
            const PredictOptions& options)
      : field(field_of(model, dataset, item, options.execution)),
        model_(model),
        dataset_(dataset),
        item_(item),
        outputs_(std::move(outputs)),
        tries_(
            static_cast<std::size_t>(std::clamp(kExplanationCost / rerun_cost(model, field.data, 1),
                                                kLeastExplanationPasses, kMostExplanationPasses))),
        passes_(options, static_cast<std::int64_t>(tries_)),
        whole_(run(ChangedData(field.data))) {}

  /// Half of the passes go to the columns.
  void try_columns() {
    const Database* database = field.data.database.get();
    std::vector<InputColumn> own, others;
    for (const InputColumn& column : input_columns(dataset_, model_)) {
      const bool in_table = column.owner == Owner::table;
      if (!in_table || column.table == database->labelled) own.push_back(column);
      if ((in_table || (column.owner == Owner::nodes && !pools(model_))) &&
          std::ranges::count(field.members, column.table, &Neighbour::table) > 0)
        others.push_back(column);
    }
    const std::size_t count = std::max<std::size_t>(own.size() + others.size(), 1);
    donors_ = std::clamp(tries_ / 2 / count, kLeastDonors, kMostDonors);
    for (const bool is_own : {true, false}) {
      const std::span<const InputColumn> columns = is_own ? own : others;
      const auto measure = [&](std::span<const InputColumn> group) {
        return with_typical_cells(group, is_own);
      };
      const std::size_t share =
          std::max(tries_ / 2 / donors_ * columns.size() / count, kLeastColumnTries);
      for (auto& [group, effects] : narrow_down(columns, share, measure, strength_of)) {
        const InputColumn& first = group.front();
        const bool has_cell = is_own && group.size() == 1 && first.owner != Owner::edges &&
                              (!pools(model_) || first.owner == Owner::graphs);
        const Index row = database != nullptr ? database->item_rows[0] : 0;
        found.emplace_back(
            Effect{first.kind(), name_columns(group),
                   has_cell ? spell_cell(field.data, first, row) : "", is_own ? 0 : 1},
            std::move(effects));
      }
    }
  }

  /// The nearest get as many passes as all the farther ones, and the labels of the strongest too.
  void try_neighbours() {
    const std::span<const Neighbour> all = field.members;
    if (pools(model_) && all.size() == 1) return;
    const std::size_t near = std::ranges::upper_bound(all, 1, {}, &Neighbour::hops) - all.begin();
    std::vector<Tried<Neighbour, OutputValues>> singles;
    const auto search = [&](std::span<const Neighbour> ring, std::size_t tries) {
      const auto measure = [&](std::span<const Neighbour> group) { return moved(without(group)); };
      for (auto& tried : narrow_down(ring, tries, measure, strength_of)) {
        if (tried.inputs.size() == 1) singles.push_back(std::move(tried));
      }
    };
    const std::size_t share = field.data.split.empty() ? tries_ / 2 : tries_ / 3;
    const std::size_t of_near = std::min(near, share - std::min(all.size() - near, share / 2));
    search(all.first(near), of_near);
    search(all.subspan(near), share - of_near);
    untried = std::ssize(all) - std::ssize(singles);
    std::ranges::stable_sort(singles, std::greater(),
                             [](const auto& tried) { return strength_of(tried.result); });
    std::size_t left = tries_ / 6;
    for (const auto& [group, effects] : singles) {
      const Neighbour& each = group.front();
      found.emplace_back(Effect{InputKind::neighbour, each.name, each.value, each.hops}, effects);
      if (left > 0 && try_label(each)) --left;
    }
    try_label({.name = dataset_.item_id(item_),
               .item = 0});  // Only an older model is shown the item's own.
  }

  const ReceptiveField field;
  std::vector<std::pair<Effect, OutputValues>> found;
  std::int64_t untried = 0;

 private:
  OutputValues run(const ChangedData& changed) {
    return values_of(passes_(model_, changed), model_.task, 0, outputs_);
  }

  /// The prediction, less that on the changed data.
  OutputValues moved(const ChangedData& changed) {
    OutputValues effects = run(changed);
    std::ranges::transform(whole_, effects, effects.begin(), std::minus());
    return effects;
  }

  bool try_label(const Neighbour& node) {
    if (field.data.split.empty() || node.item < 0 || field.data.split[node.item] != Split::train)
      return false;
    ChangedData changed(field.data);
    changed.hide_label(node.item);
    found.emplace_back(
        Effect{InputKind::labels, node.name, spell_label(field.data, node.item), node.hops},
        moved(changed));
    return true;
  }

  ChangedData without(std::span<const Neighbour> group) const {
    const Dataset& data = field.data;
    if (!data.database) {
      std::vector<Index> nodes = in_order(data.nodes());
      nodes.erase(nodes.begin() + group.front().row, nodes.begin() + group.back().row + 1);
      return ChangedData(part_of_graph(data, nodes, edges_among(data.edges, nodes)));
    }
    std::vector<std::vector<bool>> gone;
    for (const DatabaseTable& table : data.database->tables) gone.emplace_back(table.rows);
    for (const Neighbour& each : group) gone[each.table][each.row] = true;
    ChangedData changed(data);
    for (Relation& relation : changed.database().relations) {
      std::vector<Index> pairs = in_order(static_cast<Index>(relation.from_rows.size()));
      std::erase_if(pairs, [&](Index pair) {
        return gone[relation.from][relation.from_rows[pair]] ||
               gone[relation.to][relation.to_rows[pair]];
      });
      relation.from_rows = rows_of(relation.from_rows, 1, pairs);
      relation.to_rows = rows_of(relation.to_rows, 1, pairs);
    }
    return changed;
  }

  /// Rows of the whole data, in the order of their cells. Of related tables they are the latest
  /// that the item sees, and otherwise a sample.
  std::vector<Index> donor_pool(const InputColumn& column) {
    std::vector<Index>& pool = pools_[{column.owner, column.table}];
    if (pool.empty() && column.owner == Owner::table) {
      const Index seen = rows_seen_by(*dataset_.database, item_, column.table);
      for (Index row = seen; row-- > 0 && pool.size() < kDonorPool;) pool.push_back(row);
    } else if (pool.empty()) {
      const std::vector<std::uint64_t> draws = draws_of_owner(
          dataset_, {.owner = column.owner == Owner::edges ? Owner::edges : Owner::nodes}, 1);
      pool = ordered_by(static_cast<Index>(draws.size()), [&](Index row) { return draws[row]; });
      pool.resize(std::min(pool.size(), kDonorPool));
    }
    std::vector<std::vector<std::pair<Index, float>>> cells(pool.size());
    for (std::size_t at = 0; at < pool.size(); ++at) {
      for_each_cell(features_of(dataset_, column), pool[at], column.first, column.end,
                    [&](Index feature, float value) {
                      cells[at].emplace_back(feature, std::isnan(value) ? INFINITY : value);
                    });
      if (cells[at].empty()) cells[at].emplace_back(column.first, 0.0F);
    }
    return rows_of(pool, 1,
                   ordered_by(static_cast<Index>(pool.size()),
                              [&](Index at) -> const auto& { return cells[at]; }));
  }

  /// The mean effect over donors at evenly spaced ranks. The item's own cells are replaced, with a
  /// graph's nodes and any edges, or else those of all other rows.
  OutputValues with_typical_cells(std::span<const InputColumn> group, bool is_own) {
    const Dataset& data = field.data;
    OutputValues mean(outputs_.size());
    for (std::size_t turn = 0; turn < donors_; ++turn) {
      ChangedData changed(data);
      bool differs = false;
      for (const InputColumn& column : merge_columns(group)) {
        const std::vector<Index> pool = donor_pool(column);
        if (pool.empty()) continue;
        const std::size_t rank = (2 * turn + 1) * pool.size() / (2 * donors_);
        const bool has_root = data.database ? column.table == data.database->labelled
                                            : column.owner == Owner::nodes && !pools(model_);
        const Index root = data.database ? data.database->item_rows[0] : 0;
        const bool is_one_cell = is_own && (has_root || column.owner == Owner::graphs);
        const std::vector<std::uint64_t> draws = draws_of_owner(data, column, 1);
        std::vector<Index> donors(draws.size(), -1);
        for (Index row = 0; row < std::ssize(donors); ++row) {
          if (has_root && is_own != (row == root)) continue;
          donors[row] = pool[(rank + (is_one_cell ? 0 : draws[row] % pool.size())) % pool.size()];
        }
        differs |= changed.replace_cells(column, features_of(dataset_, column), donors);
      }
      if (!differs) continue;
      const OutputValues effects = moved(changed);
      for (std::size_t at = 0; at < mean.size(); ++at)
        mean[at] += effects[at] / static_cast<double>(donors_);
    }
    return mean;
  }

  const Model& model_;
  const Dataset& dataset_;
  Index item_;
  std::vector<Index> outputs_;
  std::size_t tries_, donors_ = 0;
  PassCounter passes_;
  OutputValues whole_;
  std::map<std::pair<Owner, Index>, std::vector<Index>> pools_;
};

}  // namespace

void explain_item(Index item, const PredictOptions& options, PredictResult& result) {
  const Dataset& dataset = result.dataset;
  const Prediction& prediction = result.prediction;
  Model model = result.model;
  // A model that keeps no scaling must not measure it on the field alone.
  if (Preprocessing& input = model.preprocessing;
      !model.schema && is_measured(input.normalization) && input.mean.empty()) {
    input = task_for(dataset)
                ->prepare(model, options.execution, InputUse::gathered)
                .model.preprocessing;
  }
  const std::vector<Index> outputs = model.task == Task::classes
                                         ? std::vector{predicted_class(prediction, item)}
                                         : in_order(prediction.outputs);
  Explainer explainer(model, dataset, item, outputs,
                      {.execution = options.execution, .on_progress = options.on_progress});
  explainer.try_columns();
  explainer.try_neighbours();
  if (explainer.field.is_cut_short) {
    result.warnings.push_back(text("too much of the data reaches ", quote(dataset.item_id(item)),
                                   ", so its effects are measured on the nearest part alone"));
  }

  const OutputValues values = values_of(prediction, model.task, item, outputs);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    Explanation& explanation =
        result.explanations.emplace_back(Explanation{dataset.item_id(item),
                                                     prediction.class_names[outputs[at]],
                                                     values[at],
                                                     {},
                                                     explainer.untried});
    for (const auto& [effect, amounts] : explainer.found)
      explanation.effects.emplace_back(effect).effect = amounts[at];
    std::ranges::stable_sort(explanation.effects, std::greater(),
                             [](const Effect& each) { return std::abs(each.effect); });
  }
}

}  // namespace cugat
