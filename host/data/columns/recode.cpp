#include "host/data/columns/recode.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "host/data/defaults.h"
#include "host/data/matrices.h"
#include "host/data/tables/graph_table.h"
#include "host/io/number_reader.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

using Columns = std::vector<ColumnEncoding>;

std::optional<double> value_of_category(const std::string& category) {
  if (const std::optional<double> number = read_number(category, DecimalMark::point)) return number;
  return read_boolean(category);
}

Names all_feature_names(const Columns& columns) {
  Names names;
  for (const ColumnEncoding& column : columns)
    std::ranges::move(feature_names_of(column), std::back_inserter(names));
  return names;
}

/// Makes each of the model's features from a row of the folder's.
class Recoder {
 public:
  explicit Recoder(Dataset& matrix) : matrix_(matrix) {
    validate(Dataset{.edges = {matrix.nodes()},
                     .features = matrix.features,
                     .feature_names = matrix.feature_names,
                     .feature_offsets = matrix.feature_offsets});
  }

  /// `first` is the place of the first feature that `stored` makes. Returns the learned columns
  /// that it lacks.
  Names add_columns(const Columns& learned, const Columns& stored, Index first) {
    Names lacking;
    for (const ColumnEncoding& column : learned) {
      if (!is_feature(column.role)) continue;
      const std::optional<std::size_t> at = find_column(names_of(stored), {column.name});
      if (!at) {
        lacking.push_back(column.name);
        continue;
      }
      const Columns before(stored.begin(), stored.begin() + static_cast<std::ptrdiff_t>(*at));
      if (!add_column(column, stored[*at],
                      first + static_cast<Index>(all_feature_names(before).size()))) {
        fail("it has not kept what the model takes of the column ", quote(column.name),
             "; give the model the tables, or convert them again with --column");
      }
    }
    return lacking;
  }

  void add_constant() {
    add(kConstantFeature, [](Row) { return 1.0F; });
  }

  Names& names() { return names_; }

  void apply() {
    const Features& given = matrix_.features;
    Features made{.columns = static_cast<Index>(makers_.size())};
    if (given.sparse()) made.row_offsets = {0};
    std::vector<float> row(given.columns);
    for (Index node = 0; node < matrix_.nodes(); ++node) {
      if (given.sparse()) {
        std::ranges::fill(row, 0.0F);
        for (Index at = given.row_offsets[node]; at < given.row_offsets[node + 1]; ++at)
          row[given.column_indices[at]] = given.values[at];
      } else {
        std::ranges::copy(given.cells().subspan(node * row.size(), row.size()), row.begin());
      }
      for (Index column = 0; column < made.columns; ++column) {
        const float value = makers_[column](row);
        if (given.sparse() && value == 0) continue;
        append(made.values, value);
        if (given.sparse()) append(made.column_indices, column);
      }
      if (given.sparse())
        append(made.row_offsets, checked_index(std::ssize(made.values), "non-zero features"));
    }
    if (std::ranges::all_of(offsets_, [](double offset) { return offset == 0; })) offsets_.clear();
    matrix_.features = std::move(made);
    matrix_.feature_names = std::move(names_);
    matrix_.feature_offsets = std::move(offsets_);
  }

 private:
  using Row = std::span<const float>;

  double offset_of(Index feature) const {
    return matrix_.feature_offsets.empty() ? 0 : matrix_.feature_offsets[feature];
  }

  void add(std::string name, std::function<float(Row)> maker, double offset = 0) {
    names_.push_back(std::move(name));
    makers_.push_back(std::move(maker));
    offsets_.push_back(offset);
  }

  void copy(Index from, std::string name) {
    add(std::move(name), [from](Row row) { return row[from]; }, offset_of(from));
  }

  /// Returns whether it could.
  bool add_column(const ColumnEncoding& learned, const ColumnEncoding& stored, Index first) {
    const Names names = feature_names_of(learned);
    const auto width = static_cast<Index>(feature_names_of(stored).size());
    const bool is_numeric = stored.role == Role::number || stored.role == Role::boolean ||
                            stored.role == Role::duration;
    if (stored.reason == kEmptyColumn) {
      const float value = learned.role == Role::category    ? 0
                          : learned.role == Role::emptiness ? 1
                                                            : std::nanf("");
      for (const std::string& name : names) add(name, [value](Row) { return value; });
    } else if (learned.role == Role::emptiness && stored.role != Role::emptiness) {
      if (stored.missing > 0 && stored.role != Role::category) return false;
      add(names[0], [=](Row row) {
        return width > 0 && std::ranges::count(row.subspan(first, width), 0.0F) == width &&
                       !is_numeric
                   ? 1.0F
                   : 0.0F;
      });
    } else if (learned.role == Role::category && stored.role == Role::category) {
      return add_categories(learned, stored, first);
    } else if (learned.role == Role::category && is_numeric) {
      add_codes(learned, first);
    } else if (stored.role == Role::category) {
      return names.size() == 1 && add_values_of(stored, first, names[0]);
    } else if (learned.role == stored.role ||
               (is_numeric && names.size() == 1 && learned.role != Role::time)) {
      for (Index at = 0; at < std::ssize(names); ++at) {
        if (at < width) copy(first + at, names[at]);
        // Dates with no times are at midnight.
        if (at >= width)
          add(names[at], [first](Row row) { return std::isnan(row[first]) ? row[first] : 0.0F; });
      }
    } else {
      return false;
    }
    return true;
  }

