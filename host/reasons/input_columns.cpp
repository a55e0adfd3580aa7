#include "host/reasons/input_columns.h"

#include <fmt/format.h>
#include <cmath>
#include <unordered_map>

#include "host/data/column_names.h"
#include "host/data/encoding.h"
#include "host/io/made_features.h"
#include "host/model/tables/layout.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// More features with no names are taken for the words of a text or the places of a vector.
constexpr Index kMaxUnnamedColumns = 32;
constexpr std::size_t kMaxSpelledCategories = 3;

/// The column that each feature came from.
class FeatureOrigins {
 public:
  void add(const TableEncoding& table) {
    for (const ColumnEncoding& column : table.columns) {
      for (std::string& feature : feature_names_of(column))
        columns_.try_emplace(std::move(feature), column.name);
    }
  }

  /// The feature's name may have a path before it, as `movies.` is, which its column's then has
  /// too. With no encoding, the features of a category are still named COLUMN=VALUE.
  std::string column_of(const std::string& feature) const {
    for (std::size_t start = 0;;) {
      if (const auto found = columns_.find(feature.substr(start)); found != columns_.end())
        return feature.substr(0, start) + found->second;
      start = feature.find('.', start);
      if (start++ == std::string::npos) return feature.substr(0, feature.find('='));
    }
  }

 private:
  std::unordered_map<std::string, std::string> columns_;
};

/// Adds the columns of the features in the range of `all`, whose name goes before each one's.
void add_named_columns(const InputColumn& all, const std::vector<std::string>& features,
                       const FeatureOrigins& origins, std::vector<InputColumn>& columns) {
  for (Index feature = all.first; feature < all.end; ++feature) {
    const std::string name = all.name + origins.column_of(features[feature]);
    if (feature == all.first || columns.back().name != name)
      columns.push_back({name, all.owner, all.table, feature});
    columns.back().end = feature + 1;
  }
}

void add_table_columns(const Database& database, const Model& model, const Encoding& encoding,
                       std::vector<InputColumn>& columns) {
  const TableLayout layout(model);
  for (Index index = 0; index < std::ssize(database.tables); ++index) {
    if (std::ranges::count(layout.sets, index, &TableLayout::Set::table) == 0) continue;
    const DatabaseTable& table = database.tables[index];
    FeatureOrigins origins;
    origins.add(encoding.nodes);  // Typed triples have the nodes as their one table.
    for (const RelatedEncoding& related : encoding.database.tables) {
      if (related.keys.name == table.name) origins.add(related.cells);
    }
    const std::size_t before = columns.size();
    add_named_columns({table.name + '.', Owner::table, index, 0, table.features.columns},
                      table.feature_names, origins, columns);
    const bool has_encoding = !encoding.nodes.columns.empty() || !encoding.database.tables.empty();
    if (has_encoding || table.features.columns <= kMaxUnnamedColumns) continue;
    columns.resize(before);
    columns.push_back({table.name + ".features", Owner::table, index, 0, table.features.columns});
  }
}

void add_node_columns(const Dataset& dataset, const Encoding& encoding,
                      std::vector<InputColumn>& columns) {
  const Index count = dataset.features.columns;
  const std::vector<std::string>& names = dataset.feature_names;
  if (names.empty() && count > kMaxUnnamedColumns)
    return columns.push_back({"features", Owner::nodes, 0, 0, count});
  if (names.empty()) {
    for (Index feature = 0; feature < count; ++feature)
      columns.push_back({text("feature ", feature), Owner::nodes, 0, feature, feature + 1});
    return;
  }
  const Index of_nodes =
      count - std::min(count, static_cast<Index>(encoding.graphs.feature_names().size()));
  FeatureOrigins origins;
  origins.add(encoding.nodes);
  origins.add(encoding.graphs);
  for (const RelatedEncoding& related : encoding.database.tables) origins.add(related.cells);
  const bool has_stand_in = names[0] == kConstantFeature && !encoding.nodes.has_features();
  add_named_columns({"", Owner::nodes, 0, has_stand_in ? 1 : 0, of_nodes}, names, origins, columns);
  add_named_columns({"", Owner::graphs, 0, of_nodes, count}, names, origins, columns);
}

}  // namespace

std::vector<InputColumn> input_columns(const Dataset& dataset, const Model& model) {
  const Encoding encoding = read_encoding(dataset.encoding);
  std::vector<InputColumn> columns;
  if (dataset.database) {
    add_table_columns(*dataset.database, model, encoding, columns);
    return columns;
  }
  add_node_columns(dataset, encoding, columns);
  if (model.edges.feature_names.empty()) return columns;
  FeatureOrigins origins;
  origins.add(encoding.edges);
  add_named_columns({std::string(kEdgePrefix), Owner::edges, 0, 0, dataset.edge_features.columns},
                    dataset.edge_feature_names, origins, columns);
  return columns;
}

std::vector<InputColumn> merge_columns(std::span<const InputColumn> columns) {
  std::vector<InputColumn> runs;
  for (const InputColumn& column : columns) {
    if (runs.empty() || !runs.back().shares_rows(column)) runs.push_back(column);
    runs.back().end = column.end;
  }
  return runs;
}

std::string name_columns(std::span<const InputColumn> columns) {
  if (columns.size() == 1) return columns.front().name;
  return text(columns.front().name, " to ", columns.back().name, " (", columns.size(), " columns)");
}

const Features& features_of(const Dataset& dataset, const InputColumn& column) {
  if (column.owner == Owner::table) return dataset.database->tables[column.table].features;
  return column.owner == Owner::edges ? dataset.edge_features : dataset.features;
}

std::string spell_cell(const Dataset& dataset, const InputColumn& column, Index row) {
  const DatabaseTable* table =
      column.owner == Owner::table ? &dataset.database->tables[column.table] : nullptr;
  const auto& names = table != nullptr ? table->feature_names : dataset.feature_names;
  const auto& offsets = table != nullptr ? table->feature_offsets : dataset.feature_offsets;
  const std::string own = column.name.substr(table != nullptr ? table->name.size() + 1 : 0);
  float number = 0;
  std::vector<std::string> categories;
  for_each_cell(features_of(dataset, column), row, column.first, column.end,
                [&](Index feature, float value) {
                  number = value;
                  if (!names.empty() && !std::isnan(value) && names[feature].starts_with(own + '='))
                    categories.push_back(names[feature].substr(own.size() + 1));
                });
  if (column.end - column.first == 1 && (names.empty() || names[column.first] == own)) {
    if (std::isnan(number)) return "";
    const double offset = offsets.empty() ? 0 : offsets[column.first];
    return offset == 0 ? fmt::format("{}", number) : fmt::format("{:.12g}", offset + number);
  }
  return categories.size() > kMaxSpelledCategories ? ""
                                                   : fmt::format("{}", fmt::join(categories, "|"));
}

}  // namespace cugat
