// Deciding from its cells whether a column holds numbers, dates, categories or nothing to learn
// from.
#include <unordered_set>

#include "host/data/columns/columns.h"
#include "host/io/date_reader.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

/// Text with more values than this is a name if most of its cells differ.
constexpr std::size_t kMaxUnrepeatedCategories = 20;
/// Whole numbers mixed with text, such as 1, 2, 3 and "4+", are categories if there are few values
/// and each is used often.
constexpr std::size_t kMaxMixedCodes = 32;
constexpr std::size_t kMinUsesOfCode = 4;
/// Text among numbers is a typo or a mark if it has few values, or fills few of the cells.
constexpr std::size_t kMaxStrayValues = 10;
constexpr double kMaxStrayShare = 0.1;
/// Very many values with this many blanks on average are text, even if they repeat.
constexpr std::size_t kMinBlanksOfPhrase = 3;
constexpr std::size_t kMaxCodeLetters = 3;
constexpr Index kMinRowNumbers = 2;

/// What a column's cells could be, leaving out those that are missing.
struct Survey {
  std::size_t filled = 0, numbers = 0, trues = 0, falses = 0, dates = 0, times = 0;
  std::size_t durations = 0;  ///< Those of the `times` that no clock shows.
  bool fractions = false;
  std::optional<CellAt> leading_zero;
  Evidence decimal_marks, date_orders;

  /// The kind that the most cells have, and how many have it.
  std::pair<Role, std::size_t> leader() const {
    const std::size_t numeric = numbers + (numbers > 0 ? trues + falses : 0);
    if (numeric >= dates && numeric >= times) return {Role::number, numeric};
    return dates >= times ? std::pair(Role::date, dates) : std::pair(Role::time, times);
  }

  void add(const RowSet& table, std::string_view cell, std::int64_t line, bool dates_only) {
    ++filled;
    const auto mark = table.delimiter ? table.options.decimal_mark : DecimalMark::point;
    if (const auto number =
            dates_only ? std::nullopt : see_number(cell, line, mark, decimal_marks)) {
      ++numbers;
      fractions = fractions || *number != std::floor(*number);
      if (!leading_zero && has_leading_zero(cell)) leading_zero = {std::string(cell), line};
    } else if (const std::optional<bool> word = read_boolean(cell)) {
      ++(*word ? trues : falses);
    } else if (see_date(cell, line, table.options.date_order, date_orders)) {
      ++dates;
    } else if (is_plainly_duration(cell)) {
      ++times;
      ++durations;
    } else if (read_time(cell)) {
      ++times;
    }
  }
};

Survey survey_of(const RowSet& table, const Column& column) {
  Survey survey;
  if (column.cells.is_numeric() && column.role != Role::date) {
    survey.filled = survey.numbers = see_numbers(table, column, survey.decimal_marks);
    survey.fractions = survey.decimal_marks.first.has_value();
    return survey;
  }
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (table.missing.among_numbers(cell)) return;
    survey.add(table, cell, table.lines[row], column.role == Role::date);
  });
  return survey;
}

/// The different values of a column that is not all of one kind.
struct Variety {
  std::size_t values = 0, blanks = 0;
  std::size_t stray_values = 0;  ///< Those that are not of the leading kind.
  std::optional<CellAt> first_stray;
  bool strays_are_letters = true;  ///< Such as the R or DNF in place of a driver's position.
};