  bool add_categories(const ColumnEncoding& learned, const ColumnEncoding& stored, Index first) {
    const Names names = feature_names_of(learned), &held = stored.categories;
    std::vector<Index> others(held.size() + (stored.has_other ? 1 : 0));
    std::iota(others.begin(), others.end(), first);
    for (std::size_t at = 0; at < learned.categories.size(); ++at) {
      const auto found = std::ranges::find(held, composed(learned.categories[at]), composed);
      if (found == held.end()) {
        if (stored.has_other) return false;  // It may be among those.
        add(names[at], [](Row) { return 0.0F; });
        continue;
      }
      copy(first + static_cast<Index>(found - held.begin()), names[at]);
      std::erase(others, first + (found - held.begin()));
    }
    if (!learned.has_other) return true;
    add(names.back(), [others](Row row) {
      return std::ranges::any_of(others, [&](Index other) { return row[other] != 0; }) ? 1.0F
                                                                                       : 0.0F;
    });
    return true;
  }

  /// Categories such as 1, 2 and 3+, of which the folder had only those that are numbers.
  void add_codes(const ColumnEncoding& learned, Index from) {
    const Names names = feature_names_of(learned);
    std::vector<float> codes;
    for (const std::string& category : learned.categories) {
      const auto code =
          static_cast<float>(value_of_category(category).value_or(NAN) - offset_of(from));
      add(names[codes.size()], [=](Row row) { return row[from] == code ? 1.0F : 0.0F; });
      codes.push_back(code);
    }
    if (!learned.has_other) return;
    add(names.back(), [=](Row row) {
      return !std::isnan(row[from]) && std::ranges::count(codes, row[from]) == 0 ? 1.0F : 0.0F;
    });
  }

  /// Such as a column of yes and no, of which the folder had only yes and empty cells.
  bool add_values_of(const ColumnEncoding& stored, Index first, const std::string& name) {
    std::vector<float> values;
    for (const std::string& category : stored.categories) {
      const std::optional<double> value = value_of_category(category);
      if (!value || stored.has_other) return false;
      values.push_back(static_cast<float>(*value));
    }
    add(name, [=](Row row) {
      const Row hot = row.subspan(first, values.size());
      const auto found = std::ranges::find(hot, 1.0F);
      return found == hot.end() ? std::nanf("") : values[found - hot.begin()];
    });
    return true;
  }

  Dataset& matrix_;
  Names names_;
  std::vector<std::function<float(Row)>> makers_;
  std::vector<double> offsets_;
};

bool make_same_features(const Columns& one, const Columns& other) {
  return all_feature_names(one) == all_feature_names(other);
}

}  // namespace

void recode_nodes(const Encoding& learned, Dataset& dataset, Encoding& stored) {
  const auto of_nodes = static_cast<Index>(all_feature_names(stored.columns).size());
  const auto of_graphs = static_cast<Index>(all_feature_names(stored.graph_columns).size());
  const Index constants = of_nodes == 0 ? 1 : 0;
  if ((learned.columns.empty() && learned.graph_columns.empty()) ||
      (stored.columns.empty() && stored.graph_columns.empty()) ||
      dataset.features.columns != constants + of_nodes + of_graphs ||
      (make_same_features(learned.columns, stored.columns) &&
       make_same_features(learned.graph_columns, stored.graph_columns))) {
    return;
  }
  Recoder recoder(dataset);
  Names lacking = recoder.add_columns(learned.columns, stored.columns, 0);
  if (recoder.names().empty()) recoder.add_constant();
  const Names taken = recoder.names();
  std::ranges::move(
      recoder.add_columns(learned.graph_columns, stored.graph_columns, constants + of_nodes),
      std::back_inserter(lacking));
  if (!lacking.empty()) fail("the model takes columns that it lacks: ", quote_list(lacking));
  for (std::string& name : std::span(recoder.names()).subspan(taken.size())) {
    if (find_column(taken, {name})) name.insert(0, kGraphPrefix);
  }
  recoder.apply();
  stored.columns = learned.columns;
  stored.graph_columns = learned.graph_columns;
}

void recode_edges(const Encoding& learned, Dataset& matrix, Encoding& stored) {
  if (learned.edge_columns.empty() ||
      all_feature_names(stored.edge_columns) != matrix.feature_names ||
      make_same_features(learned.edge_columns, stored.edge_columns)) {
    return;
  }
  Recoder recoder(matrix);
  recoder.add_columns(learned.edge_columns, stored.edge_columns, 0);
  recoder.apply();
  stored.edge_columns = learned.edge_columns;
}

}  // namespace cugat
