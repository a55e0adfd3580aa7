#include "host/data/stored_models.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "host/data/encoding.h"
#include "host/data/migration.h"
#include "host/io/made_features.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

std::string encoding_of(const Model& model) {
  if (!model.encoding.empty()) return model.encoding;
  Encoding encoding{.task = model.task, .class_names = model.class_names};
  if (!model.draws_by_id) migrate_encoding(encoding);
  if (!starts_with_listed_degrees(model.feature_names) && !is_constant_alone(model.feature_names)) {
    for (const std::string& name : model.feature_names)
      encoding.nodes.columns.push_back({.name = name, .role = Role::number});
  }
  for (const std::string& name : model.edges.feature_names)
    encoding.edges.columns.push_back({.name = name, .role = Role::number});
  return write_encoding(encoding);
}

std::optional<Dataset> with_listed_degrees(const Dataset& dataset, const Model& model,
                                           Index features) {
  const Features& given = dataset.features;
  const bool unnamed = model.feature_names.empty() && features == given.columns + 2;
  if (!(starts_with_listed_degrees(model.feature_names) || unnamed) ||
      dataset.feature_names.empty() || dataset.feature_names[0] != kListedDegrees[0] ||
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
    const std::int64_t first =
        given.sparse() ? given.row_offsets[node] : std::int64_t{node} * given.columns;
    const std::int64_t end = given.sparse() ? given.row_offsets[node + 1] : first + given.columns;
    for (std::int64_t at = first; at < end; ++at) {
      const std::int64_t column = given.sparse() ? given.column_indices[at] : at - first;
      row[column == 0 ? 0 : column + 2] = given.cells()[at];
    }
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

Dataset without_offsets(Dataset dataset) {
  const auto add_in = [](std::vector<float>& values, std::vector<double>& offsets) {
    for (std::size_t at = 0; at < values.size() && !offsets.empty(); ++at) {
      values[at] = static_cast<float>(values[at] + offsets[at % offsets.size()]);
    }
    offsets.clear();
  };
  if (!dataset.features.sparse()) add_in(dataset.features.values, dataset.feature_offsets);
  add_in(dataset.targets, dataset.target_offsets);
  return dataset;
}

nlohmann::ordered_json migrate_checkpoint(nlohmann::ordered_json& metadata, const Model& model) {
  using Json = nlohmann::ordered_json;
  Json imposed = Json::object();
  if (!metadata.contains("learning_rate")) return imposed;
  const Json old = metadata;
  metadata["lr"] = old.at("learning_rate");
  metadata["normalize"] = old.at("normalization");
  metadata["class_weights"] = old.value("balanced_classes", false) ? "balanced" : "none";
  if (old.at("hops") == kAllHops) metadata["hops"] = "all";
  if (old.contains("depth")) {
    metadata["heads"] = Json::array({old.at("block_heads")});
    metadata["width"] =
        old.at("block_heads").get<std::int64_t>() * old.at("block_width").get<Index>();
    metadata["dropout"] = old.at("block_dropout");
  }
  const bool counted_graphs =
      model.readout.level == Level::nodes || old.value("batch_size", 0) == 0;
  if (counted_graphs && old.value("fanout", Json()).empty())
    metadata["batch_size"] = old.at("batch_graphs");
  const std::string scaling =
      old.value("target_scaling", old.value("scaled_targets", false) ? "pooled" : "none");
  metadata["target_scaling"] = scaling == "always" ? "" : scaling;

  if (!old.contains("select")) imposed["select"] = "both";
  if (model.edges.directions) imposed["bidirectional"] = true;
  metadata.update(imposed);
  return imposed;
}

bool migrate_target_scale(const std::string& rule, double pooled_variance,
                          std::vector<double>& means, std::vector<double>& deviations) {
  constexpr double kFarFromUnit = 4.0;
  if (rule != "none" && rule != "pooled" && rule != "if-far")
    fail("the checkpoint's metadata is damaged: its scaling is ", quote(rule));
  if (rule == "pooled")
    std::ranges::fill(deviations, pooled_variance > 0 ? std::sqrt(pooled_variance) : 1.0);
  // Targets were scaled only if one of them was far from standard.
  bool far = false;
  for (std::size_t target = 0; target < means.size(); ++target) {
    far |= deviations[target] >= kFarFromUnit || deviations[target] <= 1 / kFarFromUnit ||
           std::abs(means[target]) >= kFarFromUnit;
  }
  if (rule == "none" || !far) means = deviations = {};
  return rule != "if-far";
}

}  // namespace cugat
