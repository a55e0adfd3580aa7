#include "host/io/strings.h"

#include <fast_float/fast_float.h>
#include <utf8.h>
#include <utf8proc.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <memory>

#include "kernels/base/runtime/fail.h"

namespace cugat {

bool is_utf8(std::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string composed(std::string_view value) {
  if (is_ascii(value)) return std::string(value);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(value.data()), std::ssize(value),
                   &bytes, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(value) : std::string(bytes, bytes + size);
}

std::string lower(std::string_view value) {
  std::string result = composed(value);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view value, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < value.size();) {
    const std::size_t end = std::min(value.find_first_of(separators, start), value.size());
    const std::string_view piece = trim(value.substr(start, end - start));
    if (!piece.empty()) pieces.push_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> words_of(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string spaced;
  char previous = ' ';
  for (const char c : name) {
    if (is_digit(c) != is_digit(previous) || (is_capital(c) && !is_capital(previous)))
      spaced += ' ';
    spaced += previous = c;
  }
  spaced = lower(spaced);
  const std::vector<std::string_view> words = split(spaced, " _-.:");
  return {words.begin(), words.end()};
}

std::string quote(std::string_view value) {
  constexpr std::size_t kLongest = 60;
  // The spaces complete a character that the cut left open, which replace_invalid would refuse.
  const std::string padded = std::string(value.substr(0, kLongest)) + "    ";
  std::string shown;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(shown), '?');
  shown.resize(shown.size() - 4);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return "'" + shown + (value.size() > kLongest ? "...'" : "'");
}

std::string quote_list(std::span<const std::string> values) {
  const std::size_t shown = std::min<std::size_t>(values.size(), 8);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + quote(values[i]);
  return shown == values.size() ? list : text(list, " and ", values.size() - shown, " more");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

std::string_view without_zero_fraction(std::string_view value) {
  const std::size_t mark = value.find_last_not_of('0');
  if (mark == std::string_view::npos || mark + 1 == value.size()) return value;
  if (value[mark] != '.' && value.substr(mark) != ",0") return value;
  // The point in 1.000 may group thousands.
  const std::size_t sign = value.starts_with('-') ? 1 : 0;
  const bool grouped = value.size() == mark + 4 && mark - sign <= 3 && value[sign] != '0';
  if (grouped || (value[0] == '0' && mark > 1)) return value;
  return parse_integer(value.substr(0, mark)) ? value.substr(0, mark) : value;
}

bool has_leading_zero(std::string_view value) {
  return value.size() > 1 && value[0] == '0' && parse_integer(value);
}

std::string plain_id(std::string_view value) {
  const std::size_t sign = value.find('+');
  if (sign == std::string_view::npos || sign < 2) return std::string(without_zero_fraction(value));
  const double number = parse_number(value).value_or(-1);
  if (number < 0 || number >= kMaxExactInteger || number != std::floor(number)) {
    return std::string(value);
  }
  std::string digits = std::to_string(static_cast<std::int64_t>(number));
  // R shortens 100000 to 1e+05, but a spreadsheet's 1.23457E+11 has lost digits.
  const std::size_t shown = value[1] == '.' ? sign - 2 : 1;
  const bool exact = shown >= digits.size() || value.substr(1, 2) == "e+";
  return exact ? digits : std::string(value);
}

std::string spell_number(double number) {
  if (std::isnan(number)) return "";
  if (number == std::floor(number) && std::abs(number) <= kMaxExactInteger)
    return std::to_string(static_cast<std::int64_t>(number));
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

std::optional<std::int64_t> parse_integer(std::string_view value) {
  std::int64_t number = 0;
  const char *first = value.data(), *last = first + value.size();
  const auto [end, error] = std::from_chars(first, last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

std::optional<double> parse_number(std::string_view value, char decimal_mark) {
  if (value.starts_with('+') && !value.starts_with("+-")) value.remove_prefix(1);
  double number = 0;
  const char *first = value.data(), *last = first + value.size();
  const fast_float::parse_options format(fast_float::chars_format::general, decimal_mark);
  const auto [end, error] = fast_float::from_chars_advanced(first, last, number, format);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace cugat
