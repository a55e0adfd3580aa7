#include "host/data/encoding.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/io/context.h"
#include "host/io/json_scanner.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

/// Rises only if an older cugat would misread the new form. Any key may be absent.
constexpr int kEncodingVersion = 2;

/// Calls `field` with the key and the member of everything that is stored.
template <class Field>
void for_each_field(ColumnEncoding& column, const Field& field) {
  field("name", column.name);
  field("kind", column.role);
  field("chosen", column.chosen);
  field("reason", column.reason);
  field("missing", column.missing);
  field("offset", column.offset);
  field("categories", column.categories);
  field("other", column.has_other);
  field("hour", column.has_hour);
}

template <class Field>
void for_each_field(Encoding& encoding, const Field& field) {
  field("task", encoding.task);
  field("class_names", encoding.class_names);
  field("label_form", encoding.label_form);
  field("split_index", encoding.split_index);
  field("split_seed", encoding.split_seed);
  field("split_digest", encoding.split_digest);
  field("source_column", encoding.source_column);
  field("target_column", encoding.target_column);
  field("unknown_nodes", encoding.unknown_nodes);
  field("decimal", encoding.decimal_mark);
  field("date_order", encoding.date_order);
  field("missing_marks", encoding.missing_marks);
  field("edge_decimal", encoding.edge_decimal_mark);
  field("edge_date_order", encoding.edge_date_order);
  field("level", encoding.level);
  field("folds", encoding.folds);
  field("graph_decimal", encoding.graph_decimal_mark);
  field("graph_date_order", encoding.graph_date_order);
  field("graph_label_form", encoding.graph_label_form);
  field("edge_split_column", encoding.edge_split_column);
  field("two_sided", encoding.two_sided);
  field("side_prefixes", encoding.side_prefixes);
}

template <class Enum>
std::vector<std::string> stored_names() {
  if constexpr (std::is_same_v<Enum, Task>) {
    return {"classes", "multilabel", "regression"};
  } else if constexpr (std::is_same_v<Enum, Level>) {
    return {"nodes", "graphs", "links"};
  } else {
    return spellings(Enum{});
  }
}

template <class Value>
nlohmann::json stored_form(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return stored_names<Value>().at(static_cast<std::size_t>(value));
  } else if constexpr (requires { value.has_value(); }) {
    return stored_form(*value);
  } else {
    return value;
  }
}

template <class Value>
void restore(const nlohmann::json& stored, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    const std::vector<std::string> names = stored_names<Value>();
    const auto found = std::ranges::find(names, stored.get<std::string>());
    if (found == names.end()) fail(quote(stored.dump()), " is none of ", quote_list(names));
    value = static_cast<Value>(found - names.begin());
  } else if constexpr (requires { value.has_value(); }) {
    restore(stored, value.emplace());
  } else {
    // The library would narrow any number without a check.
    if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
      const std::uint64_t most = std::numeric_limits<Value>::max();
      if (!stored.is_number_unsigned() || stored.get<std::uint64_t>() > most) {
        fail("expected a whole number from 0 to ", most, ", but found ", quote(stored.dump()));
      }
    }
    stored.get_to(value);
  }
}

/// Defaults are left out, which keeps a table of many columns short.
template <class Record>
nlohmann::json store_fields(Record record) {
  nlohmann::json object = nlohmann::json::object();
  for_each_field(record, [&]<class Value>(const char* key, const Value& value) {
    if (value != Value{}) object[key] = stored_form(value);
  });
  return object;
}

template <class Record>
Record restore_fields(const nlohmann::json& object) {
  if (!object.is_object()) fail("expected an object, but found ", object.type_name());
  Record record;
  for_each_field(record, [&](const char* key, auto& value) {
    if (object.contains(key)) restore(object[key], value);
  });
  return record;
}

Encoding restore_encoding(const nlohmann::json& object) {
  int version = 0;
  restore(object.at("version"), version);
  if (version > kEncodingVersion) {
    fail("it has version ", version, ", but this cugat reads up to version ", kEncodingVersion);
  }
  auto encoding = restore_fields<Encoding>(object);
  const auto restore_columns = [&](const char* key, std::vector<ColumnEncoding>& columns) {
    if (!object.contains(key)) return;
    for (const nlohmann::json& column : object[key]) {
      columns.push_back(restore_fields<ColumnEncoding>(column));
    }
  };
  restore_columns("columns", encoding.columns);
  restore_columns("edge_columns", encoding.edge_columns);
  restore_columns("graph_columns", encoding.graph_columns);
  if (!encoding.side_prefixes.empty() && encoding.side_prefixes.size() != 2) {
    fail("expected 2 side prefixes, but there are ", encoding.side_prefixes.size());
  }
  return encoding;
}

}  // namespace

std::vector<std::string> feature_names_of(const ColumnEncoding& column) {
  const std::string& name = column.name;
  std::vector<std::string> names;
  if (column.role == Role::category) {
    for (const std::string& category : column.categories)
      names.push_back(text(name, '=', category));
    if (column.has_other) names.push_back(name + ":other");
  } else if (column.role == Role::date) {
    names = {name + ":days", name + ":month", name + ":weekday"};
    if (column.has_hour) names.push_back(name + ":hour");
  } else if (is_feature(column.role)) {
    names = {column.role == Role::time ? name + ":hour" : name};
  }
  return names;
}

std::string write_encoding(const Encoding& encoding) {
  nlohmann::json object = store_fields(encoding);
  const bool fits_first_version =
      encoding.level == Level::nodes && encoding.folds == 0 && encoding.graph_columns.empty();
  object["version"] = fits_first_version ? 1 : kEncodingVersion;
  object["split_index"] = encoding.split_index;
  object["split_seed"] = encoding.split_seed;
  const auto store_columns = [&](const char* key, const std::vector<ColumnEncoding>& columns) {
    for (const ColumnEncoding& column : columns) object[key].push_back(store_fields(column));
  };
  store_columns("columns", encoding.columns);
  store_columns("edge_columns", encoding.edge_columns);
  store_columns("graph_columns", encoding.graph_columns);
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Encoding read_encoding(const std::string& json) {
  if (json.empty()) return {};
  return naming("the encoding of the columns", [&] {
    JsonScanner().scan(json);
    try {
      return restore_encoding(nlohmann::json::parse(json));
    } catch (const nlohmann::json::exception& error) {
      fail("it is damaged: ", error.what());
    }
  });
}

}  // namespace cugat
