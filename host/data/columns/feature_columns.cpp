// Turning the columns' cells into features.
#include <unordered_map>

#include "host/data/columns/columns.h"
#include "host/data/matrices.h"
#include "host/io/date_reader.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

/// The features are sparse if a row has a value for fewer than this share of them.
constexpr double kMinDenseShare = 0.25;

/// One numeric feature, or the features of a column of categories or lists.
struct FeatureBlock {
  Index width = 1;
  std::vector<float> values;  ///< [rows], if numeric.
  std::vector<Index> hot;     ///< [rows], if one-hot: which is 1, or -1 for none.
  Features items;             ///< Sparse, if it is a list's or of text.
};

class ColumnEncoder {
 public:
  ColumnEncoder(RowSet& table, DecimalMark mark, DateOrder order)
      : table_(table), mark_(mark), order_(order) {}

  void encode(Column& column) {
    column.missing = 0;
    if (column.role == Role::category) {
      encode_categories(column);
    } else if (column.role == Role::list) {
      encode_lists(column);
    } else if (column.role == Role::text) {
      add_sparse(weigh_terms(table_, column));
    } else if (column.role == Role::vector) {
      encode_vectors(column);
    } else if (column.role == Role::date) {
      encode_dates(column);
    } else if (column.role == Role::emptiness) {
      encode_emptiness(column);
    } else {
      encode_numbers(column);
    }
    column.cells.release();
  }

  const std::vector<FeatureBlock>& blocks() const { return blocks_; }

 private:
  /// Calls read(row, cell) for each cell that has a value. It returns whether it could read it.
  /// The user who chose the column's kind gets a missing value where it could not.
  void read_cells(Column& column, std::string_view expected, const auto& read) {
    std::optional<CellAt> first_unread;
    std::int64_t unread = 0;
    column.cells.for_each([&](Index row, std::string_view cell) {
      if (table_.missing.among_numbers(cell)) {
        ++column.missing;
      } else if (!read(row, cell) && unread++ == 0) {
        first_unread = {std::string(cell), table_.lines[row]};
      }
    });
    if (unread == 0) return;
    column.missing += unread;
    const bool none_read = column.missing == table_.rows();
    if (column.chosen ? none_read && !column.replayed : none_read || !table_.forgives_cells) {
      fail("line ", first_unread->line, ": expected ", expected, " in the column ",
           quote(column.name), ", but found ", quote(first_unread->cell),
           "; mend it, or list it with --missing");
    }
    note(table_.notes, "took ", counted(unread, "cell"), " of ", quote(column.name),
         " as missing, such as ", quote(first_unread->cell), " on line ", first_unread->line,
         ", which is not ", expected);
  }

  std::vector<double> all_missing() const { return std::vector(table_.rows(), std::nan("")); }

  void add_numeric(const std::vector<double>& values, double offset) {
    std::vector<float>& narrowed = blocks_.emplace_back().values;
    make_room(narrowed, values.size());
    for (const double value : values) narrowed.push_back(static_cast<float>(value - offset));
    table_.feature_offsets.push_back(offset);
  }

  void add_sparse(Features items) {
    table_.feature_offsets.resize(table_.feature_offsets.size() + items.columns);
    blocks_.push_back({.width = items.columns, .items = std::move(items)});
  }

  std::optional<double> number_in(const Column& column, std::string_view cell) const {
    if (column.role == Role::time) return read_time(cell);
    const bool old_cells = table_.options.old_cells;
    if (old_cells && cell.ends_with('-')) return std::nullopt;
    if (const std::optional<double> number = read_number(
            cell, column.role == Role::duration || column.cells.is_numeric() ? DecimalMark::point
                                                                             : mark_))
      return number;
    if (const std::optional<bool> word = read_boolean(cell)) return word;
    return !old_cells && (column.role == Role::duration || column.chosen) ? read_duration(cell)
                                                                          : std::nullopt;
  }

  void encode_numbers(Column& column) {
    std::vector<double> values = column.cells.numbers();
    for (double& value : values) {
      if (!table_.missing.among_numbers(value)) continue;
      value = std::nan("");
      ++column.missing;
    }
    // A number that does not fit is reported, or taken as missing, as its text would be.
    if (values.empty() || column.role == Role::time || !fit_in_floats(values))
      values = read_numbers(column);
    if (!column.replayed) column.offset = choose_offset(values);
    add_numeric(values, column.offset);
  }

