#include "host/reasons/validation_probe.h"

#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/reasons/parts.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/metrics.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxProbedItems = 2048;
/// The probe's copy, a changed copy of that, its new matrix, and its scaled inputs.
constexpr double kProbeCopies = 5;

double bytes_of_data(const Dataset& dataset) {
  const auto numbers_in = [](const Features& features) {
    return features.cells().size() + features.column_indices.size();
  };
  std::size_t numbers = numbers_in(dataset.features) + numbers_in(dataset.edge_features) +
                        2 * dataset.edges.sources.size();
  if (dataset.database) {
    for (const DatabaseTable& table : dataset.database->tables)
      numbers +=
          numbers_in(table.features) + table.ids.size() * sizeof(std::string) / sizeof(float);
    for (const Relation& relation : dataset.database->relations)
      numbers += 2 * relation.from_rows.size();
  }
  return static_cast<double>(numbers) * sizeof(float);
}

}  // namespace

std::size_t ValidationProbe::items_of(const Model& model, const Dataset& dataset) {
  const std::vector<Split>& split = decodes_pairs(model) ? dataset.edge_split : dataset.split;
  const auto all = static_cast<std::size_t>(std::ranges::count(split, Split::validation));
  const bool at_once = model.schema ? model.schema->fanout.empty() : dataset.level == Level::nodes;
  return at_once ? all : std::min(all, kMaxProbedItems);
}

ValidationProbe::ValidationProbe(const Model& model, const Dataset& dataset, PredictOptions options,
                                 std::size_t items, std::size_t passes)
    : metric(task_for(dataset)->headline()) {
  require_memory("a copy of the data", kProbeCopies * bytes_of_data(dataset), free_host_bytes());
  if (decodes_pairs(model)) {
    take_links(model, dataset, items, options);
  } else {
    take_items(model, dataset, items);
  }
  passes_.emplace(options, static_cast<std::int64_t>(passes));
  whole = score(model, ChangedData(data));
  if (whole.roc_auc) metric = kRocAucMetric;
}

void ValidationProbe::take_links(const Model& model, const Dataset& dataset, std::size_t links,
                                 PredictOptions& options) {
  const Links all(dataset, model.preprocessing.directed);
  LabelledPairs scored =
      thinned(EvaluationPairs(dataset, all, model.draws_by_id).validation(Split::validation),
              static_cast<Index>(links));
  options.pairs = std::move(scored.pairs);
  links_ = scored.links;
  data = with_training_links(dataset, all);
}

void ValidationProbe::take_items(const Model& model, const Dataset& dataset, std::size_t most) {
  std::vector<Index> items = sample_items(dataset, Split::validation, most);
  std::ranges::sort(items);
  labels_ = task_for(dataset)->labels(model).select(items);
  rows_ = in_order(static_cast<Index>(items.size()));
  if (!dataset.database) {
    take_graphs(dataset, items);
  } else if (model.schema->fanout.empty()) {
    rows_ = items;
    data = dataset;
  } else {
    Database tables = *dataset.database;
    tables.item_rows = rows_of(tables.item_rows, 1, items);
    data = items_over(dataset, items, std::move(tables));
  }
  ChangedData part(std::move(data));
  part.keep_labels(model, [&](Index item) { return part.data.split[item] == Split::train; });
  data = std::move(part.data);
}

void ValidationProbe::take_graphs(const Dataset& dataset, std::span<const Index> items) {
  const bool of_graphs = dataset.level == Level::graphs;
  const auto graph_of = [&](Index node) { return graph_id(dataset.graph_ids, node); };
  std::vector<bool> is_scored(dataset.nodes());
  for (const Index item : items) is_scored[of_graphs ? item : graph_of(item)] = true;
  std::vector<Index> nodes = in_order(dataset.nodes());
  std::erase_if(nodes, [&](Index node) { return !is_scored[graph_of(node)]; });
  for (std::size_t at = 0; at < items.size() && !of_graphs; ++at)
    rows_[at] = static_cast<Index>(std::ranges::lower_bound(nodes, items[at]) - nodes.begin());
  data = part_of_graph(dataset, nodes, edges_among(dataset.edges, nodes));
}

Metrics ValidationProbe::score(const Model& model, const ChangedData& changed) {
  const Prediction prediction = (*passes_)(model, changed);
  if (decodes_pairs(model)) return link_metrics(prediction.pair_logits, links_);
  std::vector<float> logits = rows_of(prediction.logits, prediction.outputs, rows_);
  if (model.task != Task::regression) return evaluate(logits, labels_);
  const TargetScale scale(model);
  const std::vector<double> values = rows_of(prediction.values, prediction.outputs, rows_);
  for (std::size_t at = 0; at < values.size(); ++at)
    logits[at] =
        static_cast<float>(values[at] - scale.mean(static_cast<Index>(at % labels_.outputs)));
  return evaluate(logits, labels_, scale);
}

}  // namespace cugat
