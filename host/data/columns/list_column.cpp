// Columns with several categories in a cell, such as a film's genres.
#include <unordered_set>

#include "host/data/columns/columns.h"
#include "host/data/labels.h"

namespace cugat {
namespace {

/// The least share of the cells that are plainly lists.
constexpr double kMinListShare = 0.02;
/// Items that are longer on average are phrases.
constexpr std::size_t kMaxMeanItemBytes = 40;
/// Up to so many different items, it is enough that one recurs.
constexpr std::size_t kFewItems = 20;

bool is_bracketed(std::string_view cell) {
  return (cell.starts_with('[') && cell.ends_with(']')) ||
         (cell.starts_with('{') && cell.ends_with('}'));
}

/// The items between quotes, which may hold any separator. NumPy puts only blanks between them.
std::vector<std::string_view> quoted_items(std::string_view rest) {
  std::vector<std::string_view> items;
  constexpr std::string_view kBetween = ",;| \t\r\n";
  for (std::size_t at = 0; (at = rest.find_first_not_of(kBetween, at)) < rest.size();) {
    const bool quoted = rest[at] == '\'' || rest[at] == '"';
    const std::size_t first = at + (quoted ? 1 : 0);
    std::size_t end = quoted ? first : rest.find_first_of(",;|", at);
    while (quoted && end < rest.size() && rest[end] != rest[at]) end += rest[end] == '\\' ? 2 : 1;
    end = std::min(end, rest.size());
    if (const std::string_view item = trim(rest.substr(first, end - first)); !item.empty())
      items.push_back(item);
    at = end + 1;
  }
  return items;
}

}  // namespace

std::vector<std::string_view> items_in(std::string_view cell, bool by_commas) {
  if (!is_bracketed(cell)) return split(cell, by_commas ? "|;," : "|;");
  return cell.find_first_of("'\"") == std::string_view::npos
             ? list_items(cell)
             : quoted_items(cell.substr(1, cell.size() - 2));
}

bool has_only_commas(const Column& column) {
  return column.cells.all_of([](Index, std::string_view cell) {
    return cell.find_first_of("|;") == std::string_view::npos;
  });
}

bool holds_lists(const RowSet& table, const Column& column) {
  std::size_t filled = 0, lists = 0;
  column.cells.for_each([&](Index, std::string_view cell) {
    filled += table.missing.among_text(cell) ? 0 : 1;
    lists += is_bracketed(cell) || cell.find_first_of("|;") != std::string_view::npos ? 1 : 0;
  });
  if (static_cast<double>(lists) < kMinListShare * static_cast<double>(filled)) return false;

  std::unordered_set<std::string_view> different;
  std::size_t items = 0, bytes = 0, fractions = 0;
  column.cells.for_each([&](Index, std::string_view cell) {
    if (table.missing.among_text(cell)) return;
    for (const std::string_view item : items_in(cell)) {
      different.insert(item);
      ++items;
      bytes += item.size();
      const double number = parse_number(item).value_or(0);
      fractions += number != std::floor(number) ? 1 : 0;
    }
  });
  const bool recur =
      different.size() <= kFewItems ? different.size() < items : 2 * different.size() <= items;
  return recur && bytes <= kMaxMeanItemBytes * items && 2 * fractions < items;
}

}  // namespace cugat