  std::vector<double> read_numbers(Column& column) {
    column.missing = 0;
    std::vector<double> values = all_missing();
    const char* expected = column.role == Role::time       ? "a time"
                           : column.role == Role::duration ? "a duration"
                           : column.role == Role::boolean  ? "true or false"
                                                           : "a finite number";
    read_cells(column, expected, [&](Index row, std::string_view cell) {
      const std::optional<double> number = number_in(column, cell);
      const bool finite = number && std::isfinite(static_cast<float>(*number));
      if (finite) values[row] = *number;
      return finite;
    });
    return values;
  }

  void encode_vectors(Column& column) {
    const std::size_t length = column.length;
    std::vector<double> values, of_place = all_missing();
    make_room(values, table_.rows() * length);
    values.resize(table_.rows() * length, std::nan(""));
    read_cells(column, text("a vector of ", counted(column.length, "number")),
               [&](Index row, std::string_view cell) {
                 return read_vector(table_, cell, mark_,
                                    std::span(values).subspan(row * length, length));
               });
    column.cells.release();
    column.offsets.resize(length);
    for (std::size_t place = 0; place < length; ++place) {
      for (Index row = 0; row < table_.rows(); ++row) of_place[row] = values[row * length + place];
      if (!column.replayed) column.offsets[place] = choose_offset(of_place);
      add_numeric(of_place, column.offsets[place]);
    }
    drop_zero_offsets(column.offsets);
  }

  void encode_emptiness(const Column& column) {
    std::vector<double> empty(table_.rows());
    column.cells.for_each([&](Index row, std::string_view cell) {
      empty[row] = table_.missing.among_text(cell) ? 1 : 0;
    });
    add_numeric(empty, 0);
  }

  void encode_dates(Column& column) {
    std::vector<double> days = all_missing(), months = days, weekdays = days, hours = days;
    bool has_hour = false;
    read_cells(column, "a date", [&](Index row, std::string_view cell) {
      const std::optional<Moment> moment = read_date(cell, order_);
      if (!moment) return false;
      days[row] = moment->days;
      months[row] = moment->month;
      weekdays[row] = moment->weekday;
      hours[row] = moment->hour.value_or(0);
      has_hour = has_hour || hours[row] != 0;
      return true;
    });
    if (!column.replayed) {
      column.offset = choose_offset(days);
      column.has_hour = has_hour;
    }
    add_numeric(days, column.offset);
    add_numeric(months, 0);
    add_numeric(weekdays, 0);
    if (column.has_hour) add_numeric(hours, 0);
  }

  /// Keeps the commonest and then the rare ones that recur, each in the order of their bytes.
  void choose_categories(Column& column) const {
    std::unordered_map<std::string_view, Index> counts;
    const auto count_one = [&](std::string_view name) {
      if (name.size() > kMaxCategoryBytes) {
        column.has_other = true;
      } else {
        ++counts[without_zero_fraction(name)];
      }
    };
    const bool lists = column.role == Role::list;
    column.cells.for_each([&](Index, std::string_view cell) {
      if (table_.missing.among_text(cell)) return;
      if (!lists) return count_one(cell);
      for (const std::string_view item : items_in(cell, column.has_commas)) count_one(item);
    });
    std::unordered_map<std::string, Index> by_spelling;
    for (const auto& [name, count] : counts) by_spelling[table_.spelled(name)] += count;
    std::vector<std::pair<Index, std::string_view>> ranked;
    ranked.reserve(by_spelling.size());
    for (const auto& [name, count] : by_spelling) ranked.emplace_back(-count, name);
    const bool wide = table_.takes_wide_columns;
    const std::size_t common =
        std::min(ranked.size(), lists && wide ? kMaxListItems : table_.max_categories());
    const std::size_t recurring =
        std::ranges::count_if(ranked, [](const auto& each) { return each.first < -1; });
    const std::size_t kept = std::max(common, wide ? std::min(recurring, kMaxRareCategories) : 0);
    std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(kept));
    column.has_other = column.has_other || kept < ranked.size();
    for (std::size_t at = 0; at < kept; ++at) column.categories.emplace_back(ranked[at].second);
    std::ranges::sort(std::span(column.categories).first(common));
    std::ranges::sort(std::span(column.categories).subspan(common));
  }

  /// Returns a function that gives the number of a category, or -1.
  auto number_categories(Column& column) const {
    if (!column.replayed) choose_categories(column);
    std::unordered_map<std::string_view, Index> numbers;
    Index count = 0;
    for (const std::string& name : column.categories) numbers.emplace(name, count++);
    return [this, numbers = std::move(numbers)](std::string_view name) {
      auto found = numbers.find(without_zero_fraction(name));
      if (found == numbers.end()) found = numbers.find(table_.spelled(name));
      return found == numbers.end() ? -1 : found->second;
    };
  }

  void encode_lists(Column& column) {
    const auto number_of = number_categories(column);
    const auto count = static_cast<Index>(column.categories.size());
    Features items = empty_matrix(count + (column.has_other ? 1 : 0), /*sparse=*/true);
    std::vector<Index> numbers;
    column.cells.for_each([&](Index, std::string_view cell) {
      const bool missing = table_.missing.among_text(cell);
      column.missing += missing ? 1 : 0;
      numbers.clear();
      for (const std::string_view item : items_in(missing ? "" : cell, column.has_commas)) {
        const Index number = number_of(item);
        if (number >= 0 || column.has_other) numbers.push_back(number >= 0 ? number : count);
      }
      std::ranges::sort(numbers);
      numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
      for (const Index number : numbers) append_entry(number, 1, items);
      end_row(items);
    });
    add_sparse(std::move(items));
  }

  void encode_categories(Column& column) {
    const auto number_of = number_categories(column);
    const auto count = static_cast<Index>(column.categories.size());
    FeatureBlock block{.width = count + (column.has_other ? 1 : 0)};
    make_room(block.hot, table_.rows());
    std::optional<CellAt> first_new;
    std::int64_t new_cells = 0;
    column.cells.for_each([&](Index row, std::string_view cell) {
      if (table_.missing.among_text(cell)) {
        ++column.missing;
        return block.hot.push_back(-1);
      }
      if (const Index number = number_of(cell); number >= 0) return block.hot.push_back(number);
      block.hot.push_back(column.has_other ? count : -1);
      if (new_cells++ == 0) first_new = {std::string(cell), table_.lines[row]};
    });
    if (new_cells > 0) {
      note(table_.notes, quote(column.name), " has ", counted(new_cells, "cell"),
           table_.replays_itself ? " of a rare or a late category"
           : column.replayed     ? " of a category that the model does not know"
                                 : " of a rare category",
           ", such as ", quote(first_new->cell), " on line ", first_new->line, "; took those as ",
           column.has_other ? "'other'" : "no category");
    }
    table_.feature_offsets.resize(table_.feature_offsets.size() + block.width);
    blocks_.push_back(std::move(block));
  }

  RowSet& table_;
  DecimalMark mark_;
  DateOrder order_;
  std::vector<FeatureBlock> blocks_;
};

