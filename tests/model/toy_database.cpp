#include "tests/model/toy_database.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "host/io/made_features.h"
#include "host/model/lists.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::test {
namespace {

class DatabaseMaker {
 public:
  explicit DatabaseMaker(bool dated) : dated_(dated) {}

  /// With `density` 1 the features are numbers with gaps, and otherwise zeros and ones.
  Index table(const std::string& name, Index rows, Index features, bool dated, float density = 1) {
    DatabaseTable& made = database.tables.emplace_back(DatabaseTable{name, rows});
    made.features.columns = features;
    for (Index column = 0; column < features; ++column)
      made.feature_names.push_back(text("x", column));
    for (Index row = 0; row < rows; ++row) {
      made.ids.push_back(text(name, row));
      for (Index column = 0; column < features; ++column) {
        const float draw = uniform_(random_);
        made.features.values.push_back(density < 1   ? (draw < density ? 1.0F : 0.0F)
                                       : draw < 0.1F ? NAN
                                                     : draw);
      }
      if (dated && dated_) made.times.push_back(below(40));  // With many ties.
    }
    std::ranges::sort(made.times);
    return static_cast<Index>(database.tables.size() - 1);
  }

  /// A tenth of the keys are null, and the first row of `to` is a hub.
  void key(Index from, Index to) {
    Relation& made = add(text(database.tables[from].name, '.', database.tables[to].name), from, to);
    for (Index row = 0; row < database.tables[from].rows; ++row) {
      if (below(10) == 0) continue;
      made.from_rows.push_back(row);
      made.to_rows.push_back(below(4) == 0 ? 0 : below(database.tables[to].rows));
    }
  }

  void pairs(const std::string& name, Index from, Index to, Index count) {
    Relation& made = add(name, from, to);
    made.is_key = false;
    for (Index pair = 0; pair < count; ++pair) {
      made.from_rows.push_back(below(database.tables[from].rows));
      made.to_rows.push_back(below(database.tables[to].rows));
    }
  }

  Index below(Index limit) { return static_cast<Index>(random_() % limit); }

  Database database;

 private:
  Relation& add(const std::string& name, Index from, Index to) {
    return database.relations.emplace_back(Relation{name, from, to});
  }

  bool dated_;
  std::mt19937 random_{5};
  std::uniform_real_distribution<float> uniform_;
};

}  // namespace

Dataset make_database(const ToyDatabase& toy) {
  constexpr Index kItems = 24;
  DatabaseMaker maker(toy.dated);
  Database& database = maker.database;
  // Tables and relations are made in the order of their names.
  const Index customers = maker.table("customers", toy.dated ? 9 : kItems, 2, false);
  const Index goods = maker.table("goods", 7, 140, false, 0.05F);
  const Index groups = maker.table("groups", 4, 0, false);
  maker.key(customers, customers);
  maker.pairs("members", customers, groups, 20);
  for (int index = 0; index < toy.event_tables; ++index) {
    const Index events = maker.table(text("orders", index), toy.events, 3, true);
    maker.key(events, customers);
    maker.key(events, goods);
  }
  if (toy.dated) {
    database.labelled = maker.table("questions", kItems, 0, true);
    maker.key(database.labelled, customers);
    database.tables.back().questions = true;
    database.item_times = database.tables.back().times;
    database.training_end = database.item_times[kItems / 2 - 1];
  }
  database.item_rows = in_order(kItems);
  if (!toy.dated) std::ranges::reverse(database.item_rows);

  Dataset data{.name = "toy",
               .edges = {kItems},
               .features = {.columns = 1, .values = std::vector(kItems, 1.0F)},
               .class_names = {"a", "b", "c"},
               .ids = rows_of(database.tables[database.labelled].ids, 1, database.item_rows),
               .feature_names = {kConstantFeature}};
  for (Index item = 0; item < kItems; ++item) {
    data.labels.push_back(maker.below(3));
    data.split.push_back(item < kItems / 2       ? Split::train
                         : item < kItems * 3 / 4 ? Split::validation
                                                 : Split::test);
  }
  database.item_columns = {"id"};
  database.item_cells = data.ids;
  data.database = std::make_shared<Database>(std::move(database));
  return data;
}

}  // namespace cugat::test
