#include "host/model/tables/schema.h"

#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/preprocess/labels.h"
#include "host/model/preprocess/scaling.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr Index kMaxRowsWithVectors = 1 << 16;

/// How many of a table's first rows some training item may see.
Index training_rows(const Database& database, Index index) {
  const DatabaseTable& table = database.tables[index];
  if (table.times.empty()) return table.rows;
  return static_cast<Index>(std::ranges::lower_bound(table.times, database.training_end) -
                            table.times.begin());
}

/// For each row at one end of a relation, its partners in the training period.
std::vector<Index> count_partners(const Database& database, const Relation& relation, bool of_to) {
  const std::vector<Index>& own = of_to ? relation.to_rows : relation.from_rows;
  const std::vector<Index>& other = of_to ? relation.from_rows : relation.to_rows;
  const Index seen = training_rows(database, of_to ? relation.from : relation.to);
  std::vector<Index> counts(database.tables[of_to ? relation.to : relation.from].rows);
  for (std::size_t pair = 0; pair < own.size(); ++pair)
    counts[own[pair]] += other[pair] < seen ? 1 : 0;
  return counts;
}

Index most_partners(const Database& database, const Relation& relation, bool of_to) {
  Index most = 1;
  if (relation.is_key && !of_to) return most;
  for (const Index count : count_partners(database, relation, of_to)) most = std::max(most, count);
  return most;
}

/// A vector that no step would train must not reach a prediction.
std::vector<std::string> ids_in_training(const Database& database, Index index) {
  const DatabaseTable& table = database.tables[index];
  const Index seen = training_rows(database, index);
  std::vector<bool> used(seen);
  for (const Relation& relation : database.relations) {
    for (const bool of_to : {false, true}) {
      if ((of_to ? relation.to : relation.from) != index) continue;
      const std::vector<Index> counts = count_partners(database, relation, of_to);
      for (Index row = 0; row < seen; ++row) used[row] = used[row] || counts[row] > 0;
    }
  }
  std::vector<std::string> ids;
  for (Index row = 0; row < seen; ++row) {
    if (used[row]) ids.push_back(table.ids[row]);
  }
  return std::ssize(ids) <= kMaxRowsWithVectors ? ids : std::vector<std::string>();
}

std::vector<Index> rows_to_measure(const Dataset& dataset, Index table) {
  const Database& database = *dataset.database;
  const Index seen = training_rows(database, table);
  std::vector<Index> rows = in_order(seen);
  if (table != database.labelled) return rows;
  for (const Index item : items_in(dataset, Split::train)) {
    if (database.item_rows[item] >= seen) rows.push_back(database.item_rows[item]);
  }
  std::sort(rows.begin() + seen, rows.end());
  return rows;
}

}  // namespace

Schema outline_of(const Database& database) {
  Schema schema{.labelled = database.labelled};
  for (const DatabaseTable& table : database.tables) {
    schema.tables.push_back(
        {.name = table.name, .dated = !table.times.empty(), .questions = table.questions});
  }
  for (const Relation& relation : database.relations) {
    schema.relations.push_back({relation.name, relation.from, relation.to, relation.is_key,
                                most_partners(database, relation, false),
                                most_partners(database, relation, true)});
  }
  return schema;
}

Schema measure_schema(const Dataset& dataset) {
  const Database& database = *dataset.database;
  Schema schema = outline_of(database);
  for (Index index = 0; index < std::ssize(schema.tables); ++index) {
    const DatabaseTable& table = database.tables[index];
    TableReading& reading = schema.tables[index];
    reading.feature_names = table.feature_names;
    if (table.features.columns > 0) {
      const std::vector<Index> rows = rows_to_measure(dataset, index);
      reading.scaling.missing_flags = columns_with_gaps(table.features, rows);
      measure_scaling({table.features, table.feature_offsets, in_order(table.features.columns),
                       table.feature_names},
                      rows, reading.scaling);
    } else if (index != database.labelled && !table.ids.empty()) {
      reading.scaling.node_ids = ids_in_training(database, index);
    }
  }
  return schema;
}

void check_matches(const Database& database, const Schema& schema) {
  const auto check_names = [](const auto& given, const auto& learned, const char* things) {
    std::vector<std::string> own, wanted;
    for (const auto& each : given) own.push_back(each.name);
    for (const auto& each : learned) wanted.push_back(each.name);
    if (own == wanted) return;
    fail("the model reads the ", things, ' ', quote_list(wanted), ", but the data has ",
         own.empty() ? "none" : quote_list(own));
  };
  check_names(database.tables, schema.tables, "tables");
  check_names(database.relations, schema.relations, "relations");
  if (database.labelled != schema.labelled) {
    fail("the model predicts the rows of ", quote(schema.tables[schema.labelled].name), ", not of ",
         quote(database.tables[database.labelled].name));
  }
  for (std::size_t index = 0; index < schema.tables.size(); ++index) {
    const DatabaseTable& table = database.tables[index];
    if (table.rows > 0 && table.times.empty() == schema.tables[index].dated) {
      fail("the model takes ", quote(table.name), table.times.empty() ? " with" : " without",
           " times, and the data does not");
    }
  }
  for (std::size_t index = 0; index < schema.relations.size(); ++index) {
    const Relation& relation = database.relations[index];
    const RelationReading& learned = schema.relations[index];
    if (relation.from != learned.from || relation.to != learned.to)
      fail(quote(relation.name), " joins other tables than it did in training");
  }
}

}  // namespace cugat
