#include "host/data/columns/missing.h"

#include <array>

#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxMarkBytes = 12;
constexpr auto kUsualMarks =
    std::to_array<std::string_view>({"na", "n/a", "<na>", "nan", "-nan", "null", "(null)", "?",
                                     "\\n", "#n/a", "#na", "#nv", "#n/d", "#n/b", "#n/a n/a"});
constexpr auto kSpelledMarks =
    std::to_array<std::string_view>({"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"});
/// A spreadsheet's errors of a formula. Most end in "!", whatever the language.
constexpr auto kNameErrors =
    std::to_array<std::string_view>({"#name?", "#nom?", "#naam?", "#nome?"});
constexpr auto kDoubtfulMarks = std::to_array<std::string_view>(
    {"none", "nil", "nat", "n.a.", "-", "--", "---", "\u2013", "\u2014", ".", "..", "..."});

/// No mark has a digit at its end, which spares nearly every number the search.
bool could_be_mark(std::string_view cell) {
  return cell.size() <= kMaxMarkBytes && (cell.back() < '0' || cell.back() > '9');
}

bool is_formula_error(std::string_view cell) {
  const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
  return cell.size() > 3 && cell[0] == '#' && cell.back() == '!' &&
         std::ranges::none_of(cell, is_small);
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (cell.empty()) return true;
  if (!could_be_mark(cell)) return false;
  const std::string word = lower(cell);
  return std::ranges::count(kUsualMarks, word) > 0 || std::ranges::count(kNameErrors, word) > 0 ||
         is_formula_error(cell);
}

bool is_missing_text(std::string_view cell) {
  if (!is_missing(cell)) return false;
  const bool is_word = lower(cell).starts_with('n');
  return !is_word || std::ranges::count(kSpelledMarks, cell) > 0;
}

bool may_be_missing(std::string_view cell) {
  return !cell.empty() && could_be_mark(cell) &&
         std::ranges::count(kDoubtfulMarks, lower(cell)) > 0;
}

MissingMarks::MissingMarks(std::optional<std::vector<std::string>> listed, bool old_cells)
    : listed_(std::move(listed)), old_cells_(old_cells) {
  if (!listed_) return;
  for (const std::string& mark : *listed_) {
    if (const std::optional<double> number = parse_number(mark)) numbers_.push_back(*number);
  }
}

bool MissingMarks::is_listed(std::string_view cell) const {
  if (!listed_) return false;
  if (std::ranges::find(*listed_, cell) != listed_->end()) return true;
  if (numbers_.empty()) return false;
  const std::optional<double> number = parse_number(without_zero_fraction(cell));
  return number && std::ranges::find(numbers_, *number) != numbers_.end();
}

bool MissingMarks::among_text(std::string_view cell) const {
  if (listed_) return cell.empty() || is_listed(cell);
  return old_cells_ ? is_missing(cell) : is_missing_text(cell);
}

bool MissingMarks::among_numbers(std::string_view cell) const {
  return cell.empty() || is_listed(cell) ||
         (could_be_mark(cell) && (is_missing(cell) || may_be_missing(cell)));
}

}  // namespace cugat
