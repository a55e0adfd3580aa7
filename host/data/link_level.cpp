#include "host/data/link_level.h"

#include <algorithm>

#include "host/data/columns/link_column.h"
#include "host/data/defaults.h"
#include "host/data/sides.h"
#include "host/data/splits/edge_split.h"
#include "host/io/strings.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

void drop_labels(Dataset& dataset) {
  dataset.task = Task::classes;
  dataset.class_names = {};
  dataset.labels = {};
  dataset.targets = {};
  dataset.target_offsets = {};
  dataset.split = {};
}

/// A converted folder holds the constant, and perhaps the features of its graphs after it.
void drop_made_features(const Encoding& encoding, Dataset& dataset) {
  if (dataset.feature_names.empty() || dataset.feature_names[0] != kConstantFeature ||
      std::ranges::any_of(encoding.columns, is_feature, &ColumnEncoding::role)) {
    return;
  }
  dataset.features = {};
  dataset.feature_names = {};
}

}  // namespace

void turn_to_links(EdgeCells& cells, bool has_node_table, const ReadOptions& options,
                   const Encoding& earlier, Dataset& dataset, Encoding& encoding) {
  check(dataset.edges);
  drop_labels(dataset);
  drop_made_features(encoding, dataset);
  dataset.level = Level::links;

  const bool ids_are_free =
      !has_node_table && dataset.features.columns == 0 && dataset.graph_ids.empty();
  find_sides(ids_are_free, options, earlier, dataset, encoding);
  encoding.two_sided = !dataset.sides.empty();
  dataset.side_prefixes = encoding.two_sided ? encoding.side_prefixes : Names();
  if (dataset.features.columns == 0) make_constant_feature(dataset);
  if (!dataset.edge_split.empty()) return;

  encoding.edge_split_column =
      options.split_column.empty() ? earlier.edge_split_column : options.split_column;
  read_edge_split(cells, encoding.edge_split_column, options, dataset);
  if (!cells.delimiter) return;  // In the published layouts, every edge is a link.
  if (Column* marks = find_link_column(cells, options, earlier, encoding))
    take_unlinked_rows(*marks, options, cells, dataset);
}

std::vector<Split> study_for_links(EdgeCells cells, const ReadOptions& options,
                                   Encoding& encoding) {
  const ReadOptions plain{{.missing_marks = options.missing_marks}};
  Dataset read;
  try {
    read_edge_split(cells, "", plain, read);
    Encoding unused;
    if (const Column* marks = find_link_column(cells, plain, {}, unused))
      encoding.unfit_for_links = text("it lacks the column ", quote(marks->name), " of the edges");
  } catch (const Error&) {
    encoding.unfit_for_links =
        "the columns of its edges leave in doubt which rows are links, or their split";
  }
  return std::move(read.edge_split);
}

}  // namespace cugat
