#include <algorithm>
#include <cmath>
#include <span>

#include "cugat/dataset.h"
#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/graph_check.h"

namespace cugat {
namespace {

template <class Value>
void check_size(const std::vector<Value>& values, std::int64_t expected, std::string_view things) {
  if (std::ssize(values) != expected) {
    fail("expected ", expected, ' ', things, ", but there are ", values.size());
  }
}

void check_names(const std::vector<std::string>& names, std::int64_t count,
                 std::string_view things) {
  if (!names.empty()) check_size(names, count, things);
  const auto bad = std::ranges::find_if_not(names, is_utf8);
  if (bad != names.end()) fail(quote(*bad), ", among the ", things, ", is not UTF-8 text");
}

void check_column_offsets(const std::vector<double>& offsets, std::int64_t count,
                          std::string_view things) {
  if (!offsets.empty()) check_size(offsets, count, things);
  const auto bad =
      std::ranges::find_if(offsets, [](double value) { return !std::isfinite(value); });
  if (bad != offsets.end()) fail(*bad, ", among the ", things, ", is not a finite number");
}

void check_sparse_structure(const Dataset& dataset) {
  const Features& features = dataset.features;
  check_size(features.row_offsets, std::int64_t{dataset.nodes()} + 1, "feature row offsets");
  check_size(features.column_indices, std::ssize(features.values), "feature column indices");
  naming("features", [&] { check_offsets(features.row_offsets, std::ssize(features.values)); });
  for (Index node = 0; node < dataset.nodes(); ++node) {
    Index least = 0;
    for (Index at = features.row_offsets[node]; at < features.row_offsets[node + 1]; ++at) {
      const Index column = features.column_indices[at];
      if (column < least || column >= features.columns) {
        fail("node ", quote(dataset.id(node)), " has the feature column ", column,
             ", but its columns must rise within [0, ", features.columns, ")");
      }
      least = column + 1;
    }
  }
}

void check_features(const Dataset& dataset) {
  const Features& features = dataset.features;
  if (features.columns < 1 || features.columns > kMaxFeatures) {
    fail("expected 1 to ", kMaxFeatures, " features, but there are ", features.columns);
  }
  check_names(dataset.feature_names, features.columns, "feature names");
  check_column_offsets(dataset.feature_offsets, features.columns, "feature offsets");
  if (features.sparse()) {
    check_sparse_structure(dataset);
  } else {
    check_size(features.values, std::int64_t{dataset.nodes()} * features.columns, "feature values");
    check_size(features.column_indices, 0, "column indices of dense features");
  }

  const auto bad = std::ranges::find_if(features.values, [](float v) { return std::isinf(v); });
  if (bad == features.values.end()) return;
  const std::int64_t at = bad - features.values.begin();
  const std::int64_t node = features.sparse() ? std::ranges::upper_bound(features.row_offsets, at) -
                                                    features.row_offsets.begin() - 1
                                              : at / features.columns;
  fail("feature ", features.sparse() ? features.column_indices[at] : at % features.columns,
       " of node ", quote(dataset.id(static_cast<Index>(node))), " is ", *bad,
       ", not a finite number");
}

/// Returns whether the node is labelled.
bool check_label(const Dataset& dataset, Index node) {
  const Index outputs = dataset.outputs();
  if (dataset.task == Task::classes) {
    const Index label = dataset.labels.empty() ? -1 : dataset.labels[node];
    if (label < -1 || label >= outputs) {
      fail("node ", quote(dataset.id(node)), " has the label ", label, ", outside the range [0, ",
           outputs, ")");
    }
    return label >= 0;
  }
  const auto row =
      std::span(dataset.targets).subspan(static_cast<std::size_t>(node) * outputs, outputs);
  if (std::ranges::all_of(row, [](float value) { return std::isnan(value); })) return false;
  const bool binary = dataset.task == Task::multilabel;
  for (const float value : row) {
    if (std::isnan(value)) continue;
    if (binary ? value != 0 && value != 1 : std::isinf(value)) {
      fail("node ", quote(dataset.id(node)), " has the label ", value, ", but expected ",
           binary ? "0 or 1" : "a finite number");
    }
  }
  return true;
}

void check_labels_and_split(const Dataset& dataset) {
  check_names(dataset.class_names, dataset.outputs(), "class names");
  check_column_offsets(dataset.target_offsets, dataset.outputs(), "target offsets");
  if (dataset.task != Task::classes) {
    check_size(dataset.targets, std::int64_t{dataset.nodes()} * dataset.outputs(), "targets");
  } else if (dataset.outputs() > 0 || !dataset.labels.empty()) {
    check_size(dataset.labels, dataset.nodes(), "labels");
  }
  if (dataset.outputs() == 0 && dataset.split.empty()) return;
  check_size(dataset.split, dataset.nodes(), "split entries");
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (!check_label(dataset, node) && dataset.split[node] != Split::none) {
      fail("node ", quote(dataset.id(node)), " has no label, so its split must be none");
    }
  }
}

void check_graph_ids(const Dataset& dataset) {
  const std::vector<Index>& graphs = dataset.graph_ids;
  if (graphs.empty()) return;
  check_size(graphs, dataset.nodes(), "graph ids");
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (graphs[node] < 0 || graphs[node] >= dataset.nodes()) {
      fail("node ", quote(dataset.id(node)), " has the graph id ", graphs[node],
           ", outside the range [0, ", dataset.nodes(), ")");
    }
  }
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    if (graphs[source] != graphs[target]) {
      fail("the edge from ", quote(dataset.id(source)), " to ", quote(dataset.id(target)),
           " joins graphs ", graphs[source], " and ", graphs[target]);
    }
  }
}

}  // namespace

void validate(const Dataset& dataset) {
  check(dataset.edges);
  check_names(dataset.ids, dataset.nodes(), "ids");
  check_features(dataset);
  check_labels_and_split(dataset);
  check_graph_ids(dataset);
}

}  // namespace cugat
