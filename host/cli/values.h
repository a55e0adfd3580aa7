// Readers of flags' values. Each returns nothing for text that is not what `expected` describes.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "host/model/names.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {

template <class T>
struct Value {
  std::string placeholder;  ///< For --help.
  std::string expected;     ///< For errors.
  std::function<std::optional<T>(const std::string&)> read;
};

/// Also as 1e5, 100_000 or 100.0.
std::optional<std::int64_t> read_whole_number(std::string word);

template <class T = int>
Value<T> whole_number(std::int64_t least, std::int64_t most = std::numeric_limits<int>::max()) {
  return {"N", text("a whole number from ", least, " to ", most),
          [=](const std::string& word) -> std::optional<T> {
            const auto number = read_whole_number(word);
            if (!number || *number < least || *number > most) return std::nullopt;
            return static_cast<T>(*number);
          }};
}

/// In any case.
Value<std::string> one_of(const std::vector<std::string>& words);

template <class Enum>
Value<Enum> choice() {
  const Value<std::string> words = one_of(spellings(Enum{}));
  return {words.placeholder, words.expected, [=](const std::string& typed) {
            const std::optional<std::string> word = words.read(typed);
            return word ? std::optional(value_named<Enum>(*word)) : std::nullopt;
          }};
}

Value<std::uint64_t> seed_number();
Value<float> non_negative_number();
Value<float> probability();
Value<float> positive_share();
Value<float> positive_seconds();
Value<int> hop_count();
/// Such as "256,256", or "none".
Value<std::vector<Index>> layer_sizes();
/// Such as "10,10,5", where "all" or -1 is kAllNeighbours.
Value<std::vector<Index>> fanouts();
/// "plain", or such as "async_gathers,tensor_tiles". Its reader throws UsageError with the cause.
Value<std::string> variant_names();
Value<std::string> name(const std::string& placeholder);
Value<std::string> input_file(const std::string& placeholder);
/// "-" is standard output.
Value<std::string> output_file(const std::string& placeholder);

}  // namespace cugat::cli
