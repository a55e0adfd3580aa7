#include "host/data/validate.h"

#include "host/data/database/related_tables.h"
#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"
#include "host/io/context.h"
#include "kernels/base/graph/graph_check.h"

namespace cugat {
namespace {

void check_column_offsets(const std::vector<double>& offsets, std::int64_t count,
                          std::string_view things) {
  if (!offsets.empty()) check_size(offsets, count, things);
  for (const double offset : offsets)
    if (!std::isfinite(offset)) fail(offset, ", among the ", things, ", is not a finite number");
}

/// The features of the nodes or of the edges.
struct Matrix {
  const Features& features;
  std::int64_t rows;
  std::string noun;  ///< For one of its columns.
  std::function<std::string(Index)> name_of_row;
};

void check_sparse_structure(const Matrix& matrix) {
  const auto& [features, rows, noun, name_of_row] = matrix;
  check_size(features.row_offsets, rows + 1, noun + " row offsets");
  check_size(features.column_indices, std::ssize(features.values), noun + " column indices");
  naming(noun + 's',
         [&] { check_offsets(matrix.features.row_offsets, std::ssize(matrix.features.values)); });
  for (Index row = 0; row < rows; ++row) {
    Index least = 0;
    for (Index at = features.row_offsets[row]; at < features.row_offsets[row + 1]; ++at) {
      const Index column = features.column_indices[at];
      if (column < least || column >= features.columns) {
        fail(name_of_row(row), " has the feature column ", column,
             ", but its columns must rise within [0, ", features.columns, ")");
      }
      least = column + 1;
    }
  }
}

void check_matrix(const Matrix& matrix, bool scans_mapped = true) {
  const Features& features = matrix.features;
  if (features.sparse()) {
    if (features.mapping) fail("mapped ", matrix.noun, "s must be dense");
    check_sparse_structure(matrix);
  } else {
    check_size(features.cells(), matrix.rows * features.columns, matrix.noun + " values");
    check_size(features.column_indices, 0, "column indices of dense " + matrix.noun + 's');
  }

  if (features.mapping && !scans_mapped) return;
  const std::span<const float> cells = features.cells();
  const auto bad = std::ranges::find_if(cells, [](float value) { return std::isinf(value); });
  if (bad == cells.end()) return;
  const std::int64_t at = bad - cells.begin();
  const std::int64_t row = features.sparse() ? std::ranges::upper_bound(features.row_offsets, at) -
                                                   features.row_offsets.begin() - 1
                                             : at / features.columns;
  fail("feature ", features.sparse() ? features.column_indices[at] : at % features.columns, " of ",
       matrix.name_of_row(static_cast<Index>(row)), " is ", *bad, ", not a finite number");
}

/// `owner` is a Dataset or a RowSet.
void check_features(const auto& owner, Index rows, const auto& id_of, bool scans_mapped) {
  const Features& features = owner.features;
  if (features.columns < 1 || features.columns > kMaxFeatures) {
    fail("expected 1 to ", kMaxFeatures, " features, but there are ", features.columns);
  }
  check_names(owner.feature_names, features.columns, "feature names");
  check_column_offsets(owner.feature_offsets, features.columns, "feature offsets");
  check_matrix(
      {features, rows, "feature", [&](Index node) { return "node " + quote(id_of(node)); }},
      scans_mapped);
}

void check_edge_features(const Dataset& dataset) {
  const Features& features = dataset.edge_features;
  if (features.columns < 0 || features.columns > kMaxEdgeColumns) {
    fail("expected 0 to ", kMaxEdgeColumns, " edge features, but there are ", features.columns);
  }
  check_size(dataset.edge_feature_names, features.columns, "edge feature names");
  check_names(dataset.edge_feature_names, features.columns, "edge feature names");
  check_column_offsets(dataset.edge_feature_offsets, features.columns, "edge feature offsets");
  check_matrix({features, std::ssize(dataset.edges.sources), "edge feature",
                [](Index edge) { return text("edge ", edge); }});
}

std::string name_of_item(const Dataset& dataset, Index item) {
  return text(item_noun(dataset), ' ', quote(dataset.item_id(item)));
}

void check_label(const Dataset& dataset, Index item) {
  const Index outputs = dataset.outputs();
  if (dataset.task == Task::classes) {
    const Index label = dataset.labels.empty() ? -1 : dataset.labels[item];
    if (label < -1 || label >= outputs) {
      fail(name_of_item(dataset, item), " has the label ", label, ", outside the range [0, ",
           outputs, ")");
    }
    return;
  }
  const auto row =
      std::span(dataset.targets).subspan(static_cast<std::size_t>(item) * outputs, outputs);
  const bool binary = dataset.task == Task::multilabel;
  for (const float value : row) {
    if (std::isnan(value)) continue;
    if (binary ? value != 0 && value != 1 : std::isinf(value)) {
      fail(name_of_item(dataset, item), " has the label ", value, ", but expected ",
           binary ? "0 or 1" : "a finite number");
    }
  }
}

void check_labels_and_split(const Dataset& dataset) {
  check_names(dataset.class_names, dataset.outputs(), "class names");
  check_column_offsets(dataset.target_offsets, dataset.outputs(), "target offsets");
  if (dataset.task != Task::classes) {
    check_size(dataset.targets, std::int64_t{dataset.items()} * dataset.outputs(), "targets");
  } else if (dataset.outputs() > 0 || !dataset.labels.empty()) {
    check_size(dataset.labels, dataset.items(), "labels");
  }
  if (dataset.outputs() == 0 && dataset.split.empty()) return;
  check_size(dataset.split, dataset.items(), "split entries");
  for (Index item = 0; item < dataset.items(); ++item) {
    check_label(dataset, item);
    if (!is_labelled(dataset, item) && dataset.split[item] != Split::none) {
      fail(name_of_item(dataset, item), " has no label, so its split must be none");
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

void check_dataset(const Dataset& dataset, bool scans_mapped) {
  check(dataset.edges);
  check_names(dataset.ids, dataset.nodes(), "ids");
  check_names(dataset.names, dataset.nodes(), "names");
  check_features(
      dataset, dataset.nodes(), [&](Index node) { return dataset.id(node); }, scans_mapped);
  check_edge_features(dataset);
  check_graph_ids(dataset);
  rules_of(dataset.level).validate(dataset);
  check_labels_and_split(dataset);
  if (dataset.database) validate_database(dataset);
}

}  // namespace

void validate(const Dataset& dataset) { check_dataset(dataset, /*scans_mapped=*/true); }

void validate_loaded(const Dataset& dataset) { check_dataset(dataset, /*scans_mapped=*/false); }

void check_names(const std::vector<std::string>& names, std::int64_t count,
                 std::string_view things) {
  if (!names.empty()) check_size(names, count, things);
  const auto bad = std::ranges::find_if_not(names, is_utf8);
  if (bad != names.end()) fail(quote(*bad), ", among the ", things, ", is not UTF-8 text");
}

void validate_features(const DatabaseTable& table) {
  const Index columns = table.features.columns;
  if (columns < 0 || columns > kMaxFeatures)
    fail("expected 0 to ", kMaxFeatures, " features, but there are ", columns);
  check_size(table.feature_names, columns, "feature names");
  check_names(table.feature_names, columns, "feature names");
  check_column_offsets(table.feature_offsets, columns, "feature offsets");
  check_matrix({table.features, table.rows, "feature",
                [&](Index row) { return "the row " + quote(table.id(row)); }});
}

void validate_features(const RowSet& set) {
  check_features(set, count_rows(set.features), [](Index row) { return text(row); }, true);
}

}  // namespace cugat
