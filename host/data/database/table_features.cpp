// The features of a related table. Only the training period decides what each column becomes.
#include <bit>

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/columns/idle_columns.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_cells.h"
#include "host/data/database/key_names.h"
#include "host/data/database/label_reach.h"
#include "host/data/database/time_names.h"
#include "host/data/matrices.h"
#include "host/data/splits/splits.h"

namespace cugat {
namespace {

/// Of a longer training period, a sample of about this size decides.
constexpr std::uint64_t kMaxStudiedRows = 1 << 20;

constexpr const char* kMayBeLater = "dates that may tell of a later time; see --column";

/// A number for each row that the order of the file does not change.
std::vector<std::uint64_t> draws_of_rows(const RelatedTable& table) {
  std::vector<std::uint64_t> draws = table.hashes;
  for (std::size_t row = 0; row < table.times.size(); ++row)
    draws[row] = split_mix(draws[row], std::bit_cast<std::uint64_t>(table.times[row]));
  if (table.dated || !table.keys().pkey->empty()) return draws;
  for (const Column& column : table.columns) {  // Its keys alone may be few.
    if ((!column.open && !is_feature(column.role)) || is_unnamed(column.name)) continue;
    for_each_id(column,
                [&](Index row, std::string_view cell) { draws[row] = draw_of(cell, draws[row]); });
  }
  return draws;
}

std::vector<Index> rows_to_study(const RelatedTable& table, double end,
                                 std::span<const Split> split) {
  std::vector<Index> rows;
  for (Index row = 0; row < table.rows(); ++row) {
    if (!table.dated || table.times[row] < end || (!split.empty() && split[row] == Split::train))
      append(rows, row);
  }
  if (rows.size() <= kMaxStudiedRows) return rows;
  const std::vector<std::uint64_t> draws = draws_of_rows(table);
  std::vector<Index> sample;
  for (const Index row : rows) {
    if (split_mix(0, draws[row]) % rows.size() < kMaxStudiedRows) sample.push_back(row);
  }
  return sample.empty() ? rows : sample;
}

/// Those rows, with the cells of the columns that are or may become features.
RowSet pick_period(const RelatedTable& table, std::span<const Index> rows) {
  RowSet period(table.options, table.earlier, table.notes);
  period.forgives_cells = period.replays_itself = true;
  period.delimiter = table.delimiter;
  period.lines = pick_rows(table.lines, rows);
  for (const Column& column : table.columns) {
    Column& own = period.columns.emplace_back(Column{column, column.open, column.replayed});
    if (column.open || is_feature(column.role)) own.cells = column.cells.pick(rows);
  }
  if (!period.earlier.date_order) period.earlier.date_order = table.encoding.times.date_order;
  return period;
}

void leave_out_unsafe(RowSet& period, bool is_dated) {
  for (Column& column : period.columns) {
    if (!column.open) continue;
    if (is_unnamed(column.name) || KeyName(column.name).marked) {
      column.ignore("ids or row numbers");
    } else if (holds_a_split(period, column)) {
      column.ignore("a split");
    } else if (is_dated && !names_a_birth(column.name)) {
      const TimeSample sample(period, column);
      const Index numbered =
          speaks_of_time(column.name) ? sample.unix_times + sample.compact_dates : 0;
      if (2 * (sample.dates + numbered) > sample.filled) column.ignore(kMayBeLater);
    }
  }
}

/// Gives each column of the table the role, the categories and the offset that it has in `period`.
TableEncoding learn_columns(RowSet& period, std::span<const Index> rows, bool is_dated,
                            LabelReach& reach, RelatedTable& table) {
  leave_out_unsafe(period, is_dated);
  infer_kinds(period);
  for (Column& column : period.columns) {
    // The sample misses dates that few rows have.
    if (is_dated && column.role == Role::date && !column.chosen && !names_a_birth(column.name))
      column.ignore(kMayBeLater);
  }
  for (std::size_t at = 0; at < table.columns.size() && table.dated; ++at) {
    const auto is_empty = [&](Index, std::string_view cell) { return is_null_key(table, cell); };
    Column& column = period.columns[at];
    if (column.reason == kEmptyColumn && !table.columns[at].cells.all_of(is_empty))
      column.ignore("empty in the training period");
  }
  if (std::ranges::any_of(period.columns, may_be_idle))
    leave_out_spelled_roles(period, pick_rows(table.ids, rows), reach.class_names());
  TableEncoding notation = settle_notation(period, table.encoding.cells.decimal_mark);
  period.collect_notes([&] {  // The whole table's will repeat them.
    encode_features(period, notation.decimal_mark.value_or(DecimalMark::point),
                    notation.date_order.value_or(DateOrder::day_first));
  });
  narrow_idle_columns(period, 0, [&](FeatureRange range, std::span<const FeatureRange> wide) {
    return reach.finds_signal(table, rows, period.features, range, wide);
  });
  for (std::size_t at = 0; at < table.columns.size(); ++at)
    table.columns[at].replay(period.columns[at]);
  table.replays_itself = true;
  return notation;
}

/// A later dump may write its numbers and dates in another way than the model's data did.
TableEncoding learn_notation(RowSet& period, RelatedTable& table) {
  for (RowSet* set : {&period, static_cast<RowSet*>(&table)}) {
    for (Column& column : set->columns) {
      if (column.open) column.ignore("not an input of the model");
    }
  }
  infer_kinds(period);
  return settle_notation(period, std::nullopt);
}

}  // namespace

void encode_related_table(RelatedTable& table, double training_end, std::span<const Split> split,
                          bool is_database_dated, LabelReach& reach) {
  std::vector<Index> rows = rows_to_study(table, training_end, split);
  if (rows.empty() && table.learned != nullptr)
    rows = rows_to_study(table, std::numeric_limits<double>::infinity(), split);
  TableEncoding notation;
  {
    RowSet period = pick_period(table, rows);
    notation = table.learned != nullptr
                   ? learn_notation(period, table)
                   : learn_columns(period, rows, is_database_dated, reach, table);
  }
  TableEncoding& encoding = table.encoding.cells;
  if (notation.decimal_mark) encoding.decimal_mark = notation.decimal_mark;
  encoding.date_order = notation.date_order;
  if (!encoding.decimal_mark || (!encoding.date_order && table.find(Role::date) != nullptr)) {
    // Where the period reads the same either way, the later rows may decide.
    if (encoding.decimal_mark) table.options.decimal_mark = encoding.decimal_mark;
    if (encoding.date_order) table.options.date_order = encoding.date_order;
    if (std::ssize(rows) < table.rows()) infer_kinds(table);
    const TableEncoding later = settle_notation(table, DecimalMark::point);
    encoding.decimal_mark = later.decimal_mark;
    encoding.date_order = later.date_order;
  }
  table.forgives_cells = true;
  encode_beside_labels(table, encoding);
}

}  // namespace cugat
