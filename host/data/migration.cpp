#include "host/data/migration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/data/random.h"
#include "host/data/splits/splits.h"
#include "host/data/validate.h"
#include "host/io/made_features.h"

namespace cugat {
namespace {

/// The labelled rows of each class, or the graphs that have labelled nodes, shuffled.
struct Strata {
  std::vector<std::vector<Index>> groups;
  bool of_whole_graphs = false;
};

Strata strata_of(const Dataset& dataset, std::int64_t min_graphs, std::uint64_t seed) {
  std::vector<Index> graphs;
  for (Index node = 0; dataset.level == Level::nodes && node < std::ssize(dataset.graph_ids);
       ++node) {
    if (is_labelled(dataset, node)) graphs.push_back(dataset.graph_ids[node]);
  }
  std::ranges::sort(graphs);
  graphs.erase(std::unique(graphs.begin(), graphs.end()), graphs.end());

  Strata strata{.of_whole_graphs = std::ssize(graphs) >= min_graphs};
  if (strata.of_whole_graphs) {
    strata.groups = {graphs};
  } else {
    const bool by_class = dataset.task == Task::classes;
    strata.groups.resize(by_class ? dataset.outputs() : 1);
    for (Index item = 0; item < dataset.items(); ++item) {
      if (is_labelled(dataset, item))
        strata.groups[by_class ? dataset.labels[item] : 0].push_back(item);
    }
  }
  PortableRandom random(seed);
  for (std::vector<Index>& group : strata.groups) random.shuffle(group);
  return strata;
}

/// Holds out one in `parts` for validation, and with `tests` as many for test. What rounding takes
/// from one group goes to the next, and each group keeps one for training.
void hold_out(const Strata& strata, std::int64_t parts, bool tests, std::vector<Split>& split) {
  std::int64_t seen = 0, held_out = 0;
  for (const std::vector<Index>& group : strata.groups) {
    seen += std::ssize(group);
    const std::int64_t due = ((tests ? 2 : 1) * seen + parts / 2) / parts;
    for (std::size_t at = 0; at < group.size(); ++at) {
      split[group[at]] = at == 0 || held_out == due      ? Split::train
                         : held_out++ % 2 == 0 || !tests ? Split::validation
                                                         : Split::test;
    }
  }
}

/// Shuffles the labelled rows, class by class, and cuts them into a split, or into `folds` of which
/// `index` is the test.
void split_by_rows(Dataset& dataset, int folds, int index, std::uint64_t seed) {
  constexpr int kNodeParts = 5, kGraphParts = 10;
  Strata strata = strata_of(dataset, std::max(folds, kNodeParts), seed);
  std::vector<Split> split(dataset.items());
  std::int64_t place = 0;
  for (std::vector<Index>& group : strata.groups) {
    if (folds == 0) break;
    for (const Index member : group) {
      if (place++ % folds == index) split[member] = Split::test;
    }
    std::erase_if(group, [&](Index member) { return split[member] == Split::test; });
    PortableRandom(seed + place + index).shuffle(group);
  }
  hold_out(strata, dataset.level == Level::graphs ? kGraphParts : kNodeParts, folds == 0, split);
  dataset.split.assign(dataset.items(), Split::none);
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item))
      dataset.split[item] = split[strata.of_whole_graphs ? dataset.graph_ids[item] : item];
  }
}

}  // namespace

void migrate_encoding(Encoding& encoding) {
  encoding.old_cells = encoding.old_split = true;
  for (const ColumnEncoding& column : encoding.edges.columns) {
    if (encoding.level != Level::links && !column.chosen &&
        (column.reason == "a split" || lower(column.name) == "label"))
      encoding.unfit_for_links = text("it lacks the column ", quote(column.name), " of the edges");
  }
}

bool redraw_old_split(const SplitRequest& request, const Encoding& old, Reading& reading) {
  if (!old.old_split || old.split_seed != request.seed || old.folds != request.folds) return false;
  Dataset& dataset = reading.dataset;
  split_by_rows(dataset, request.folds, request.index, request.seed);
  return digest_of_split(dataset) == old.split_digest ||
         (reading.earlier.has_task() && dataset.level == Level::nodes && !reading.asked.split_seed);
}

bool has_old_split_of(const Dataset& dataset, const Encoding& earlier) {
  if (earlier.split_digest.empty() || !earlier.old_split) return false;
  if (earlier.level == Level::links) {
    // The draws went by ids that the reader does not have, so the digest cannot tell.
    if (!earlier.side_prefixes.empty()) return true;
    Dataset links{.edges = dataset.edges};
    return make_edge_split(links, earlier.split_seed, /*old_split=*/true) == earlier.split_digest;
  }
  Dataset labelled{.edges = {.nodes = dataset.nodes()},
                   .task = dataset.task,
                   .class_names = dataset.class_names,
                   .labels = dataset.labels,
                   .targets = dataset.targets,
                   .graph_ids = dataset.graph_ids,
                   .level = dataset.level,
                   .graph_names = dataset.graph_names};
  split_by_rows(labelled, earlier.folds, earlier.split_index, earlier.split_seed);
  return digest_of_split(labelled) == earlier.split_digest;
}

void drop_listed_degrees(NodeSet& nodes) {
  if (!starts_with_listed_degrees(nodes.feature_names) ||
      std::ssize(nodes.feature_names) != nodes.features.columns)
    return;
  validate_features(nodes);
  std::vector<Index> kept(nodes.features.columns - 2);
  std::iota(kept.begin() + 1, kept.end(), 3);
  keep_features(kept, nodes);
}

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

  Features wider = empty_matrix(given.columns + 2, given.sparse());
  std::vector<float> row(wider.columns);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    std::ranges::fill(row, 0.0F);
    for_each_in_row(given, node,
                    [&](Index column, float value) { row[column == 0 ? 0 : column + 2] = value; });
    row[1] = static_cast<float>(std::log1p(degrees[node][0]));
    row[2] = static_cast<float>(std::log1p(degrees[node][1]));
    append_row(row, wider);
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
