// Making a model's features from those of a converted folder, whose categories and kinds of column
// may differ.
#include <iterator>
#include <map>
#include <set>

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

/// Of entries for one feature, which must be equal, it keeps one.
void append_unordered_row(std::vector<std::pair<Index, float>>& entries, Features& to) {
  std::ranges::sort(entries, {}, &std::pair<Index, float>::first);
  Index next = 0;
  for (const auto& [feature, value] : entries) {
    if (feature < next) continue;
    while (!to.sparse() && next < feature) append_entry(next++, 0, to);
    append_entry(feature, value, to);
    next = feature + 1;
  }
  while (!to.sparse() && next < to.columns) append_entry(next++, 0, to);
  end_row(to);
}

/// Makes each of the model's features from a row of the folder's.
class Recoder {
 public:
  using Row = std::span<const float>;

  explicit Recoder(RowSet& set) : set_(set), copies_(set.features.columns, -1) {
    validate_features(set);
  }

  /// `first` is the place of the first feature that `stored` makes. Returns the learned columns
  /// that it lacks.
  Names add_columns(const Columns& learned, const Columns& stored, Index first) {
    Names lacking;
    const Names stored_names = names_of(stored);
    std::vector<Index> firsts{first};
    for (const ColumnEncoding& column : stored)
      firsts.push_back(firsts.back() + static_cast<Index>(feature_names_of(column).size()));
    for (const ColumnEncoding& column : learned) {
      if (!is_feature(column.role)) continue;
      const auto exact = std::ranges::find(stored_names, column.name);
      const std::optional<std::size_t> at = exact != stored_names.end()
                                                ? exact - stored_names.begin()
                                                : find_column(stored_names, {column.name});
      if (!at) {
        lacking.push_back(column.name);
        continue;
      }
      if (!add_column(column, stored[*at], firsts[*at])) {
        fail("it has not kept what the model takes of the column ", quote(column.name),
             "; give the model the tables, or convert them again with --column");
      }
    }
    return lacking;
  }

  /// A maker that returns a bool makes a feature of ones and zeros. With none, the feature is 0.
  void add(std::string name, std::function<float(Row)> maker = {}, double offset = 0) {
    if (maker) makers_.emplace_back(static_cast<Index>(names_.size()), std::move(maker));
    names_.push_back(std::move(name));
    offsets_.push_back(offset);
  }

  Names& names() { return names_; }

