#include "host/data/columns/notation.h"

#include "host/io/date_reader.h"
#include "host/io/number_reader.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

bool has_comma(std::string_view cell) { return cell.find(',') != std::string_view::npos; }

/// 1,250 is in doubt in any file, and 1.250 only in some, so a cell with a comma is kept first.
void keep_ambiguous(Evidence& evidence, std::string_view cell, std::int64_t line) {
  if (!evidence.ambiguous || (has_comma(cell) && !has_comma(evidence.ambiguous->cell))) {
    evidence.ambiguous = {std::string(cell), line};
  }
}

void weigh(std::optional<double> first, std::optional<double> second, std::string_view cell,
           std::int64_t line, Evidence& evidence) {
  if (first == second) return;
  if (first && second) return keep_ambiguous(evidence, cell, line);
  std::optional<CellAt>& side = first ? evidence.first : evidence.second;
  if (!side) side = {std::string(cell), line};
}

std::optional<double> days_of(std::string_view cell, DateOrder order) {
  const std::optional<Moment> moment = read_date(cell, order);
  return moment ? std::optional(moment->days) : std::nullopt;
}

}  // namespace

void Evidence::merge(const Evidence& other) {
  if (!first) first = other.first;
  if (!second) second = other.second;
  if (other.ambiguous) keep_ambiguous(*this, other.ambiguous->cell, other.ambiguous->line);
}

std::optional<double> see_number(std::string_view cell, std::int64_t line,
                                 std::optional<DecimalMark> chosen, Evidence& evidence) {
  if (evidence.first) {  // Then one more plain number says nothing new.
    if (const std::optional<double> plain = parse_number(cell)) return plain;
  }
  const std::optional<double> by_point = read_number(cell, chosen.value_or(DecimalMark::point));
  if (chosen) return by_point;
  if (!has_comma(cell) && cell.find('.') == std::string_view::npos) return by_point;
  const std::optional<double> by_comma = read_number(cell, DecimalMark::comma);
  weigh(by_point, by_comma, cell, line, evidence);
  return by_point ? by_point : by_comma;
}

bool see_date(std::string_view cell, std::int64_t line, std::optional<DateOrder> chosen,
              Evidence& evidence) {
  const std::optional<double> day_first = days_of(cell, chosen.value_or(DateOrder::day_first));
  if (chosen) return day_first.has_value();
  const std::optional<double> month_first = days_of(cell, DateOrder::month_first);
  weigh(day_first, month_first, cell, line, evidence);
  return day_first || month_first;
}

std::optional<DecimalMark> settle_decimal_mark(const Evidence& evidence, char delimiter,
                                               std::optional<DecimalMark> earlier,
                                               std::optional<DecimalMark> if_in_doubt,
                                               Notes notes) {
  const auto& [point, comma, ambiguous] = evidence;
  if (point.has_value() != comma.has_value()) {
    if (ambiguous && has_comma(ambiguous->cell) == point.has_value()) {
      const CellAt& proof = point ? *point : *comma;
      note(notes, "took the ", point ? "comma" : "point", " in ", quote(ambiguous->cell),
           " to group thousands, since line ", proof.line, " has ", quote(proof.cell));
    }
    return point ? DecimalMark::point : DecimalMark::comma;
  }
  if (earlier) return earlier;
  // Semicolons separate the cells where the decimal mark is a comma.
  const bool in_doubt = ambiguous && (has_comma(ambiguous->cell) || delimiter == ';');
  if (in_doubt && if_in_doubt) return if_in_doubt;
  if (point) {
    fail("line ", comma->line, ": ", quote(comma->cell), " needs a decimal comma, but ",
         quote(point->cell), " on line ", point->line,
         " needs a decimal point; use one mark, or choose with --decimal point|comma");
  }
  if (!ambiguous) return std::nullopt;
  if (!in_doubt) return DecimalMark::point;
  fail("line ", ambiguous->line, ": the ", has_comma(ambiguous->cell) ? "comma" : "point", " in ",
       quote(ambiguous->cell),
       " could mark decimals or thousands; --decimal point|comma names the decimal mark");
}

std::optional<DateOrder> settle_date_order(const Evidence& evidence,
                                           std::optional<DateOrder> earlier) {
  const auto& [day_first, month_first, ambiguous] = evidence;
  if (day_first.has_value() != month_first.has_value()) {
    return day_first ? DateOrder::day_first : DateOrder::month_first;
  }
  if (earlier) return earlier;
  if (day_first) {
    fail("line ", month_first->line, ": ", quote(month_first->cell), " has the month first, but ",
         quote(day_first->cell), " on line ", day_first->line,
         " has the day first; write all dates in one order");
  }
  if (!ambiguous) return std::nullopt;
  fail("line ", ambiguous->line, ": the date ", quote(ambiguous->cell),
       " could start with the day or the month; --date-order dmy|mdy says which");
}

}  // namespace cugat
