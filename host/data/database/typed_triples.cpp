#include "host/data/database/typed_triples.h"

#include "cugat/database.h"
#include "host/data/matrices.h"
#include "host/data/splits/splits.h"
#include "host/io/context.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxTripleRelations = 256;

/// One for each name in the column, or with a model for each of its own. The rows are the nodes.
std::vector<Relation> gather_relations(const Column& column, Reading& reading) {
  const Coo& edges = reading.dataset.edges;
  const bool replays = !reading.earlier.relations.empty();
  std::map<std::string, Relation> relations;
  for (const std::string& name : reading.earlier.relations) relations[name];
  std::int64_t unknown = 0;
  column.cells.for_each([&](Index edge, std::string_view cell) {
    const std::string name = plain_id(composed(cell));
    if (name.empty() || !is_utf8(name))
      fail("line ", reading.edges.lines[edge], ": expected a relation, but found ", quote(cell));
    if (replays && !relations.contains(name)) {
      ++unknown;
      return;
    }
    Relation& relation = relations[name];
    append(relation.from_rows, edges.sources[edge]);
    append(relation.to_rows, edges.targets[edge]);
    if (relations.size() <= kMaxTripleRelations) return;
    fail("it has more relations than the limit of ", kMaxTripleRelations,
         "; under the header source,relation,target they are a feature of the edges");
  });
  if (unknown > 0) {
    note(reading.dataset.notes, "left out ", counted(unknown, "triple"),
         " whose relation the model lacks");
  }
  std::vector<Relation> listed;
  for (auto& [name, relation] : relations) {
    relation.name = name;
    relation.is_key = false;
    listed.push_back(std::move(relation));
    reading.encoding.relations.push_back(name);
  }
  return listed;
}

/// Moves the nodes' features to the one table of a Database, in an order that their ids decide.
void make_one_table(std::vector<Relation> relations, Dataset& dataset) {
  std::vector<std::pair<std::uint64_t, Index>> draws;
  for (Index node = 0; node < dataset.nodes(); ++node)
    append(draws, {draw_of(dataset.id(node), 0), node});
  std::ranges::sort(draws);
  Database database{.relations = std::move(relations),
                    .item_rows = std::vector<Index>(draws.size())};
  DatabaseTable table{.name = "nodes", .rows = dataset.nodes()};
  std::vector<Index> order;
  for (const auto& [draw, node] : draws) {
    database.item_rows[node] = static_cast<Index>(order.size());
    append(order, node);
    append(table.ids, dataset.id(node));
  }
  if (!is_constant_alone(dataset.feature_names)) {
    table.features = pick_rows(dataset.features, order);
    table.feature_names = dataset.feature_names;
    table.feature_offsets = dataset.feature_offsets;
  }
  for (Relation& relation : database.relations) {
    relation.from_rows = pick_rows(database.item_rows, relation.from_rows);
    relation.to_rows = pick_rows(database.item_rows, relation.to_rows);
  }
  database.tables.push_back(std::move(table));
  database.item_columns = {"id"};
  for (Index node = 0; node < dataset.nodes(); ++node)
    append(database.item_cells, dataset.id(node));
  dataset.edges = {.nodes = dataset.nodes()};
  set_constant_feature(dataset);
  dataset.database = std::make_shared<const Database>(std::move(database));
}

}  // namespace

void settle_with_relations(Reading& reading, const std::function<void(Reading&)>& settle_graph) {
  Dataset& dataset = reading.dataset;
  EdgeSet& edges = reading.edges;
  const std::string& name = reading.encoding.relation_column;
  Column* column = name.empty() ? nullptr : edges.find(name);
  const bool of_nodes = reading.merged.level.value_or(dataset.level) == Level::nodes;
  const bool is_typed = reading.asked.encoding.empty() ? column != nullptr && dataset.outputs() > 0
                                                       : !reading.earlier.relations.empty();
  if (!of_nodes || !is_typed) {
    if (column != nullptr) {
      column->coded = true;
      note(dataset.notes, "took each row as a triple: an edge from its head to its tail",
           *edges.options.edge_features ? ", with its relation as an edge feature" : "");
    }
    return settle_graph(reading);
  }
  if (column == nullptr) {
    fail(reading.shown,
         ": the model was trained on triples; give the edges the header head,relation,tail");
  }
  if (reading.converts) {
    fail(reading.shown,
         ": triples between labelled nodes cannot be converted; under the header "
         "source,relation,target the relation is a feature of the edges");
  }
  auto relations = naming(edges.name, [&] { return gather_relations(*column, reading); });
  note(dataset.notes, "took each row as a triple, of one of ",
       counted(std::ssize(relations), "relation"));
  edges.columns.erase(edges.columns.begin() + (column - edges.columns.data()));
  edges.options.edge_features = false;
  settle_graph(reading);
  make_one_table(std::move(relations), dataset);
}

}  // namespace cugat
