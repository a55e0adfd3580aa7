// Putting each table's rows in the order of their times, and making relations of the keys.
#include <bit>
#include <cstring>
#include <tuple>

#include "host/data/column_names.h"
#include "host/data/database/label_reach.h"
#include "host/data/database/related_tables.h"
#include "host/data/matrices.h"
#include "host/data/splits/splits.h"
#include "host/data/tables/tables.h"
#include "host/data/times.h"

namespace cugat {
namespace {

/// Whether the table is only a list of pairs, with at most a number for each.
bool is_table_of_pairs(const RelatedTable& table, const RelatedTables& tables) {
  if (table.referred.size() != 2 || table.dated || table.labelled || is_referred_to(table, tables))
    return false;
  if (table.learned != nullptr) return table.learned->pairs;
  return std::ranges::all_of(table.columns, [](const Column& column) {
    return column.role == Role::key || column.role == Role::id || is_unnamed(column.name) ||
           (column.role == Role::ignored && column.chosen);
  });
}

/// Hashes the values and not their text, so that a file and a table in memory agree.
void hash_features(RelatedTable& table) {
  for (Index row = 0; row < table.rows() && table.features.columns > 0; ++row) {
    std::uint64_t& hash = table.hashes[row];
    for_each_in_row(table.features, row, [&](Index column, float value) {
      if (value == 0) return;
      const std::uint64_t bits = std::isnan(value) ? 0 : std::bit_cast<std::uint32_t>(value);
      hash = split_mix(hash, bits << 32 | static_cast<std::uint32_t>(column));
    });
  }
}

/// Whether one item comes before another by its part of the split and its labels.
bool precedes_by_label(const Dataset& dataset, Index one, Index two) {
  const auto compare = [&](const auto& values) {
    const std::size_t width = values.size() / dataset.nodes(), bytes = width * sizeof(values[0]);
    return width == 0 ? 0 : std::memcmp(&values[one * width], &values[two * width], bytes);
  };
  for (const int order :
       {compare(dataset.split), compare(dataset.labels), compare(dataset.targets)}) {
    if (order != 0) return order < 0;
  }
  return one < two;
}

/// The rows of the file, in their new order. Sorts the table's times too. Labels order only rows
/// that are alike in all else.
std::vector<Index> order_rows(RelatedTable& table, const Dataset& dataset) {
  if (table.keys().pkey->empty()) hash_features(table);
  struct Place {
    double time;
    std::uint64_t hash;
    Index row;
  };
  std::vector<Place> places;
  make_room(places, table.rows());
  for (Index row = 0; row < table.rows(); ++row)
    places.push_back({table.dated ? table.times[row] : 0, table.hashes[row], row});
  table.hashes = std::vector<std::uint64_t>();
  std::sort(places.begin(), places.end(), [&](const Place& one, const Place& two) {
    if (table.labelled && one.time == two.time && one.hash == two.hash)
      return precedes_by_label(dataset, one.row, two.row);
    return std::tie(one.time, one.hash, one.row) < std::tie(two.time, two.hash, two.row);
  });
  std::vector<Index> order;
  make_room(order, places.size());
  for (const Place& place : places) {
    if (table.dated) table.times[order.size()] = place.time;
    order.push_back(place.row);
  }
  return order;
}

std::vector<Index> inverse_of(std::span<const Index> order) {
  std::vector<Index> places(order.size());
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

DatabaseTable take_rows(RelatedTable& table, std::span<const Index> order) {
  DatabaseTable rows{.name = table.name, .rows = table.rows()};
  rows.features = pick_rows(std::exchange(table.features, {}), order);
  rows.feature_names = std::move(table.feature_names);
  rows.feature_offsets = std::move(table.feature_offsets);
  rows.times = std::move(table.times);
  const bool has_ids = !table.ids.empty();
  has_ids ? make_room(rows.ids, order.size()) : make_room(rows.lines, order.size());
  for (const Index row : order) {
    has_ids ? rows.ids.push_back(std::move(table.ids[row]))
            : rows.lines.push_back(static_cast<Index>(table.lines[row]));
  }
  return rows;
}

/// Where a table went in the Database, and where each row of its file did.
struct Placement {
  Index table = 0;
  std::vector<Index> order, places;
};

using Placements = std::map<std::string, Placement>;

void add_relations(RelatedTable& table, const Placements& placements, Database& database) {
  const std::vector<ForeignKey>& keys = *table.keys().fkeys;
  const Placement& own = placements.at(table.name);
  const bool pairs = table.encoding.pairs;
  for (std::size_t key = pairs ? 1 : 0; key < keys.size(); ++key) {
    const Placement &from = pairs ? placements.at(keys[0].table) : own,
                    &to = placements.at(keys[key].table);
    Relation relation{pairs ? table.name : table.name + '.' + keys[key].column, from.table,
                      to.table, !pairs};
    make_room(relation.from_rows, own.order.size());
    make_room(relation.to_rows, own.order.size());
    const std::vector<Index> targets = pick_rows(std::exchange(table.referred[key], {}), own.order);
    for (Index place = 0; place < std::ssize(targets); ++place) {
      const Index source = pairs ? table.referred[0][own.order[place]] : place;
      if (source < 0 || targets[place] < 0) continue;
      relation.from_rows.push_back(pairs ? from.places[source] : source);
      relation.to_rows.push_back(to.places[targets[place]]);
    }
    database.relations.push_back(std::move(relation));
  }
}

/// A customer who is dated by signing up sees none of her orders.
void note_blind_items(const Database& database, Notes notes) {
  const DatabaseTable& labelled = database.tables[database.labelled];
  for (const Relation& relation : database.relations) {
    const DatabaseTable& from = database.tables[relation.from];
    if (relation.to != database.labelled || from.times.empty() || relation.to_rows.empty())
      continue;
    bool sees = false;
    for (std::size_t pair = 0; pair < relation.to_rows.size() && !sees; ++pair)
      sees = from.times[relation.from_rows[pair]] < labelled.times[relation.to_rows[pair]];
    if (sees) continue;
    note(notes, "no row of ", quote(labelled.name), " sees those that refer to it by ",
         quote(relation.name), ", as none is earlier; a table of questions can ask at later dates");
  }
}

/// Questions have no features, so they need a row that they refer to.
void refuse_blind_questions(const Database& database, bool has_own_time) {
  const DatabaseTable& labelled = database.tables[database.labelled];
  if (!labelled.questions) return;
  std::vector<double> asked(labelled.rows);
  for (Index item = 0; item < labelled.rows; ++item)
    asked[database.item_rows[item]] = database.item_times[item];
  Names unseen;
  for (const Relation& relation : database.relations) {
    if (relation.from != database.labelled) continue;
    const DatabaseTable& to = database.tables[relation.to];
    for (std::size_t pair = 0; pair < relation.to_rows.size(); ++pair) {
      if (to.times.empty() || to.times[relation.to_rows[pair]] < asked[relation.from_rows[pair]])
        return;
    }
    if (!to.times.empty()) unseen.push_back(to.name);
  }
  if (unseen.empty()) return;
  fail("no row of ", quote(labelled.name), " would see anything, since each ",
       has_own_time ? "is no later than" : "takes its time from", " its row of ",
       quote_list(unseen), " and sees only what is earlier; give ", quote(labelled.name),
       " a column of the dates at which to predict, or give ", quote_list(unseen),
       " 'time_col: null' with --schema");
}

}  // namespace

void build_database(RelatedTables& tables, Reading& reading) {
  DatabaseEncoding& encoding = reading.encoding.database;
  Database database;
  join_tables(tables);
  database.item_times = read_row_times(tables, encoding);
  if (encoding.scale == TimeScale::calendar) database.age_unit = kDayInSeconds;
  read_items(tables.at(encoding.labelled), database, reading);

  LabelReach reach(tables, reading.dataset, database.item_times, database.training_end);
  LabelReach::Pairs items;
  for (Index item = 0; item < reading.dataset.items(); ++item) append(items, {item, item});
  reach.start_at(tables.at(encoding.labelled), std::move(items));
  for (auto& entry : tables) {
    RelatedTable& table = entry.second;
    table.encoding.pairs = is_table_of_pairs(table, tables);
    if (table.keys().timeless && !table.encoding.pairs) {
      fail(quote(table.name),
           " cannot be timeless: that is for a table of two keys and no other column, to which "
           "nothing refers");
    }
    table.use([&] {
      encode_related_table(table, database.training_end,
                           table.labelled ? reading.dataset.split : std::span<const Split>(),
                           encoding.scale != TimeScale::none, reach);
      check_no_named_totals(table);
    });
    table.columns.clear();
    encoding.tables.push_back(table.encoding);
  }
  Placements placements;
  for (auto& entry : tables) {
    RelatedTable& table = entry.second;
    Placement& placement = placements[table.name] = {static_cast<Index>(database.tables.size()),
                                                     order_rows(table, reading.dataset)};
    if (table.encoding.pairs) continue;
    const bool is_referred = is_referred_to(table, tables);
    if (is_referred || table.labelled) placement.places = inverse_of(placement.order);
    DatabaseTable& rows = database.tables.emplace_back(take_rows(table, placement.order));
    if (!table.labelled) continue;
    rows.questions = !is_referred && rows.features.columns == 0;
    database.labelled = placement.table;
    database.item_rows = placement.places;
  }
  for (auto& [name, table] : tables) add_relations(table, placements, database);
  std::ranges::sort(database.relations, {}, &Relation::name);
  const auto twice = std::ranges::adjacent_find(database.relations, {}, &Relation::name);
  if (twice != database.relations.end())
    fail(reading.shown, ": two relations would be named ", quote(twice->name), "; rename a table");
  if (reading.asked.encoding.empty() && encoding.scale != TimeScale::none) {
    naming(reading.shown,
           [&] { refuse_blind_questions(database, tables.at(encoding.labelled).has_own_time()); });
    note_blind_items(database, reading.dataset.notes);
  }
  reading.dataset.database = std::make_shared<const Database>(std::move(database));
}

}  // namespace cugat
