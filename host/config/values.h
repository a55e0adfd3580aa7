// The types of the options' values. A value is held as JSON, whether it was typed or stored.
#pragma once

#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "host/model/names.h"

namespace cugat {

using Json = nlohmann::ordered_json;

struct ValueType {
  std::string placeholder;  ///< For --help; empty for a switch.
  std::string expected;     ///< For errors.
  std::string python;       ///< The annotation of the keyword.
  /// Gives null for text that is not what `expected` describes.
  std::function<Json(const std::string&)> parse;
  bool adds_up = false;  ///< If not, the last use of the option holds.
  // The flags of a switch.
  bool turns_on = false;
  const char* off_prefix = nullptr;  ///< What the flag that turns it off has before the name.
};

/// A value as it would be typed.
std::string spell(const Json& value);

/// 0.005 for 0.005F, not 0.004999999888241291. It reads back as the same float.
double shortest(float value);

// Switches, by their flags: --NAME, --no-NAME, or both.
ValueType on_switch();
ValueType off_switch();
ValueType two_way_switch(const char* off_prefix = "no_");

/// Also as 1e5, 100_000 or 100.0.
ValueType whole_number(std::int64_t least, std::int64_t most = std::numeric_limits<int>::max());
/// That, or the word "all".
ValueType number_or_all(std::int64_t least);
ValueType seed_number();
ValueType non_negative_number();
ValueType probability();
ValueType positive_share();
ValueType proper_share();
ValueType positive_seconds();
/// Such as "256,256", or "none".
ValueType layer_sizes();
/// Such as "10,10,5", where "all" or -1 is kAllNeighbours.
ValueType fanouts();

/// In any case.
ValueType one_of(const std::vector<std::string>& words);
/// "plain", or such as "async_gathers,tensor_tiles". Its parser throws UsageError with the cause.
ValueType variant_names();

ValueType one_name(const std::string& placeholder = "NAME");
ValueType names();
/// Like `names`, but it may be empty.
ValueType marks();
/// NAME=KIND, where `kinds` is the type of KIND.
ValueType kind_by_name(const ValueType& kinds);
ValueType input_file(const std::string& placeholder);
/// "-" is standard output.
ValueType output_file(const std::string& placeholder);

}  // namespace cugat
