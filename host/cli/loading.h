#pragma once

#include "cugat/model.h"
#include "host/cli/console.h"
#include "host/cli/data_flags.h"

namespace cugat::cli {

/// Loads the data, with a progress bar if that takes long. If there is a `model`, the data is read
/// as its training data was, unless a flag says otherwise. The two end with the same level and
/// task: the model's if its file has one, else the data's.
Dataset load_data(const DataFlags& flags, Model* model, Console& console);

/// Whether the data's split is known not to be the one that the model was trained on.
bool has_other_split(const Model& model, const Dataset& dataset);

inline constexpr const char* kOtherSplitWarning =
    "the model was first trained on another split, so if that was of the same data, it may have "
    "trained on the test";

}  // namespace cugat::cli