Features assemble(const std::vector<FeatureBlock>& blocks, Index rows, Index columns, bool sparse) {
  Features features = empty_matrix(columns, sparse);
  std::size_t stored = static_cast<std::size_t>(rows) * (sparse ? blocks.size() : columns);
  for (const FeatureBlock& block : blocks) stored += block.items.values.size();
  make_room(features.values, stored);
  if (sparse) make_room(features.column_indices, stored);
  if (!sparse) features.values.resize(stored);
  for (Index row = 0; row < rows; ++row) {
    Index first = 0;
    for (const FeatureBlock& block : blocks) {
      if (block.items.sparse()) {
        append_entries(block.items, row, std::exchange(first, first + block.width), features);
        continue;
      }
      const Index within = block.hot.empty() ? 0 : block.hot[row];
      const float value = block.hot.empty() ? block.values[row] : 1;
      if (within >= 0 && !sparse) {
        features.values[static_cast<std::size_t>(row) * columns + first + within] = value;
      } else if (within >= 0 && value != 0) {
        append_entry(first + within, value, features);
      }
      first += block.width;
    }
    end_row(features);
  }
  return features;
}

}  // namespace

bool makes_sparse_features(const std::vector<ColumnEncoding>& columns) {
  double features = 0, filled = 0;
  for (const ColumnEncoding& column : columns) {
    if (column.role == Role::list || column.role == Role::text) return true;
    const auto width = static_cast<double>(feature_names_of(column).size());
    features += width;
    filled += column.role == Role::category ? 1 : width;
  }
  return filled < kMinDenseShare * features;
}

void encode_features(RowSet& table, DecimalMark mark, DateOrder order) {
  ColumnEncoder encoder(table, mark, order);
  for (Column& column : table.columns) {
    if (!is_feature(column.role)) continue;
    encoder.encode(column);
    for (std::string& name : feature_names_of(column)) {
      append(table.feature_names, std::move(name));
    }
    if (std::ssize(table.feature_names) > kMaxFeatures) {
      fail("the columns make more features than the limit of ", kMaxFeatures);
    }
  }
  table.features =
      assemble(encoder.blocks(), table.rows(), static_cast<Index>(table.feature_names.size()),
               makes_sparse_features({table.columns.begin(), table.columns.end()}));
  drop_zero_offsets(table.feature_offsets);
}

}  // namespace cugat
