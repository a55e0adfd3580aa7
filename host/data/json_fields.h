// Records as JSON objects. For each kind of record, for_each_field(record, field) calls `field`
// with the key and the member of everything that is stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "host/data/encoding.h"
#include "host/io/json_scanner.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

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
  for_each_field(record, [&]<class Value>(const std::string& key, const Value& value) {
    if (value != Value{}) object[key] = stored_form(value);
  });
  return object;
}

template <class Record>
Record restore_fields(const nlohmann::json& object) {
  if (!object.is_object()) fail("expected an object, but found ", object.type_name());
  Record record;
  for_each_field(record, [&](const std::string& key, auto& value) {
    if (!object.contains(key)) return;
    try {
      restore(object[key], value);
    } catch (const nlohmann::json::type_error&) {
      fail("it is damaged: ", quote(key), " cannot be ", quote(object[key].dump()));
    }
  });
  return record;
}

/// Returns restore(object). Throws Error for JSON that is damaged, or whose version is past
/// `latest`.
auto restore_versioned(const std::string& json, int latest, const auto& restore_object) {
  JsonScanner().scan(json);
  try {
    const nlohmann::json object = nlohmann::json::parse(json);
    int version = 0;
    if (object.contains("version")) restore(object["version"], version);
    if (version > latest)
      fail("it has version ", version, ", but this cugat reads up to version ", latest);
    return restore_object(object);
  } catch (const nlohmann::json::exception& error) {
    fail("it is damaged: ", error.what());
  }
}

}  // namespace cugat
