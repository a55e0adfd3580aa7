#include "host/model/features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/strings.h"
#include "host/model/matching.h"
#include "kernels/base/fail.h"
#include "kernels/base/limits.h"

namespace cugat {
namespace {

/// Up to this share of non-zero features, gathering rows of weights does less work than a GEMM
/// saves by its regularity. Pubmed has 10%.
constexpr double kMaxSparseShare = 0.125;

/// Calls visit(column, value) for each non-zero feature of a node.
template <class Visit>
void for_each_value(const Features& features, Index node, const Visit& visit) {
  if (features.sparse()) {
    for (Index at = features.row_offsets[node]; at < features.row_offsets[node + 1]; ++at) {
      if (features.values[at] != 0) visit(features.column_indices[at], features.values[at]);
    }
    return;
  }
  const float* row = features.values.data() + std::int64_t{node} * features.columns;
  for (Index column = 0; column < features.columns; ++column) {
    if (row[column] != 0) visit(column, row[column]);
  }
}

std::int64_t count_non_zero(const Features& features) {
  return std::ranges::count_if(features.values, [](float value) { return value != 0; });
}

bool mostly_zero(const Dataset& dataset) {
  return static_cast<double>(count_non_zero(dataset.features)) <=
         kMaxSparseShare * dataset.nodes() * dataset.features.columns;
}

/// The model's input for each of the data's columns.
std::vector<Index> match_columns(const Dataset& dataset, const Model& model) {
  const Index inputs = model.layers.front().inputs;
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

/// Leaves out the graphs that are kept for validation and testing.
std::vector<Index> nodes_to_measure(const Dataset& dataset) {
  std::vector<Index> nodes = in_order(dataset.nodes());
  if (dataset.graph_ids.empty() || dataset.split.empty()) return nodes;
  std::vector<bool> trained(dataset.nodes());
  for (const Index node : nodes) {
    if (dataset.split[node] == Split::train) trained[dataset.graph_ids[node]] = true;
  }
  std::erase_if(nodes, [&](Index node) { return !trained[dataset.graph_ids[node]]; });
  return nodes.empty() ? in_order(dataset.nodes()) : nodes;
}

void measure(const Dataset& dataset, const std::vector<Index>& input_of, Preprocessing& into) {
  const std::vector<Index> nodes = nodes_to_measure(dataset);
  const auto count = static_cast<double>(nodes.size());
  const auto sweep = [&](const auto& visit) {
    for (const Index node : nodes) for_each_value(dataset.features, node, visit);
  };
  std::vector<double> mean(input_of.size()), squares(input_of.size()), zeros(mean.size(), count);
  sweep([&](Index column, double value) { mean[column] += value; });
  for (double& sum : mean) sum /= count;
  sweep([&](Index column, double value) {
    squares[column] += (value - mean[column]) * (value - mean[column]);
    --zeros[column];
  });
  into.mean.resize(mean.size());
  into.deviation.resize(mean.size());
  for (std::size_t column = 0; column < mean.size(); ++column) {
    const double all_squares = squares[column] + zeros[column] * mean[column] * mean[column];
    const auto deviation = static_cast<float>(std::sqrt(all_squares / count));
    into.mean[input_of[column]] = static_cast<float>(mean[column]);
    into.deviation[input_of[column]] = deviation > 0 ? deviation : 1.0F;
  }
}

/// One node's inputs as (input, value), with the zeros left out.
using Entries = std::vector<std::pair<Index, float>>;

void normalize(Entries& entries, const Preprocessing& preprocessing) {
  if (preprocessing.normalization == Normalization::rows) {
    double sum = 0;
    for (const auto& [input, value] : entries) sum += value;
    if (sum == 0) return;
    for (auto& [input, value] : entries) value = static_cast<float>(value / sum);
  } else if (preprocessing.normalization == Normalization::standard) {
    std::vector<double> row(preprocessing.mean.size());
    for (const auto& [input, value] : entries) row[input] = value;
    entries.clear();
    for (Index input = 0; input < std::ssize(row); ++input) {
      entries.emplace_back(
          input, (row[input] - preprocessing.mean[input]) / preprocessing.deviation[input]);
    }
  }
}

}  // namespace

bool is_bag_of_words(const Dataset& dataset) {
  return mostly_zero(dataset) &&
         std::ranges::none_of(dataset.features.values, [](float value) { return value < 0; });
}

Features model_inputs(const Dataset& dataset, Model& model, Projection projection) {
  const std::vector<Index> input_of = match_columns(dataset, model);
  Preprocessing& preprocessing = model.preprocessing;
  const bool standard = preprocessing.normalization == Normalization::standard;
  if (standard && preprocessing.mean.empty()) measure(dataset, input_of, preprocessing);

  // A residual on the first layer reads the inputs as a dense matrix.
  const bool sparse = model.layers.front().residual == Residual::none &&
                      (projection == Projection::sparse ||
                       (projection == Projection::automatic && !standard && mostly_zero(dataset)));
  Features inputs{.columns = dataset.features.columns};
  const std::int64_t stored = sparse && !standard ? count_non_zero(dataset.features)
                                                  : std::int64_t{dataset.nodes()} * inputs.columns;
  require_memory("the features", static_cast<double>(stored) * (sparse ? 8 : 4), free_host_bytes());
  if (sparse) {
    inputs.values.reserve(checked_index(stored, "non-zero features"));
    inputs.column_indices.reserve(stored);
    inputs.row_offsets.push_back(0);
  } else {
    inputs.values.resize(stored);
  }

  Entries entries;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    entries.clear();
    for_each_value(dataset.features, node, [&](Index column, float value) {
      entries.emplace_back(input_of[column], value);
    });
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    normalize(entries, preprocessing);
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
      std::copy_n(features.values.data() + std::int64_t{nodes[row]} * features.columns,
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
