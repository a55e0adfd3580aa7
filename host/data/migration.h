// All that it takes to open what earlier releases stored: models and checkpoints of formats 1 to 3,
// and encodings of versions 1 and 2, in models and in converted folders.
//
// Under Encoding::old_cells, the readers take a mark of a missing value in any case, compose no
// accents, and read no trailing minus, duration or link column. They refuse no edge list for its
// shape, and find a header over text ids only in a .csv or .tsv. Under Encoding::old_split, the
// split shuffles the rows class by class, or for links may leave a node with no training edge.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "cugat/model.h"

namespace cugat {

struct Encoding;
struct NodeSet;
struct Reading;
struct SplitRequest;

// ---- Reading data as it was read then ----

/// Completes an encoding of version 1 or 2.
void migrate_encoding(Encoding& encoding);

/// Draws the split that `old`, the encoding of a model or a folder, had, if the request is for
/// that. Returns whether it did. An old model of nodes may read the training labels, so it gets its
/// own kind of split on any data, unless the seed is named again.
bool redraw_old_split(const SplitRequest& request, const Encoding& old, Reading& reading);

/// Whether the model of `earlier` was trained on this very data under an old drawn split.
bool has_old_split_of(const Dataset& dataset, const Encoding& earlier);

/// Drops the two counts of listed edges that an old folder of data with no features holds after the
/// constant. The models that need those make them again.
void drop_listed_degrees(NodeSet& nodes);

// ---- Models and checkpoints ----

/// The encoding of the model's training data. One that was saved with none still knows its classes,
/// and its features were numbers.
std::string encoding_of(const Model& model);

/// Whether `predict` holds out edges unless it is told otherwise. It must for a model of formats 1
/// to 3 to give the outputs that it gave.
inline bool hides_held_out_edges(const Model& model) { return !model.draws_by_id; }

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
