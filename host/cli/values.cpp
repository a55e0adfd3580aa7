#include "host/cli/values.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "host/cli/arguments.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::cli {
namespace {

auto number_below(float bound) {
  return [bound](const std::string& word) -> std::optional<float> {
    const auto number = parse_number(trim(word));
    if (!number || !(*number >= 0 && *number < bound)) return std::nullopt;
    const auto rounded = static_cast<float>(*number);
    return rounded < bound ? std::optional(rounded) : std::nullopt;
  };
}

/// A flag in a value's place means that the value was forgotten.
std::optional<std::string> read_name(const std::string& word) {
  return word.empty() || word.starts_with("--") ? std::nullopt : std::optional(word);
}

/// The shell leaves the ~ of --save=~/model as it is.
std::optional<std::string> read_path(const std::string& word) {
  const char* home = std::getenv("HOME");
  return word.starts_with("~/") && home != nullptr ? home + word.substr(1) : read_name(word);
}

std::optional<std::vector<Index>> read_list(
    const std::string& word, const std::function<std::optional<Index>(const std::string&)>& read) {
  std::vector<Index> numbers;
  for (const std::string_view piece : split(word, ",")) {
    const std::optional<Index> number = read(std::string(piece));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (std::ssize(numbers) != std::ranges::count(word, ',') + 1) return std::nullopt;
  return numbers;
}

}  // namespace

std::optional<std::int64_t> read_whole_number(std::string word) {
  constexpr double kLargestExact = 1e15;
  std::erase(word, '_');
  if (const auto exact = parse_integer(trim(word))) return exact;
  // Some write a thousand as 1.000, so that is neither 1 nor 1000.
  if (word.ends_with(".000")) return std::nullopt;
  const auto number = parse_number(trim(word));
  if (!number || !(std::abs(*number) <= kLargestExact) || *number != std::floor(*number)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

Value<std::string> one_of(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) list += (list.empty() ? "" : "|") + word;
  return {list, "one of " + list, [=](const std::string& typed) {
            const auto word = std::ranges::find(words, lower(typed));
            return word == words.end() ? std::nullopt : std::optional(*word);
          }};
}

Value<std::uint64_t> seed_number() {
  return whole_number<std::uint64_t>(0, std::numeric_limits<std::int64_t>::max());
}

Value<float> non_negative_number() {
  return {"X", "a finite number, 0 or more", number_below(std::numeric_limits<float>::max())};
}

Value<float> probability() { return {"P", "a number from 0 to below 1", number_below(1)}; }

Value<float> positive_share() {
  return {"P", "a number above 0, up to 1", [](const std::string& word) {
            const std::optional<float> number = non_negative_number().read(word);
            return number > 0 && number <= 1 ? number : std::nullopt;
          }};
}

Value<float> positive_seconds() {
  return {"SECONDS", "a number of seconds above 0", [](const std::string& word) {
            const std::optional<float> number = non_negative_number().read(word);
            return number > 0 ? number : std::nullopt;
          }};
}

Value<int> hop_count() {
  return {"K|all", "a whole number from 1, or 'all'", [](const std::string& word) {
            return lower(word) == "all" ? kAllHops : whole_number(1).read(word);
          }};
}

Value<std::vector<Index>> layer_sizes() {
  return {"N,...", "whole numbers from 1, with commas between", [](const std::string& word) {
            return lower(word) == "none" ? std::vector<Index>()
                                         : read_list(word, whole_number(1).read);
          }};
}

Value<std::vector<Index>> fanouts() {
  return {"N,...", "whole numbers from 1 or 'all', with commas between",
          [](const std::string& word) {
            return read_list(word, [](const std::string& piece) {
              return lower(piece) == "all" || piece == "-1" ? kAllNeighbours
                                                            : whole_number(1).read(piece);
            });
          }};
}

Value<std::string> variant_names() {
  return {"NAME,...", "a list of variants", [](const std::string& word) {
            try {
              return std::optional(variant_list(parse_variants(word)));
            } catch (const Error& error) {
              throw UsageError(text("--variants: ", error.what()));
            }
          }};
}

Value<std::string> name(const std::string& placeholder) {
  return {placeholder, "a name", read_name};
}

Value<std::string> input_file(const std::string& placeholder) {
  return {placeholder, "a file name", read_path};
}

Value<std::string> output_file(const std::string& placeholder) {
  return {placeholder, "a file name",
          [](const std::string& word) { return read_path(word == "-" ? "/dev/stdout" : word); }};
}

}  // namespace cugat::cli
