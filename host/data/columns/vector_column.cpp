// Columns with equally many numbers in each cell, such as embeddings.
#include <map>

#include "host/data/columns/columns.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

/// The least share of the cells that have the usual length. The others are then mistakes.
constexpr double kMinVectorShare = 0.9;

struct VectorCell {
  std::vector<std::string_view> places;
  bool bracketed = false;
  bool by_commas = false;
  bool has_point = false;  ///< Whether its form implies a decimal point, whatever the table has.
};

VectorCell split_vector(std::string_view cell) {
  VectorCell vector;
  constexpr std::string_view kOpening = "[({", kClosing = "])}", kBlanks = " \t\r\n";
  const std::size_t bracket = cell.size() < 2 ? std::string_view::npos : kOpening.find(cell[0]);
  vector.bracketed = bracket != std::string_view::npos && cell.back() == kClosing[bracket];
  if (vector.bracketed) cell = trim(cell.substr(1, cell.size() - 2));
  const auto has = [&](std::string_view part) { return cell.find(part) != std::string_view::npos; };
  const std::string_view separator = has(";") ? ";" : has("|") ? "|" : has(", ") ? ", " : ",";
  if (!has(separator)) {
    vector.places = split(cell, kBlanks);
    vector.has_point = vector.bracketed;
    return vector;
  }
  vector.has_point = vector.by_commas = separator[0] == ',';
  for (std::size_t start = 0; start <= cell.size();) {
    const std::size_t end = std::min(cell.find(separator, start), cell.size());
    const std::string_view place =
        vector.places.emplace_back(trim(cell.substr(start, end - start)));
    vector.has_point &= place.find(',') == std::string_view::npos;
    start = end + separator.size();
  }
  return vector;
}

/// What the cells would be as vectors.
struct VectorSurvey {
  std::size_t filled = 0, empty = 0;
  std::map<std::size_t, std::size_t> lengths;  ///< How many cells of numbers have each.
  bool fractions = false;
  bool plainly_vectors = true;  ///< As 3|7 and 555 0100 are not.
  Evidence decimal_marks;

  /// Returns whether the cell holds only numbers.
  bool add(const RowSet& table, std::string_view cell, std::int64_t line) {
    const VectorCell vector = split_vector(cell);
    ++(vector.places.empty() ? empty : filled);
    if (vector.places.empty()) return true;
    const auto mark =
        vector.has_point || !table.delimiter ? DecimalMark::point : table.options.decimal_mark;
    for (const std::string_view place : vector.places) {
      if (table.missing.among_numbers(place)) continue;
      const std::optional<double> number = see_number(place, line, mark, decimal_marks);
      if (!number) return false;
      fractions = fractions || place.find_first_of(".,") != std::string_view::npos ||
                  *number != std::floor(*number);
    }
    plainly_vectors &= vector.bracketed || vector.by_commas;
    ++lengths[vector.places.size()];
    return true;
  }

  /// The commonest length, and how many cells have it.
  std::pair<std::size_t, std::size_t> usual() const {
    if (lengths.empty()) return {1, 0};
    return *std::ranges::max_element(lengths, {}, [](const auto& each) { return each.second; });
  }
};

}  // namespace

bool take_as_vectors(RowSet& table, Column& column) {
  VectorSurvey survey;
  double strays = 0;
  const bool few_strays = column.cells.all_of([&](Index row, std::string_view cell) {
    if (!table.missing.among_numbers(cell) && !survey.add(table, cell, table.lines[row])) ++strays;
    return !column.open || strays <= (1 - kMinVectorShare) * table.rows();
  });
  const auto [length, count] = survey.usual();
  if (column.open) {
    // Whole numbers in unequal counts are the items of a list.
    const bool fits =
        survey.fractions
            ? static_cast<double>(count) >= kMinVectorShare * static_cast<double>(survey.filled)
            : survey.plainly_vectors && count == survey.filled && survey.empty == 0;
    if (!few_strays || !fits || count == 0 || (length == 1 && !survey.plainly_vectors))
      return false;
    column.assign(Role::vector);
  }
  if (length > kMaxColumns) {
    fail("the column ", quote(column.name), " has vectors of ", length,
         " numbers, and the limit is ", kMaxColumns);
  }
  if (!column.replayed) column.length = static_cast<Index>(length);
  table.decimal_marks.merge(survey.decimal_marks);
  return true;
}

bool read_vector(const RowSet& table, std::string_view cell, DecimalMark mark,
                 std::span<double> values) {
  const VectorCell vector = split_vector(cell);
  if (vector.places.size() != values.size()) return vector.places.empty();
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (table.missing.among_numbers(vector.places[at])) continue;
    const auto number =
        read_number(vector.places[at], vector.has_point ? DecimalMark::point : mark);
    if (!number || !std::isfinite(static_cast<float>(*number))) {
      std::ranges::fill(values, std::nan(""));
      return false;
    }
    values[at] = *number;
  }
  return true;
}

}  // namespace cugat