Variety variety_of(const RowSet& table, const Column& column, const Survey& whole) {
  const auto [kind, count] = whole.leader();
  Variety variety;
  std::unordered_set<std::string_view> seen;
  column.cells.for_each([&, kind = kind, count = count](Index row, std::string_view cell) {
    if (table.missing.among_numbers(cell) || !seen.insert(cell).second) return;
    variety.blanks += std::ranges::count(cell, ' ');
    Survey one;
    if (count > 0) one.add(table, cell, table.lines[row], false);
    const std::size_t fitting = kind == Role::number ? one.numbers + one.trues + one.falses
                                : kind == Role::date ? one.dates
                                                     : one.times;
    if (fitting > 0) return;
    if (variety.stray_values++ == 0) variety.first_stray = {std::string(cell), table.lines[row]};
    variety.strays_are_letters &=
        cell.size() <= kMaxCodeLetters &&
        std::ranges::all_of(cell, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  });
  variety.values = seen.size();
  return variety;
}

void infer_mixed(const RowSet& table, Column& column, const Survey& survey) {
  const Variety variety = variety_of(table, column, survey);
  const auto [kind, count] = survey.leader();
  const bool codes = kind == Role::number && !survey.fractions &&
                     variety.values <= kMaxMixedCodes &&
                     survey.filled >= kMinUsesOfCode * variety.values;
  const bool few_strays = variety.stray_values <= kMaxStrayValues ||
                          static_cast<double>(survey.filled - count) <
                              kMaxStrayShare * static_cast<double>(survey.filled);
  if (!codes && variety.first_stray && few_strays && 2 * variety.stray_values <= variety.values) {
    if (table.forgives_cells && variety.strays_are_letters) return column.assign(kind);
    const std::string expected = spellings(kind)[static_cast<std::size_t>(kind)];
    fail("line ", variety.first_stray->line, ": expected a ", expected, " in the column ",
         quote(column.name), ", but found ", quote(variety.first_stray->cell),
         "; mend it, list it with --missing, or choose with --column NAME=",
         kind == Role::time ? "" : expected + "|", "category|ignore");
  }
  const bool all_differ = variety.values == survey.filled && variety.values > 2;
  const bool most_differ =
      variety.values > kMaxUnrepeatedCategories && 2 * variety.values > survey.filled;
  const bool are_phrases = variety.values > table.max_categories() && table.takes_text &&
                           variety.blanks >= kMinBlanksOfPhrase * variety.values;
  if (!all_differ && !most_differ && !are_phrases) return column.assign(Role::category);
  column.assign(Role::text);
  column.has_empty = !column.cells.all_of(
      [&](Index, std::string_view cell) { return !table.missing.among_text(cell); });
  if (!table.takes_text || variety.values <= kMaxUnrepeatedCategories)
    column.leave_out_text("names or free text");
}

/// Lap times under a minute are plain numbers among the others.
bool holds_durations(const RowSet& table, const Column& column, const Survey& survey) {
  return survey.durations > 0 && column.cells.all_of([&](Index, std::string_view cell) {
    return table.missing.among_numbers(cell) || read_duration(cell) || parse_number(cell);
  });
}

/// Whole numbers such as 01001, if few enough differ that each can be a category.
bool holds_codes(const RowSet& table, const Column& column, const Survey& survey) {
  if (!survey.leading_zero || survey.fractions) return false;
  const std::size_t values = variety_of(table, column, survey).values;
  return values <= table.max_categories() &&
         (values <= kMaxUnrepeatedCategories || 2 * values <= survey.filled);
}

/// A second id, or the row numbers that an export added, would let the model learn rows by heart.
bool holds_ids(const RowSet& table, const Column& column) {
  const Names words = words_of(column.name);
  const std::string name = lower(column.name);
  const bool named_id = name == "node" || (!words.empty() && words.back() == "id");
  const Names counters{"index",      "idx",     "row",  "rowid", "rownum",
                       "row_number", "level_0", "...1", "#"};
  if (table.rows() < kMinRowNumbers || (!named_id && std::ranges::count(counters, name) == 0)) {
    return false;
  }
  std::unordered_set<std::int64_t> seen;
  return column.cells.all_of([&](Index, std::string_view cell) {
    const std::int64_t number = parse_integer(plain_id(cell)).value_or(-1);
    return number >= 0 && (named_id || number <= table.rows()) && seen.insert(number).second;
  });
}

void infer_kind(RowSet& table, Column& column, const Survey& survey) {
  const auto [kind, count] = survey.leader();
  // A column of "yes" and empty cells tells its rows apart only as a category.
  const bool two_valued = (survey.trues > 0 && survey.falses > 0) ||
                          survey.filled == static_cast<std::size_t>(table.rows());
  const auto is_no_text = [&](Index, std::string_view cell) {
    return table.missing.among_text(cell) || may_be_missing(cell);
  };
  const bool integer_codes = column.coded && survey.numbers == survey.filled && !survey.fractions;
  // Cells such as 1,250 and 0,5 are numbers, unless many of the others cannot be.
  const bool many_strays = static_cast<double>(survey.filled - count) >
                           kMaxStrayShare * static_cast<double>(survey.filled);
  if (survey.filled == 0 && column.cells.all_of(is_no_text)) {
    column.ignore(kEmptyColumn);
  } else if (survey.filled == 0 || integer_codes) {  // With none filled, it holds such as Na alone.
    column.assign(Role::category);
  } else if (survey.trues + survey.falses == survey.filled) {
    column.assign(two_valued ? Role::boolean : Role::category);
  } else if (holds_durations(table, column, survey)) {
    column.assign(Role::duration);
  } else if (many_strays && take_as_vectors(table, column)) {
    return;
  } else if (count < survey.filled && holds_lists(table, column)) {
    column.assign(Role::list);
  } else if (count < survey.filled || survey.durations > 0) {
    infer_mixed(table, column, survey);
  } else if (holds_ids(table, column)) {
    column.ignore("ids or row numbers");
  } else {
    column.assign(holds_codes(table, column, survey) ? Role::category : kind);
  }
}

}  // namespace

void infer_kinds(RowSet& table) {
  bool noted_zero = false;
  for (Column& column : table.columns) {
    if (column.open && !table.earlier.columns.empty()) column.ignore("not an input of the model");
    if (column.role == Role::vector) take_as_vectors(table, column);
    if (column.role == Role::list && !column.replayed) column.has_commas = has_only_commas(column);
    if (!column.open && column.role != Role::number && column.role != Role::date) continue;
    const bool inferred = column.open;
    const Survey survey = survey_of(table, column);
    if (inferred) infer_kind(table, column, survey);
    if (column.role == Role::date) table.date_orders.merge(survey.date_orders);
    if (column.role != Role::number) continue;
    table.decimal_marks.merge(survey.decimal_marks);
    if (inferred && survey.leading_zero && !std::exchange(noted_zero, true)) {
      note(table.notes, "took ", quote(column.name), " as numbers, though ",
           quote(survey.leading_zero->cell), " looks like a code; see --column NAME=category");
    }
  }
  for (Column& column : table.columns) {
    if (column.role == Role::text && !column.replayed) learn_terms(table, column);
  }
}

std::size_t see_numbers(const RowSet& table, const Column& column, Evidence& marks) {
  const std::vector<double>& numbers = column.cells.numbers();
  std::size_t filled = 0;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    if (table.missing.among_numbers(numbers[row])) continue;
    ++filled;
    if (!marks.first && numbers[row] != std::floor(numbers[row]))
      marks.first = {spell_number(numbers[row]), table.lines[row]};
  }
  return filled;
}

}  // namespace cugat
