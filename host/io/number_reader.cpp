#include "host/io/number_reader.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxNumberBytes = 64;
constexpr std::string_view kDigits = "0123456789";
constexpr auto kCurrencies = std::to_array<std::string_view>(
    {"US$", "R$", "$", "€", "£", "¥", "₹", "₩", "₽", "USD", "EUR", "GBP", "CHF", "JPY"});
constexpr auto kMinusSigns = std::to_array<std::string_view>({"-", "\u2212"});
/// Beside whichever of the point and the comma is not the decimal mark.
constexpr auto kGroupMarks =
    std::to_array<std::string_view>({" ", "\u00A0", "\u202F", "\u2009", "'", "\u2019"});

/// Removes the first of `words` that `value` starts with, and returns whether there was one.
bool take_prefix(std::string_view& value, std::span<const std::string_view> words) {
  const auto found =
      std::ranges::find_if(words, [&](auto word) { return value.starts_with(word); });
  if (found != words.end()) value = trim(value.substr(found->size()));
  return found != words.end();
}

bool take_suffix(std::string_view& value, std::span<const std::string_view> words) {
  const auto found = std::ranges::find_if(words, [&](auto word) { return value.ends_with(word); });
  if (found != words.end()) value = trim(value.substr(0, value.size() - found->size()));
  return found != words.end();
}

/// The digits of a whole number in groups of three, or in India's groups of two and a last of
/// three.
std::optional<std::string> ungrouped(std::string_view whole, std::string_view other_mark) {
  const std::size_t first = whole.find_first_not_of(kDigits);
  if (first == std::string_view::npos) return std::string(whole);
  const std::string_view mark = whole.substr(first, whole.find_first_of(kDigits, first) - first);
  const bool known = mark == other_mark || std::ranges::count(kGroupMarks, mark) > 0;
  if (!known || first == 0 || first > 3 || whole[0] == '0') return std::nullopt;

  std::string digits(whole.substr(0, first));
  for (whole.remove_prefix(first); whole.starts_with(mark);) {
    whole.remove_prefix(mark.size());
    const std::size_t size = std::min(whole.find_first_not_of(kDigits), whole.size());
    if (size != 3 && !(size == 2 && mark == "," && size < whole.size())) return std::nullopt;
    digits += whole.substr(0, size);
    whole.remove_prefix(size);
  }
  return whole.empty() ? std::optional(digits) : std::nullopt;
}

}  // namespace

std::optional<double> read_number(std::string_view cell, DecimalMark mark) {
  const char decimal = mark == DecimalMark::point ? '.' : ',';
  if (const std::optional<double> plain = parse_number(cell, decimal)) return plain;
  if (cell.size() > kMaxNumberBytes || cell.find_first_of(kDigits) == std::string_view::npos) {
    return std::nullopt;
  }

  bool negative = take_prefix(cell, kMinusSigns);
  if (!negative && cell.starts_with('+')) cell.remove_prefix(1);
  bool has_unit = take_prefix(cell, kCurrencies);
  if (!negative && cell.starts_with('(') && cell.ends_with(')')) {
    negative = true;
    cell = trim(cell.substr(1, cell.size() - 2));
    has_unit = has_unit || take_prefix(cell, kCurrencies);
  }
  negative = negative || take_prefix(cell, kMinusSigns) || take_suffix(cell, kMinusSigns);
  const bool percent = !has_unit && take_suffix(cell, std::array<std::string_view, 1>{"%"});
  if (!has_unit && !percent) take_suffix(cell, kCurrencies);
  negative = negative || take_suffix(cell, kMinusSigns);

  const std::size_t fraction = std::min(cell.find(decimal), cell.size());
  const auto digits = ungrouped(cell.substr(0, fraction), decimal == '.' ? "," : ".");
  if (!digits) return std::nullopt;
  const std::string sign = negative ? "-" : "";
  return parse_number(sign + *digits + std::string(cell.substr(fraction)) + (percent ? "e-2" : ""),
                      decimal);
}

std::optional<bool> read_boolean(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string word = lower(cell);
  if (word == "true" || word == "yes") return true;
  if (word == "false" || word == "no") return false;
  return std::nullopt;
}

}  // namespace cugat
