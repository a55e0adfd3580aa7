#pragma once

#include "host/config/given_options.h"
#include "host/report/console.h"

namespace cugat {

/// The request's options over its `load`. Throws UsageError if it names no data.
Settings settings_of(const Request& request, const GivenOptions& given);

/// Shows a progress bar if the data takes long to load.
LoadOptions with_progress(LoadOptions options, Console& console);

/// Loads the data, and refuses the options that cannot apply to its level. If there is a `model`,
/// the data is read as its training data was, unless an option says otherwise. The two end with the
/// same level and task: the model's if its file has one, else the data's.
Dataset load_data(const Settings& settings, const GivenOptions& given, Model* model,
                  Console& console);

/// Whether the data's split is known not to be the one that the model was trained on.
bool has_other_split(const Model& model, const Dataset& dataset);

inline constexpr const char* kOtherSplitWarning =
    "the model was first trained on another split, so if that was of the same data, it may have "
    "trained on the test";

}  // namespace cugat
