#include "host/config/values.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cugat/fit.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {
namespace {

using Parser = std::function<Json(const std::string&)>;

std::optional<std::int64_t> read_whole_number(std::string word) {
  constexpr double kLargestExact = 1e15;
  std::erase(word, '_');
  if (const auto exact = parse_integer(trim(word))) return exact;
  // Some write a thousand as 1.000, so that is neither 1 nor 1000.
  if (word.ends_with(".000")) return std::nullopt;
  const auto number = parse_number(trim(word));
  if (!number || !(std::abs(*number) <= kLargestExact) || *number != std::floor(*number))
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

/// Numbers from 0 on that `admits` takes once they are floats.
ValueType real_number(const char* placeholder, const char* expected, bool (*admits)(float)) {
  return {placeholder, expected, "float", [admits](const std::string& word) {
            const auto number = parse_number(trim(word));
            if (!number || !(*number >= 0 && *number < std::numeric_limits<float>::max()))
              return Json();
            const auto rounded = static_cast<float>(*number);
            return admits(rounded) ? Json(shortest(rounded)) : Json();
          }};
}

Json read_list(const std::string& word, const Parser& parse) {
  Json list = Json::array();
  for (const std::string_view piece : split(word, ",")) {
    if (list.emplace_back(parse(std::string(piece))).is_null()) return {};
  }
  return std::ssize(list) == std::ranges::count(word, ',') + 1 ? list : Json();
}

/// A flag in a value's place means that the value was forgotten.
Json read_name(const std::string& word) {
  return word.empty() || word.starts_with("--") ? Json() : Json(word);
}

/// The shell leaves the ~ of --save=~/model as it is.
Json read_path(const std::string& word) {
  const char* home = std::getenv("HOME");
  return word.starts_with("~/") && home != nullptr ? Json(home + word.substr(1)) : read_name(word);
}

ValueType any_switch(bool turns_on, const char* off_prefix) {
  const auto parse = [](const std::string& word) {
    return word == "true" || word == "false" ? Json(word == "true") : Json();
  };
  return {"", "true or false", "bool", parse, false, turns_on, off_prefix};
}

}  // namespace

std::string spell(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::string list;
  for (const Json& item : value)
    list += (list.empty() ? "" : ",") + (item == kAllNeighbours ? "all" : spell(item));
  return list.empty() ? "none" : list;
}

double shortest(float value) { return parse_number(fmt::format("{}", value)).value_or(value); }

ValueType on_switch() { return any_switch(true, nullptr); }
ValueType off_switch() { return any_switch(false, "no_"); }
ValueType two_way_switch(const char* off_prefix) { return any_switch(true, off_prefix); }

ValueType whole_number(std::int64_t least, std::int64_t most) {
  return {"N", text("a whole number from ", least, " to ", most), "int",
          [=](const std::string& word) {
            const auto number = read_whole_number(word);
            return number >= least && number <= most ? Json(*number) : Json();
          }};
}

ValueType number_or_all(std::int64_t least) {
  return {"N|all", text("a whole number from ", least, ", or 'all'"), "int | Literal['all']",
          [least](const std::string& word) {
            return lower(word) == "all" ? Json("all") : whole_number(least).parse(word);
          }};
}

ValueType seed_number() { return whole_number(0, std::numeric_limits<std::int64_t>::max()); }

ValueType non_negative_number() {
  return real_number("X", "a finite number, 0 or more", [](float) { return true; });
}
ValueType probability() {
  return real_number("P", "a number from 0 to below 1", [](float value) { return value < 1; });
}
ValueType positive_share() {
  return real_number("P", "a number above 0, up to 1",
                     [](float value) { return value > 0 && value <= 1; });
}
ValueType proper_share() {
  return real_number("P", "a number between 0 and 1, such as 0.9",
                     [](float value) { return value > 0 && value < 1; });
}
ValueType positive_seconds() {
  return real_number("SECONDS", "a number of seconds above 0",
                     [](float value) { return value > 0; });
}

ValueType layer_sizes() {
  return {"N,...", "whole numbers from 1, with commas between", "Sizes",
          [](const std::string& word) {
            return lower(word) == "none" ? Json::array() : read_list(word, whole_number(1).parse);
          }};
}

ValueType fanouts() {
  return {"N,...", "whole numbers from 1 or 'all', with commas between", "Sizes",
          [](const std::string& word) {
            return read_list(word, [](const std::string& piece) {
              return lower(piece) == "all" || piece == "-1" ? Json(kAllNeighbours)
                                                            : whole_number(1).parse(piece);
            });
          }};
}

ValueType one_of(const std::vector<std::string>& words) {
  const std::string list = fmt::format("{}", fmt::join(words, "|"));
  return {list, "one of " + list, fmt::format("Literal['{}']", fmt::join(words, "', '")),
          [words](const std::string& typed) {
            return std::ranges::count(words, lower(typed)) > 0 ? Json(lower(typed)) : Json();
          }};
}

ValueType variant_names() {
  return {"NAME,...", "a list of variants", "str", [](const std::string& word) {
            try {
              return Json(variant_list(parse_variants(word)));
            } catch (const Error& error) {
              throw UsageError(text("--variants: ", error.what()));
            }
          }};
}

ValueType one_name(const std::string& placeholder) {
  return {placeholder, "a name", "Name", read_name};
}

ValueType names() {
  const auto parse = [](const std::string& word) {
    const std::vector<std::string_view> pieces = split(word, ",");
    return pieces.empty() || word.starts_with("--") ? Json() : Json(pieces);
  };
  return {"NAME,...", "a name", "Names", parse, true};
}

ValueType marks() {
  const auto parse = [](const std::string& word) {
    const bool is_flag =
        word.starts_with("--") && word.find_first_not_of("-,") != std::string::npos;
    return is_flag ? Json() : Json(split(word, ","));
  };
  return {"MARK,...", "marks", "Names", parse, true};
}

ValueType kind_by_name(const ValueType& kinds) {
  const auto parse = [kinds](const std::string& word) {
    const std::size_t mark = word.rfind('=');
    const Json kind =
        mark == std::string::npos || mark == 0 ? Json() : kinds.parse(word.substr(mark + 1));
    return kind.is_null() ? kind : Json::object({{word.substr(0, mark), kind}});
  };
  return {"NAME=KIND", "NAME=" + kinds.placeholder, "Mapping[Any, " + kinds.python + "]", parse,
          true};
}

ValueType input_file(const std::string& placeholder) {
  return {placeholder, "a file name", "File", read_path};
}

ValueType output_file(const std::string& placeholder) {
  return {placeholder, "a file name", "File",
          [](const std::string& word) { return read_path(word == "-" ? "/dev/stdout" : word); }};
}

}  // namespace cugat
