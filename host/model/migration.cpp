#include "host/model/migration.h"

#include <array>
#include <cmath>
#include <utility>

#include "host/io/made_features.h"
#include "host/model/scaling.h"
#include "host/model/sizes.h"

namespace cugat {

bool reads_listed_degrees(const Model& model) {
  return starts_with_listed_degrees(model.feature_names);
}

std::optional<Dataset> with_listed_degrees(const Dataset& dataset, const Model& model) {
  const Features& given = dataset.features;
  const bool unnamed = model.feature_names.empty() && feature_count(model) == given.columns + 2;
  if (!(reads_listed_degrees(model) || unnamed) || dataset.feature_names.empty() ||
      dataset.feature_names[0] != kListedDegrees[0] ||
      starts_with_listed_degrees(dataset.feature_names)) {
    return std::nullopt;
  }
  std::vector<std::array<Index, 2>> degrees(dataset.nodes());
  for (const Index target : dataset.edges.targets) ++degrees[target][0];
  for (const Index source : dataset.edges.sources) ++degrees[source][1];

  Features wider{.columns = given.columns + 2};
  if (given.sparse()) wider.row_offsets = {0};
  std::vector<float> row(wider.columns);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    for_each_value(given, node,
                   [&](Index column, float value) { row[column == 0 ? 0 : column + 2] = value; });
    row[1] = static_cast<float>(std::log1p(degrees[node][0]));
    row[2] = static_cast<float>(std::log1p(degrees[node][1]));
    for (Index column = 0; column < wider.columns; ++column) {
      if (given.sparse() && row[column] == 0) continue;
      wider.values.push_back(std::exchange(row[column], 0.0F));
      if (given.sparse()) wider.column_indices.push_back(column);
    }
    if (given.sparse()) wider.row_offsets.push_back(static_cast<Index>(wider.values.size()));
  }
  Dataset result = dataset;
  result.features = std::move(wider);
  result.feature_names.insert(result.feature_names.begin() + 1, kListedDegrees.begin() + 1,
                              kListedDegrees.end());
  if (std::vector<double>& offsets = result.feature_offsets; !offsets.empty())
    offsets.insert(offsets.begin() + 1, 2, 0.0);
  return result;
}

}  // namespace cugat
