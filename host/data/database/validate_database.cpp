// Checking the contracts of include/cugat/database.h.
#include "host/data/database/related_tables.h"
#include "host/data/validate.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

/// Throws Error unless each of `rows` is one of the table's, and if `once` occurs no more often.
void check_rows_of(const DatabaseTable& table, std::span<const Index> rows, bool once) {
  std::vector<bool> seen(once ? table.rows : 0);
  for (const Index row : rows) {
    if (row < 0 || row >= table.rows)
      fail("the row ", row, " of ", quote(table.name), " is outside [0, ", table.rows, ")");
    if (!once) continue;
    if (seen[row]) fail("the row ", row, " of ", quote(table.name), " occurs twice");
    seen[row] = true;
  }
}

void check_database_table(const DatabaseTable& table, bool may_have_times) {
  if (table.rows < 0) fail("it has ", table.rows, " rows");
  check_names(table.ids, table.rows, "ids");
  if (table.ids.empty()) check_size(table.lines, table.rows, "lines");
  validate_features(table);
  if (table.questions && table.features.columns > 0) fail("it has questions, but features too");
  if (table.times.empty()) return;
  check_size(table.times, may_have_times ? table.rows : 0, "times");
  double previous = std::numeric_limits<double>::lowest();
  for (const double time : table.times) {
    if (std::isnan(time) || time < previous)
      fail("its times must rise, but ", time, " follows ", previous);
    previous = time;
  }
}

const DatabaseTable& table_at(const Database& database, Index table) {
  if (table >= 0 && table < std::ssize(database.tables)) return database.tables[table];
  fail("the table ", table, " is outside [0, ", database.tables.size(), ")");
}

void check_rising_names(const auto& things, const char* noun) {
  for (std::size_t at = 0; at < things.size(); ++at) {
    const std::string& name = things[at].name;
    if (is_utf8(name) && (at == 0 || things[at - 1].name < name)) continue;
    fail("the names of the ", noun, " must be UTF-8 text in rising order, but ", quote(name),
         " is not");
  }
}

void check_items(const Dataset& dataset, const Database& database) {
  const Index items = dataset.nodes();
  if (!dataset.edges.sources.empty() || !is_constant_alone(dataset.feature_names))
    fail("related tables leave a data set no edges, and only the constant feature");
  check_size(database.item_rows, items, "rows of items");
  check_rows_of(table_at(database, database.labelled), database.item_rows, /*once=*/true);
  check_size(database.item_cells, items * std::ssize(database.item_columns), "cells of items");
  if (!database.item_times.empty()) check_size(database.item_times, items, "times of items");
  for (const double time : database.item_times) {
    if (!std::isfinite(time)) fail(time, ", among the times of the items, is not a finite number");
  }
  if (std::isnan(database.training_end)) fail("the end of training is not a number");
  if (!std::isfinite(database.age_unit) || database.age_unit <= 0)
    fail("expected a positive unit of age, but it is ", database.age_unit);
}

}  // namespace

void validate_database(const Dataset& dataset) {
  const Database& database = *dataset.database;
  check_rising_names(database.tables, "tables");
  check_rising_names(database.relations, "relations");
  for (const DatabaseTable& table : database.tables) {
    naming("the table " + quote(table.name),
           [&] { check_database_table(table, !database.item_times.empty()); });
  }
  for (const Relation& relation : database.relations) {
    naming("the relation " + quote(relation.name), [&] {
      check_size(relation.to_rows, std::ssize(relation.from_rows), "rows referred to");
      check_rows_of(table_at(database, relation.from), relation.from_rows, relation.is_key);
      check_rows_of(table_at(database, relation.to), relation.to_rows, /*once=*/false);
    });
  }
  if (dataset.level == Level::nodes) check_items(dataset, database);
}

}  // namespace cugat
