// Making a model's features from those of a converted folder, whose categories and kinds of column
// may differ.
#include <iterator>
#include <numeric>

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/matrices.h"
#include "host/data/validate.h"
#include "host/io/made_features.h"
#include "host/io/number_reader.h"
#include "host/io/row_batch.h"

namespace cugat {
namespace {

using Columns = std::vector<ColumnEncoding>;

std::optional<double> value_of_category(const std::string& category) {
  if (const std::optional<double> number = read_number(category, DecimalMark::point)) return number;
  return read_boolean(category);
}

/// Makes each of the model's features from a row of the folder's.
class Recoder {
 public:
  using Row = std::span<const float>;

  explicit Recoder(RowSet& set) : set_(set) { validate_features(set); }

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
      const TableEncoding before{
          {stored.begin(), stored.begin() + static_cast<std::ptrdiff_t>(*at)}};
      if (!add_column(column, stored[*at],
                      first + static_cast<Index>(before.feature_names().size()))) {
        fail("it has not kept what the model takes of the column ", quote(column.name),
             "; give the model the tables, or convert them again with --column");
      }
    }
    return lacking;
  }

  /// A maker that returns a bool makes a feature of ones and zeros.
  void add(std::string name, std::function<float(Row)> maker, double offset = 0) {
    names_.push_back(std::move(name));
    makers_.push_back(std::move(maker));
    offsets_.push_back(offset);
  }

  Names& names() { return names_; }

  void apply() {
    const Features& given = set_.features;
    Features made = empty_matrix(static_cast<Index>(makers_.size()), given.sparse());
    std::vector<float> row(given.columns), made_row(made.columns);
    for (Index node = 0; node < count_rows(given); ++node) {
      std::ranges::fill(row, 0.0F);
      for_each_in_row(given, node, [&](Index column, float value) { row[column] = value; });
      std::ranges::transform(makers_, made_row.begin(),
                             [&](const auto& make) { return make(row); });
      append_row(made_row, made);
    }
    drop_zero_offsets(offsets_);
    set_.features = std::move(made);
    set_.feature_names = std::move(names_);
    set_.feature_offsets = std::move(offsets_);
  }

 private:
  double offset_of(Index feature) const {
    return set_.feature_offsets.empty() ? 0 : set_.feature_offsets[feature];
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
        return !is_numeric && width > 0 &&
               std::ranges::count(row.subspan(first, width), 0.0F) == width;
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
      return std::ranges::any_of(others, [&](Index other) { return row[other] != 0; });
    });
    return true;
  }

  /// Adds categories such as 1, 2 and 3+, of which the folder had only those that are numbers.
  void add_codes(const ColumnEncoding& learned, Index from) {
    const Names names = feature_names_of(learned);
    std::vector<float> codes;
    for (const std::string& category : learned.categories) {
      const auto code =
          static_cast<float>(value_of_category(category).value_or(NAN) - offset_of(from));
      add(names[codes.size()], [=](Row row) { return row[from] == code; });
      codes.push_back(code);
    }
    if (!learned.has_other) return;
    add(names.back(), [=](Row row) {
      return !std::isnan(row[from]) && std::ranges::count(codes, row[from]) == 0;
    });
  }

  /// Adds a number that the folder kept as categories, as it does a column of only yes and gaps.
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

  RowSet& set_;
  Names names_;
  std::vector<std::function<float(Row)>> makers_;
  std::vector<double> offsets_;
};

}  // namespace

void recode_nodes(const Encoding& learned, NodeSet& nodes, Encoding& stored) {
  const Names of_nodes = stored.nodes.feature_names(), of_graphs = stored.graphs.feature_names();
  // Nodes with no features have the constant.
  const auto first_of_graphs = std::max<Index>(static_cast<Index>(of_nodes.size()), 1);
  if ((learned.nodes.columns.empty() && learned.graphs.columns.empty()) ||
      (stored.nodes.columns.empty() && stored.graphs.columns.empty()) ||
      nodes.features.columns != first_of_graphs + std::ssize(of_graphs) ||
      (learned.nodes.feature_names() == of_nodes && learned.graphs.feature_names() == of_graphs)) {
    return;
  }
  Recoder recoder(nodes);
  Names lacking = recoder.add_columns(learned.nodes.columns, stored.nodes.columns, 0);
  if (recoder.names().empty()) recoder.add(kConstantFeature, [](Recoder::Row) { return 1.0F; });
  const Names taken = recoder.names();
  std::ranges::move(
      recoder.add_columns(learned.graphs.columns, stored.graphs.columns, first_of_graphs),
      std::back_inserter(lacking));
  if (!lacking.empty()) fail("the model takes columns that it lacks: ", quote_list(lacking));
  for (std::string& name : std::span(recoder.names()).subspan(taken.size())) {
    if (find_column(taken, {name})) name.insert(0, kGraphPrefix);
  }
  recoder.apply();
  stored.nodes.columns = learned.nodes.columns;
  stored.graphs.columns = learned.graphs.columns;
}

void recode_edges(const TableEncoding& learned, EdgeSet& edges, TableEncoding& stored) {
  const Names held = stored.feature_names();
  if (learned.columns.empty() || held != edges.feature_names || held == learned.feature_names())
    return;
  Recoder recoder(edges);
  recoder.add_columns(learned.columns, stored.columns, 0);
  recoder.apply();
  stored.columns = learned.columns;
}

}  // namespace cugat
