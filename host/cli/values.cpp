#include "host/cli/values.h"

#include <algorithm>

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

}  // namespace

Value<std::uint64_t> seed_number() {
  return whole_number<std::uint64_t>(0, std::numeric_limits<std::int64_t>::max());
}

Value<float> non_negative_number() {
  return {"X", "a finite number, 0 or more", number_below(std::numeric_limits<float>::max())};
}

Value<float> probability() { return {"P", "a number from 0 to below 1", number_below(1)}; }

Value<int> hop_count() {
  return {"K|all", "a whole number from 1, or 'all'", [](const std::string& word) {
            return lower(word) == "all" ? kAllHops : whole_number(1).read(word);
          }};
}

Value<std::vector<Index>> layer_sizes() {
  return {"N,...", "whole numbers from 1, with commas between",
          [](const std::string& word) -> std::optional<std::vector<Index>> {
            std::vector<Index> sizes;
            if (lower(word) == "none") return sizes;
            for (const std::string_view piece : split(word, ",")) {
              const auto size = whole_number(1).read(std::string(piece));
              if (!size) return std::nullopt;
              sizes.push_back(*size);
            }
            if (std::ssize(sizes) != std::ranges::count(word, ',') + 1) return std::nullopt;
            return sizes;
          }};
}

Value<std::string> name(const std::string& placeholder) {
  return {placeholder, "a name", read_name};
}

Value<std::filesystem::path> file_name(const std::string& placeholder) {
  return {placeholder, "a file name", read_name};
}

}  // namespace cugat::cli