  void apply(bool sparse) {
    const Features& given = set_.features;
    Features made = empty_matrix(static_cast<Index>(names_.size()), sparse);
    std::vector<float> row(given.columns);
    std::vector<std::pair<Index, float>> entries;
    for (Index at = 0; at < count_rows(given); ++at) {
      entries.clear();
      for_each_in_row(given, at, [&](Index column, float value) {
        row[column] = value;
        if (copies_[column] >= 0 && value != 0) entries.emplace_back(copies_[column], value);
      });
      for (const auto& [feature, make] : makers_) {
        if (const float value = make(row); value != 0) entries.emplace_back(feature, value);
      }
      for_each_in_row(given, at, [&](Index column, float /*value*/) { row[column] = 0; });
      append_unordered_row(entries, made);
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
    copies_[from] = static_cast<Index>(names_.size());
    add(std::move(name), {}, offset_of(from));
  }

  /// Returns whether it could.
  bool add_column(const ColumnEncoding& learned, const ColumnEncoding& stored, Index first) {
    const Names names = feature_names_of(learned);
    const auto width = static_cast<Index>(feature_names_of(stored).size());
    const bool is_numeric = stored.role == Role::number || stored.role == Role::boolean ||
                            stored.role == Role::duration;
    if (stored.reason == kEmptyColumn) {
      const std::size_t zeros = learned.categories.size() + (learned.has_other ? 1 : 0);
      const float value = learned.role == Role::emptiness || learned.has_empty ? 1 : std::nanf("");
      for (std::size_t at = 0; at < names.size(); ++at)
        at < zeros ? add(names[at]) : add(names[at], [value](Row) { return value; });
    } else if (learned.role == Role::emptiness && stored.role == Role::text) {
      stored.has_empty ? copy(first + width - 1, names[0]) : add(names[0]);
    } else if (learned.role == Role::emptiness && stored.role != Role::emptiness) {
      if (stored.missing > 0 && stored.role != Role::category) return false;
      add(names[0], [=](Row row) {
        return !is_numeric && width > 0 &&
               std::ranges::count(row.subspan(first, width), 0.0F) == width;
      });
    } else if (learned.role == stored.role &&
               (learned.role == Role::category || learned.role == Role::list)) {
      return add_categories(learned, stored, first);
    } else if (learned.role == Role::list && stored.role == Role::category) {
      // None of its cells had several items.
      return std::ranges::all_of(stored.categories,
                                 [&](const std::string& cell) {
                                   return items_in(cell, learned.has_commas) ==
                                          std::vector<std::string_view>{cell};
                                 }) &&
             add_categories(learned, stored, first);
    } else if (learned.role == Role::text || learned.role == Role::vector) {
      // A term's weight depends on all the others.
      if (stored.role != learned.role || std::ssize(names) != width ||
          stored.categories != learned.categories || stored.rarities != learned.rarities)
        return false;
      for (Index at = 0; at < width; ++at) copy(first + at, names[at]);
    } else if (learned.role == Role::category && is_numeric) {
      add_codes(learned, first);
    } else if (stored.role == Role::category) {
      return names.size() == 1 && add_values_of(stored, first, names[0]);
    } else if (learned.role == stored.role ||
               (is_numeric && names.size() == 1 && learned.role != Role::time &&
                learned.role != Role::list)) {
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
    std::map<std::string, Index> places;
    for (Index at = 0; at < std::ssize(held); ++at) places.emplace(composed(held[at]), first + at);
    for (std::size_t at = 0; at < learned.categories.size(); ++at) {
      const auto found = places.find(composed(learned.categories[at]));
      if (found == places.end() && stored.has_other) return false;  // It may be among those.
      if (found == places.end()) {
        add(names[at]);
      } else if (const Index from = found->second; copies_[from] < 0) {
        copy(from, names[at]);
      } else {  // An old model may have both spellings of an accent.
        add(names[at], [from](Row row) { return row[from]; });
      }
    }
    if (!learned.has_other) return true;
    std::ranges::replace(
        std::span(copies_).subspan(first, held.size() + (stored.has_other ? 1 : 0)), -1,
        static_cast<Index>(names_.size()));
    add(names.back());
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
  std::vector<Index>
      copies_;  ///< For each of the folder's features, the one that it goes to, or -1.
  std::vector<std::pair<Index, std::function<float(Row)>>> makers_;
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
  std::set<std::string> taken;
  for (const std::string& name : recoder.names()) taken.insert(lower(name));
  const std::size_t count_of_nodes = recoder.names().size();
  std::ranges::move(
      recoder.add_columns(learned.graphs.columns, stored.graphs.columns, first_of_graphs),
      std::back_inserter(lacking));
  if (!lacking.empty()) fail("the model takes columns that it lacks: ", quote_list(lacking));
  for (std::string& name : std::span(recoder.names()).subspan(count_of_nodes)) {
    if (taken.contains(lower(name))) name.insert(0, kGraphPrefix);
  }
  recoder.apply(makes_sparse_features(learned.nodes.columns) ||
                makes_sparse_features(learned.graphs.columns));
  stored.nodes.columns = learned.nodes.columns;
  stored.graphs.columns = learned.graphs.columns;
}

void recode_edges(const TableEncoding& learned, EdgeSet& edges, TableEncoding& stored) {
  const Names held = stored.feature_names();
  if (learned.columns.empty() || held != edges.feature_names || held == learned.feature_names())
    return;
  Recoder recoder(edges);
  recoder.add_columns(learned.columns, stored.columns, 0);
  recoder.apply(makes_sparse_features(learned.columns));
  stored.columns = learned.columns;
}

}  // namespace cugat
