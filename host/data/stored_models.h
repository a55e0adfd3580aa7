#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// The encoding of the model's training data. One that was saved with none still knows its classes,
/// and its features were numbers.
std::string encoding_of(const Model& model);

/// In formats 1 to 3, data with no features got a constant and the logarithms of 1 + the edges that
/// are listed to each node and from it. Gives the data with those two, if the model, which takes
/// `features`, needs them.
std::optional<Dataset> with_listed_degrees(const Dataset& dataset, const Model& model,
                                           Index features);

/// The data as a checkpoint of format 1 saw it: with the offsets added in, and so rounded to float.
Dataset without_offsets(Dataset dataset);

/// Gives the metadata of a checkpoint of formats 1 to 3 today's keys. Returns the options that its
/// release could not choose, and that a recipe of today may not change.
nlohmann::ordered_json migrate_checkpoint(nlohmann::ordered_json& metadata, const Model& model);

/// Turns the targets' means and deviations into those of a checkpoint's `rule`. Returns whether its
/// validation pools the targets' variances.
bool migrate_target_scale(const std::string& rule, double pooled_variance,
                          std::vector<double>& means, std::vector<double>& deviations);

}  // namespace cugat
