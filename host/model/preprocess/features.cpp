#include "host/model/preprocess/features.h"

#include <algorithm>
#include <cmath>

#include "host/io/strings.h"
#include "host/model/preprocess/matching.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/preprocess/wide_columns.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

std::int64_t count_non_zero(const Features& features) {
  return std::ranges::count_if(features.cells(), [](float value) { return value != 0; });
}

/// The model's feature for each of the data's columns.
std::vector<Index> match_columns(const Dataset& dataset, const Model& model) {
  const Index inputs = feature_count(model);
  if (dataset.feature_names.empty() || model.feature_names.empty()) {
    if (dataset.features.columns != inputs) {
      fail("the model takes ", counted(inputs, "feature"), ", but the data has ",
           dataset.features.columns);
    }
    return in_order(inputs);
  }
  const Matching matching = match_names(dataset.feature_names, model.feature_names, lower);
  if (!matching.missing.empty()) {
    fail("the model takes features that the data lacks: ", quote_list(matching.missing));
  }
  if (!matching.unknown.empty()) {
    fail("the data has features that the model does not take: ", quote_list(matching.unknown));
  }
  return matching.positions;
}

}  // namespace

std::vector<Index> nodes_to_measure(const Dataset& dataset) {
  std::vector<Index> nodes = in_order(dataset.nodes());
  if (dataset.graph_ids.empty() || dataset.split.empty()) return nodes;
  std::vector<bool> trained(dataset.nodes());
  for (const Index node : nodes) {
    if (dataset.split[item_of(dataset, node)] == Split::train)
      trained[dataset.graph_ids[node]] = true;
  }
  std::erase_if(nodes, [&](Index node) { return !trained[dataset.graph_ids[node]]; });
  return nodes.empty() ? in_order(dataset.nodes()) : nodes;
}

std::vector<float> log_degrees(const Dataset& dataset, bool directed, int threads) {
  const Adjacency graph =
      cpu_engine({.threads = threads})->build_graph(dataset.edges, !directed, /*loops=*/true);
  const Index* offsets = graph.row_offsets.data();
  std::vector<float> logs(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    logs[node] = static_cast<float>(std::log(offsets[node + 1] - offsets[node]));
  }
  return logs;
}

bool is_bag_of_words(const Dataset& dataset) {
  const Features& features = dataset.features;
  return !WideColumns(dataset.feature_names).are_mixed() &&
         static_cast<double>(count_non_zero(features)) <=
             kMaxSparseShare * dataset.nodes() * features.columns &&
         std::ranges::none_of(features.cells(), [](float value) { return value < 0; });
}

bool can_stay_unscaled(const Dataset& dataset, const Model& model) {
  const Preprocessing& input = model.preprocessing;
  return input.normalization == Normalization::standard && !input.node_vectors &&
         !dataset.features.sparse() && dataset.feature_offsets.empty() && input.offsets.empty() &&
         std::ranges::is_sorted(match_columns(dataset, model));
}

Features model_inputs(const Dataset& dataset, Model& model, EdgeInputs& edges,
                      const Execution& execution, bool scales_in_gather) {
  const std::vector<Index> feature_of = match_columns(dataset, model);
  const RawFeatures features{dataset.features, dataset.feature_offsets, feature_of,
                             dataset.feature_names};
  Preprocessing& preprocessing = model.preprocessing;
  if (is_measured(preprocessing.normalization) && preprocessing.mean.empty()) {
    measure_scaling(features, nodes_to_measure(dataset), preprocessing);
  }
  Scaler scaler(features, preprocessing);
  const std::vector<float> degrees =
      preprocessing.degree ? log_degrees(dataset, preprocessing.directed, execution.threads)
                           : std::vector<float>();

  const std::vector<Index> own_vectors = vector_places(dataset, preprocessing);
  if (!own_vectors.empty() && std::ranges::max(own_vectors) < 0)
    fail("the model has learned a vector for each of its nodes, and the data has none of those");

  const auto flags = static_cast<Index>(preprocessing.missing_flags.size());
  const Index scaled = scales_in_gather ? flags : scaled_count(preprocessing, feature_count(model));
  Features inputs{.columns = input_count(model) - (scales_in_gather ? feature_count(model) : 0)};
  const Index summaries = edge_summary_count(model);
  const std::int64_t cells = std::int64_t{dataset.nodes()} * inputs.columns;
  const auto is_gap = [](float value) { return std::isnan(value); };
  const std::int64_t gaps =
      flags == 0 ? 0 : std::ranges::count_if(dataset.features.cells(), is_gap);
  const std::int64_t non_zero =
      std::min(cells, count_non_zero(dataset.features) + gaps +
                          std::int64_t{dataset.nodes()} * (scaler.dense_inputs() + summaries) +
                          std::ssize(degrees) + std::ssize(own_vectors));
  const bool mostly_zeros =
      static_cast<double>(non_zero) <= kMaxSparseShare * static_cast<double>(cells);
  // A residual on the first layer reads the inputs as a dense matrix.
  const bool sparse = !scales_in_gather &&
                      (model.blocks || model.layers.front().residual == Residual::none) &&
                      (preprocessing.node_vectors || execution.projection == Projection::sparse ||
                       (execution.projection == Projection::automatic && mostly_zeros));
  const std::int64_t stored = sparse ? non_zero : cells;
  require_memory("holding the features", static_cast<double>(stored) * (sparse ? 8 : 4),
                 free_host_bytes());
  if (sparse) {
    inputs.values.reserve(checked_index(stored, "non-zero features"));
    inputs.column_indices.reserve(stored);
    inputs.row_offsets.push_back(0);
  } else {
    inputs.values.resize(stored);
  }

  Scaler::Entries entries;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    scales_in_gather ? entries.clear() : scaler.scale(node, entries);
    scaler.flag_gaps(node, scaled - flags, entries);
    Index next = scaled;
    if (preprocessing.degree) entries.emplace_back(next++, degrees[node]);
    for (const float value : edges.summary_of(node)) entries.emplace_back(next++, value);
    if (!own_vectors.empty() && own_vectors[node] >= 0)
      entries.emplace_back(next + own_vectors[node], 1.0F);
    for (const auto& [input, value] : entries) {
      if (sparse) {
        inputs.column_indices.push_back(input);
        inputs.values.push_back(value);
      } else {
        inputs.values[std::int64_t{node} * inputs.columns + input] = value;
      }
    }
    if (sparse) inputs.row_offsets.push_back(static_cast<Index>(inputs.values.size()));
  }
  return inputs;
}

Features select_rows(const Features& features, std::span<const Index> nodes, Index columns) {
  Features selected{.columns = columns};
  if (!features.sparse()) {
    selected.values.resize(nodes.size() * columns);
    for (std::size_t row = 0; row < nodes.size(); ++row) {
      std::copy_n(features.cells().data() + std::int64_t{nodes[row]} * features.columns,
                  features.columns, selected.values.data() + row * columns);
    }
    return selected;
  }
  selected.row_offsets.push_back(0);
  for (const Index node : nodes) {
    for_each_value(features, node, [&](Index column, float value) {
      selected.column_indices.push_back(column);
      selected.values.push_back(value);
    });
    selected.row_offsets.push_back(static_cast<Index>(selected.values.size()));
  }
  return selected;
}

}  // namespace cugat
