// Small operations on text from files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cugat {

/// Up to here, a double holds every whole number.
inline constexpr double kMaxExactInteger = 0x1p53;

bool is_utf8(std::string_view bytes);

/// Drops the spaces, tabs and no-break spaces at either end.
inline std::string_view trim(std::string_view value) {
  const auto is_visible = [](char c) { return static_cast<signed char>(c) > ' '; };
  if (!value.empty() && is_visible(value.front()) && is_visible(value.back())) return value;
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!value.empty() && (blank(value.front()) || value.starts_with(kNoBreakSpace))) {
    value.remove_prefix(blank(value.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!value.empty() && (blank(value.back()) || value.ends_with(kNoBreakSpace))) {
    value.remove_suffix(blank(value.back()) ? 1 : kNoBreakSpace.size());
  }
  return value;
}

inline bool is_ascii(std::string_view value) {
  return std::ranges::all_of(value, [](unsigned char byte) { return byte < 0x80; });
}

/// The text in Unicode's composed form (NFC), so that the two encodings of an accent are one.
std::string composed(std::string_view value);

/// The form in which names are matched: composed, and with A to Z in lower case.
std::string lower(std::string_view value);

/// The trimmed, non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view value, std::string_view separators);

/// The words of a name in lower case: "from", "node" and "id" for "FromNodeId" or "from_node_id".
/// Digits make words too.
std::vector<std::string> words_of(std::string_view name);

/// The text as a message shows it: in quotes, cut short, on one line, and valid UTF-8.
std::string quote(std::string_view value);

/// The first few, each quoted, as in "'a', 'b' and 3 more".
std::string quote_list(std::span<const std::string> values);

/// A count with its noun, such as "1 node" or "2 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// "2746" for "2746.0", which is how pandas writes a whole number; anything else as it is.
std::string_view without_zero_fraction(std::string_view value);

/// Whether `value` is digits such as 007, as a code is and a measurement is not.
bool has_leading_zero(std::string_view value);

/// An id in plain digits, if it is a whole number that went through a float with no digit lost:
/// "2746" for "2746.0" or "2.746e+03". Anything else as it is.
std::string plain_id(std::string_view value);

/// The shortest text that gives the number back: plain digits for a whole one, and nothing for NaN.
std::string spell_number(double number);

// These read the whole of `value`, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view value);
std::optional<double> parse_number(std::string_view value, char decimal_mark = '.');

}  // namespace cugat
