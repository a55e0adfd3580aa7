#include "host/reasons/parts.h"

#include "host/data/matrices.h"
#include "host/data/splits/splits.h"
#include "host/model/lists.h"
#include "host/model/preprocess/labels.h"

namespace cugat {
namespace {

void take_labels(const Dataset& dataset, std::span<const Index> items, Dataset& part) {
  part.task = dataset.task;
  part.class_names = dataset.class_names;
  part.target_offsets = dataset.target_offsets;
  part.labels = pick_rows(dataset.labels, items);
  part.targets = pick_rows(dataset.targets, items, dataset.outputs());
  part.split = pick_rows(dataset.split, items);
}

}  // namespace

std::vector<std::uint64_t> draws_of_owner(const Dataset& dataset, const InputColumn& column,
                                          std::uint64_t seed) {
  std::vector<std::uint64_t> draws;
  if (column.owner == Owner::table) {  // Its order already follows from its cells.
    for (Index row = 0; row < dataset.database->tables[column.table].rows; ++row)
      draws.push_back(split_mix(seed, row));
    return draws;
  }
  for (Index node = 0; node < dataset.nodes(); ++node) {
    const bool by_graph = column.owner == Owner::graphs && dataset.level == Level::graphs;
    draws.push_back(
        draw_of(by_graph ? dataset.item_id(dataset.graph_ids[node]) : dataset.id(node), seed));
  }
  if (column.owner != Owner::edges) return draws;
  std::vector<std::uint64_t> of_edges;
  of_edges.reserve(dataset.edges.sources.size());
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    of_edges.push_back(
        split_mix(draws[dataset.edges.sources[edge]], draws[dataset.edges.targets[edge]]));
  }
  return of_edges;
}

std::vector<Index> sample_items(const Dataset& dataset, Split part, std::size_t most) {
  constexpr std::uint64_t kSeed = 0x5A3F1E;  // Not that of a split, which draws by the ids too.
  std::vector<std::pair<std::uint64_t, Index>> drawn;
  for (const Index item : items_in(dataset, part))
    drawn.emplace_back(draw_of(dataset.item_id(item), kSeed), item);
  const auto end = drawn.begin() + static_cast<std::ptrdiff_t>(std::min(most, drawn.size()));
  std::ranges::partial_sort(drawn, end);
  std::vector<Index> items;
  for (auto each = drawn.begin(); each != end; ++each) items.push_back(each->second);
  return items;
}

std::vector<Index> edges_among(const Coo& edges, std::span<const Index> nodes) {
  std::vector<bool> kept(edges.nodes);
  for (const Index node : nodes) kept[node] = true;
  std::vector<Index> among;
  for (Index edge = 0; edge < std::ssize(edges.sources); ++edge) {
    if (kept[edges.sources[edge]] && kept[edges.targets[edge]]) among.push_back(edge);
  }
  return among;
}

Dataset part_of_graph(const Dataset& dataset, std::span<const Index> nodes,
                      std::span<const Index> edges) {
  Dataset part{.edges = {static_cast<Index>(nodes.size())},
               .features = pick_rows(dataset.features, nodes),
               .feature_names = dataset.feature_names,
               .feature_offsets = dataset.feature_offsets,
               .edge_feature_names = dataset.edge_feature_names,
               .edge_feature_offsets = dataset.edge_feature_offsets,
               .level = dataset.level};
  if (dataset.edge_features.columns > 0)
    part.edge_features = pick_rows(dataset.edge_features, edges);

  std::vector<Index> places(dataset.nodes(), -1), graph_places(dataset.graph_ids.size(), -1);
  std::vector<Index> graphs;
  for (const Index node : nodes) {
    places[node] = static_cast<Index>(part.ids.size());
    part.ids.push_back(dataset.id(node));
    if (dataset.graph_ids.empty()) continue;
    Index& place = graph_places[dataset.graph_ids[node]];
    if (place < 0) {
      place = static_cast<Index>(graphs.size());
      graphs.push_back(dataset.graph_ids[node]);
    }
    part.graph_ids.push_back(place);
  }
  for (const Index edge : edges)
    add_edge(part.edges, places[dataset.edges.sources[edge]], places[dataset.edges.targets[edge]]);

  if (dataset.level != Level::graphs) {
    take_labels(dataset, nodes, part);
    return part;
  }
  for (const Index graph : graphs) part.graph_names.push_back(dataset.item_id(graph));
  take_labels(dataset, graphs, part);
  return part;
}

Dataset items_over(const Dataset& dataset, std::span<const Index> items, Database tables) {
  tables.item_times = pick_rows(dataset.database->item_times, items);
  tables.item_columns = tables.item_cells = {};
  Dataset part{.edges = {static_cast<Index>(items.size())},
               .features = pick_rows(dataset.features, items),
               .feature_names = dataset.feature_names,
               .database = std::make_shared<Database>(std::move(tables))};
  take_labels(dataset, items, part);
  return part;
}

Index rows_seen_by(const Database& database, Index item, Index table) {
  const std::vector<double>& times = database.tables[table].times;
  if (times.empty()) return database.tables[table].rows;
  return static_cast<Index>(std::ranges::lower_bound(times, database.item_times[item]) -
                            times.begin());
}

std::span<const Index> sources_before(const Csr& graph, Index row, Index end) {
  const auto all = std::span(graph.sources).subspan(graph.row_offsets[row], row_length(graph, row));
  return {all.begin(), std::ranges::lower_bound(all, end)};
}

}  // namespace cugat
