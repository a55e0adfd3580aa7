// Completing and checking the schema, and refusing one that is in doubt.
#include <set>

#include "host/data/column_names.h"
#include "host/data/database/key_cells.h"
#include "host/data/database/link_tables.h"
#include "host/data/database/schema_yaml.h"
#include "host/data/database/time_names.h"

namespace cugat {
namespace {

[[noreturn]] void fail_with_schema(const RelatedTables& tables, const Reading& reading,
                                   const auto&... why) {
  DatabaseEncoding guess{.ignored = reading.encoding.database.ignored};
  for (const auto& [name, table] : tables) guess.tables.push_back({table.keys()});
  fail(why..., "; save this schema, mend it if it is wrong, and give it with --schema FILE:\n",
       write_schema(schema_of(guess)));
}

void give_role(RelatedTable& table, const std::string& name, Role role) {
  Column& column = table.column(name);
  // One column may be both a primary and a foreign key.
  if (column.role == Role::id || column.role == role) return;
  if (!column.open && (!column.replayed || column.role == Role::ignored))
    fail("the column ", table.quoted(column.name), " is a key, but is given another role");
  column.assign(role);
}

/// Spells the keys as the data does, puts them in the order of the columns, and gives them roles.
void bind_keys(RelatedTable& table, const RelatedTables& tables) {
  Names names;
  for (const auto& [name, other] : tables) names.push_back(name);
  TableKeys& keys = table.keys();
  const auto respell = [&](std::string& column) {
    if (table.learned == nullptr) column = table.column(column).name;
  };
  if (!keys.pkey->empty()) {
    respell(*keys.pkey);
    give_role(table, *keys.pkey, Role::id);
  }
  for (ForeignKey& key : *keys.fkeys) {
    const std::optional<std::size_t> at = find_column(names, {key.table});
    if (!at) {
      fail(table.quoted(key.column), " refers to ", quote(key.table), ", but the tables are ",
           quote_list(names), "; a table with no file needs 'from_keys: true' in the schema");
    }
    key.table = names[*at];
    respell(key.column);
    give_role(table, key.column, Role::key);
  }
  if (table.learned != nullptr) return;
  std::ranges::stable_sort(*keys.fkeys, {},
                           [&](const ForeignKey& key) { return &table.column(key.column); });
  const auto twice = std::ranges::adjacent_find(*keys.fkeys, {}, &ForeignKey::column);
  if (twice != keys.fkeys->end()) fail(table.quoted(twice->column), " is a key twice over");
  if (keys.time_col && !keys.time_col->empty()) respell(*keys.time_col);
}

/// The table that stands for the data when none has labels: that to which most keys refer.
RelatedTable& find_centre(RelatedTables& tables) {
  std::map<std::string, int> keys_to;
  for (const auto& [name, table] : tables) {
    for (const ForeignKey& key : *table.keys().fkeys) keys_to[key.table] += 2;
    if (!table.keys().fkeys->empty()) keys_to[name] |= 1;
  }
  return std::ranges::max_element(tables, {},
                                  [&](const auto& entry) {
                                    return entry.second.keys().from_keys ? -1
                                                                         : keys_to[entry.first];
                                  })
      ->second;
}

std::set<std::string> tables_joined_to(const RelatedTable& start, const RelatedTables& tables) {
  std::set<std::string> joined{start.name};
  for (std::size_t before = 0; std::exchange(before, joined.size()) < joined.size();) {
    for (const auto& [name, table] : tables) {
      for (const ForeignKey& key : *table.keys().fkeys) {
        if (joined.contains(name) || joined.contains(key.table)) joined.insert({name, key.table});
      }
    }
  }
  return joined;
}

/// A table in doubt stays, since its doubt may be about the key that joins it.
void leave_out_strays(const RelatedTable& labelled, RelatedTables& tables) {
  const std::set<std::string> joined = tables_joined_to(labelled, tables);
  Names strays;
  for (const auto& [name, table] : tables) {
    if (!table.doubts.empty()) return;
    if (!joined.contains(name) && !table.keys().from_keys) strays.push_back(name);
  }
  if (!strays.empty()) {
    note(labelled.notes, "left out ", quote_list(strays), ": no keys join ",
         strays.size() == 1 ? "it" : "them", " to ", quote(labelled.name));
  }
  std::erase_if(tables, [&](const auto& entry) { return !joined.contains(entry.first); });
}

/// In a later dump, a key that nothing uses need not be unique.
void check_primary_keys(RelatedTables& tables) {
  for (auto& [name, table] : tables) {
    for (const ForeignKey& key : *table.keys().fkeys) {
      const TableKeys& target = tables.at(key.table).keys();
      if (target.from_keys || !target.pkey->empty()) continue;
      table.doubts.push_back(
          text(table.quoted(key.column), " refers to ", quote(key.table), ", which has no pkey"));
    }
    const std::string& pkey = *table.keys().pkey;
    if (pkey.empty() ||
        (table.learned != nullptr && !table.labelled && !is_referred_to(table, tables)))
      continue;
    const std::string flaw = flaw_of_key(table, table.column(pkey));
    if (flaw.empty()) continue;
    table.doubts.push_back(text(table.quoted(pkey), " should be the key of its table, but ", flaw));
  }
}

/// Throws Error if some times are dates and others plain numbers.
TimeScale common_scale(RelatedTables& tables, const Reading& reading) {
  std::map<TimeScale, std::string> columns;
  for (auto& [name, table] : tables) {
    if (names_years(table.keys().time_col.value_or("")) && has_calendar_times(tables) &&
        scale_of_times(table) == TimeScale::numbers)
      continue;
    if (const TimeScale scale = scale_of_times(table); scale != TimeScale::none)
      columns.emplace(scale, table.quoted(*table.keys().time_col));
  }
  if (columns.size() < 2) return columns.empty() ? TimeScale::numbers : columns.begin()->first;
  fail_with_schema(tables, reading, columns[TimeScale::calendar], " has dates, but ",
                   columns[TimeScale::numbers], " has plain numbers, which cannot be compared");
}

/// Leaves the tables no times. A guess in doubt is forgotten, so that no printed schema repeats it.
void forgo_times(const RelatedTable& labelled, RelatedTables& tables) {
  Names dated;
  for (auto& [name, table] : tables) {
    if (table.has_own_time()) dated.push_back(name);
    if (!std::exchange(table.time_doubts, {}).empty()) table.keys().time_col.reset();
    table.dated = false;
  }
  if (dated.empty() || labelled.learned != nullptr || labelled.label_columns.empty()) return;
  note(labelled.notes, quote(labelled.name), " has no time, so its rows see every row of ",
       quote_list(dated), ", whose dates are plain features");
}

void take_time_columns(RelatedTables& tables) {
  for (auto& [name, table] : tables) {
    if (!table.has_own_time()) continue;
    Column& column = table.column(*table.keys().time_col);
    if (column.role == Role::label || column.role == Role::split)
      fail("the column ", table.quoted(column.name), " holds the times, but has another role");
    if (column.role != Role::id && column.role != Role::key) column.assign(Role::timestamp);
    if (table.infers_time && !is_generic_time(column.name, name))
      note(table.notes, "took ", table.quoted(column.name),
           " as the time at which each row came about");
  }
}

void refuse_doubts(const RelatedTables& tables, const Reading& reading) {
  Names doubts;
  for (const auto& [name, table] : tables) {
    extend(doubts, table.doubts);
    extend(doubts, table.time_doubts);
  }
  if (doubts.empty()) return;
  if (!reading.earlier.database.tables.empty()) fail(doubts[0]);
  fail_with_schema(tables, reading, joined_words(doubts, "; "));
}

}  // namespace

bool is_referred_to(const RelatedTable& table, const RelatedTables& tables) {
  return std::ranges::any_of(tables, [&](const auto& entry) {
    return std::ranges::count(*entry.second.keys().fkeys, table.name, &ForeignKey::table) > 0;
  });
}

void settle_schema(RelatedTables& tables, Reading& reading) {
  const DatabaseEncoding& model = reading.earlier.database;
  DatabaseEncoding& encoding = reading.encoding.database;
  find_keys(tables);
  for (auto& [name, table] : tables) bind_keys(table, tables);
  const bool links = reading.merged.level == Level::links;
  if (links) choose_link_table(tables, reading).labelled = true;

  const auto with_labels =
      std::ranges::find_if(tables, [](const auto& entry) { return entry.second.labelled; });
  const bool has_labels = with_labels != tables.end();
  RelatedTable& labelled = has_labels ? with_labels->second : find_centre(tables);
  labelled.labelled = true;
  encoding.labelled = labelled.name;
  if (labelled.keys().from_keys)
    fail("the labelled table, ", quote(labelled.name), ", has no file");
  if (!has_labels) {
    note(labelled.notes,
         "no table has a column named 'label', so there are no labels; "
         "--label-column TABLE.COLUMN names another");
  }
  const bool is_alone = labelled.keys().fkeys->empty() && !is_referred_to(labelled, tables);
  if (!is_alone) leave_out_strays(labelled, tables);
  if (model.tables.empty()) find_times(tables);
  mark_dated_tables(tables);
  if (links) labelled.dated = labelled.has_own_time();
  if (has_labels && model.tables.empty()) doubt_times(labelled, tables);
  const bool dated = model.tables.empty()
                         ? has_labels && (labelled.dated || labelled.has_own_time())
                         : model.scale != TimeScale::none && labelled.dated;
  if (!dated) forgo_times(labelled, tables);
  if (is_alone) {
    labelled.doubts.push_back(
        text("it has neither nodes.csv and edges.csv (--nodes and --edges name other tables), nor "
             "a key that joins ",
             quote(labelled.name), " to a table"));
  }
  check_primary_keys(tables);
  refuse_doubts(tables, reading);
  if (!dated) return;
  encoding.scale = model.tables.empty() ? common_scale(tables, reading) : model.scale;
  take_time_columns(tables);
}

}  // namespace cugat
