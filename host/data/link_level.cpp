#include "host/data/link_level.h"

#include <algorithm>

#include "host/data/defaults.h"
#include "host/data/edge_split.h"
#include "host/data/sides.h"
#include "host/io/strings.h"
#include "kernels/base/graph_check.h"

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

/// A converted folder holds them, and they count the held-out edges too.
void drop_degree_features(Dataset& dataset) {
  const Names degrees = degree_feature_names();
  if (std::ranges::mismatch(degrees, dataset.feature_names).in1 != degrees.end()) return;
  dataset.features = {};
  dataset.feature_names = {};
  dataset.feature_offsets = {};
}

}  // namespace

void turn_to_links(EdgeCells& cells, bool has_node_table, const LoadOptions& options,
                   const Encoding& earlier, Dataset& dataset, Encoding& encoding) {
  check(dataset.edges);
  drop_labels(dataset);
  drop_degree_features(dataset);
  dataset.level = Level::links;

  const bool ids_are_free =
      !has_node_table && dataset.features.columns == 0 && dataset.graph_ids.empty();
  find_sides(ids_are_free, options, earlier, dataset, encoding);
  encoding.two_sided = !dataset.sides.empty();
  if (dataset.features.columns == 0) make_constant_feature(dataset);

  if (const auto label = find_column(names_of(cells.columns), {"label"});
      label && cells.columns[*label].open) {
    dataset.notes.emplace_back(
        "took every edge as a link, whatever its 'label'; delete the rows of pairs that are not "
        "linked");
  }
  if (!dataset.edge_split.empty()) {
    // A folder that was converted as links has the encoding of links, and its pairs agree.
    if (encoding.level != Level::links) unify_edge_split(dataset);
    return;
  }
  encoding.edge_split_column =
      options.split_column.empty() ? earlier.edge_split_column : options.split_column;
  read_edge_split(cells, encoding.edge_split_column, options, dataset);
  if (dataset.edge_split.empty())
    encoding.split_digest = make_edge_split(dataset, options.split_seed);
}

}  // namespace cugat
