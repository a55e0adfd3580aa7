#include "host/data/encoding.h"

#include <array>
#include <iterator>

#include "host/data/json_fields.h"
#include "host/data/levels.h"
#include "host/data/migration.h"
#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/io/made_features.h"

namespace cugat {

void for_each_field(ColumnEncoding& column, const auto& field) {
  field("name", column.name);
  field("kind", column.role);
  field("chosen", column.chosen);
  field("reason", column.reason);
  field("missing", column.missing);
  field("offset", column.offset);
  field("categories", column.categories);
  field("other", column.has_other);
  field("hour", column.has_hour);
  field("commas", column.has_commas);
  field("empty", column.has_empty);
  field("rarities", column.rarities);
  field("length", column.length);
  field("offsets", column.offsets);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ForeignKey, column, table)

void for_each_field(RelatedEncoding& table, const auto& field) {
  field("name", table.keys.name);
  field("pkey", table.keys.pkey);
  field("fkeys", table.keys.fkeys);
  field("time_col", table.keys.time_col);
  field("from_keys", table.keys.from_keys);
  field("timeless", table.keys.timeless);
  field("pairs", table.pairs);
  field("time_dates", table.times.dates);
  field("time_decimal", table.times.decimal_mark);
  field("time_date_order", table.times.date_order);
  field("decimal", table.cells.decimal_mark);
  field("date_order", table.cells.date_order);
  field("label_form", table.cells.label_form);
}

/// The tables of an encoding, each with what its keys start with.
auto tables_of(auto& encoding) {
  using Entry = std::pair<std::string, decltype(&encoding.nodes)>;
  return std::array<Entry, 3>{
      {{"", &encoding.nodes}, {"edge_", &encoding.edges}, {"graph_", &encoding.graphs}}};
}

void for_each_field(Encoding& encoding, const auto& field) {
  for (const auto& [prefix, table] : tables_of(encoding)) {
    field(prefix + "decimal", table->decimal_mark);
    field(prefix + "date_order", table->date_order);
    field(prefix + "label_form", table->label_form);
  }
  field("task", encoding.task);
  field("class_names", encoding.class_names);
  field("split_index", encoding.split_index);
  field("split_seed", encoding.split_seed);
  field("split_digest", encoding.split_digest);
  field("source_column", encoding.source_column);
  field("target_column", encoding.target_column);
  field("unknown_nodes", encoding.unknown_nodes);
  field("missing_marks", encoding.missing_marks);
  field("level", encoding.level);
  field("folds", encoding.folds);
  field("edge_split_column", encoding.edge_split_column);
  field("end_names", encoding.end_names);
  field("two_sided", encoding.two_sided);
  field("side_prefixes", encoding.side_prefixes);
  field("split_by_graph", encoding.split_by_graph);
  field("pinned_draws", encoding.pinned_draws);
  field("witnesses", encoding.fingerprints);
  field("link_column", encoding.link_column);
  field("plain_columns", encoding.plain_columns);
  field("time_column", encoding.times.column);
  field("time_dates", encoding.times.dates);
  field("time_decimal", encoding.times.decimal_mark);
  field("time_date_order", encoding.times.date_order);
  field("unfit_for_links", encoding.unfit_for_links);
  field("relation_column", encoding.relation_column);
  field("relations", encoding.relations);
  field("ignored_tables", encoding.database.ignored);
  field("labelled_table", encoding.database.labelled);
  field("context", encoding.database.context);
  field("time_scale", encoding.database.scale);
  field("training_end", encoding.database.training_end);
  field("validation_start", encoding.database.validation_start);
  field("test_start", encoding.database.test_start);
  field("smiles_column", encoding.molecules.column);
  field("molecule_features", encoding.molecules.features);
  field("split_by", encoding.molecules.split_by);
  field("old_cells", encoding.old_cells);
  field("old_split", encoding.old_split);
}

namespace {

/// Rises only if an older cugat would misread the new form. Any key may be absent.
constexpr int kEncodingVersion = 3;
/// That of related tables, which only they have.
constexpr int kDatabaseVersion = 4;

void store_columns(const TableEncoding& table, const std::string& key, nlohmann::json& object) {
  for (const ColumnEncoding& column : table.columns) object[key].push_back(store_fields(column));
}

void restore_columns(const nlohmann::json& object, const std::string& key, TableEncoding& table) {
  for (const nlohmann::json& column : object.value(key, nlohmann::json())) {
    const auto& own = table.columns.emplace_back(restore_fields<ColumnEncoding>(column));
    const auto length = static_cast<std::size_t>(own.length);
    if (own.rarities.size() != (own.role == Role::text ? own.categories.size() : 0) ||
        std::ranges::any_of(own.rarities, [](int rarity) { return rarity <= 0; }) ||
        length > kMaxColumns || (!own.offsets.empty() && own.offsets.size() != length))
      fail("it is damaged: the column ", quote(own.name), " has a wrong length or wrong weights");
  }
}

Encoding restore_encoding(const nlohmann::json& object) {
  if (!object.contains("version")) fail("it is damaged: it has no version");
  auto encoding = restore_fields<Encoding>(object);
  for (const auto& [prefix, table] : tables_of(encoding))
    restore_columns(object, prefix + "columns", *table);
  for (const nlohmann::json& stored : object.value("tables", nlohmann::json())) {
    auto& table = encoding.database.tables.emplace_back(restore_fields<RelatedEncoding>(stored));
    restore_columns(stored, "columns", table.cells);
  }
  for (const std::size_t count : {encoding.end_names.size(), encoding.side_prefixes.size()}) {
    if (count != 0 && count != 2)
      fail("expected names for the 2 ends of an edge, but there are ", count);
  }
  if (object["version"] < kEncodingVersion) migrate_encoding(encoding);
  return encoding;
}

}  // namespace

std::vector<std::string> feature_names_of(const ColumnEncoding& column) {
  const std::string& name = column.name;
  std::vector<std::string> names;
  if (column.role == Role::category || column.role == Role::list) {
    for (const std::string& category : column.categories)
      names.push_back(text(name, '=', category));
    if (column.has_other) names.push_back(name + ":other");
  } else if (column.role == Role::text) {
    for (const std::string& term : column.categories) names.push_back(text(name, kTermMark, term));
    if (column.has_empty) names.push_back(name + ":empty");
  } else if (column.role == Role::vector) {
    for (Index place = 0; place < column.length; ++place) names.push_back(text(name, '_', place));
  } else if (column.role == Role::date) {
    names = {name + ":days", name + ":month", name + ":weekday"};
    if (column.has_hour) names.push_back(name + ":hour");
  } else if (column.role == Role::emptiness) {
    names = {name + ":empty"};
  } else if (is_feature(column.role)) {
    names = {column.role == Role::time ? name + ":hour" : name};
  }
  return names;
}

const ColumnEncoding* TableEncoding::find(Role role) const {
  const auto found = std::ranges::find(columns, role, &ColumnEncoding::role);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::string> TableEncoding::feature_names() const {
  std::vector<std::string> names;
  for (const ColumnEncoding& column : columns)
    std::ranges::move(feature_names_of(column), std::back_inserter(names));
  return names;
}

void Encoding::forget_split() {
  split_digest.clear();
  pinned_draws.clear();
  fingerprints.clear();
  split_by_graph = old_split = false;
  folds = 0;
}

bool Encoding::has_task() const { return !class_names.empty() || !rules_of(level).needs_labels(); }

std::string write_encoding(const Encoding& encoding) {
  nlohmann::json object = store_fields(encoding);
  object["version"] = encoding.database.tables.empty() ? kEncodingVersion : kDatabaseVersion;
  object["split_index"] = encoding.split_index;
  object["split_seed"] = encoding.split_seed;
  for (const auto& [prefix, table] : tables_of(encoding))
    store_columns(*table, prefix + "columns", object);
  for (const RelatedEncoding& table : encoding.database.tables)
    store_columns(table.cells, "columns", object["tables"].emplace_back(store_fields(table)));
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Encoding read_encoding(const std::string& json) {
  if (json.empty()) return {};
  return naming("the encoding of the columns",
                [&] { return restore_versioned(json, kDatabaseVersion, restore_encoding); });
}

}  // namespace cugat
