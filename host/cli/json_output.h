// What --json prints: one object, on one line. docs/cli.md lists the keys.
#pragma once

#include <nlohmann/json.hpp>

#include "host/cli/goal.h"
#include "host/cli/study.h"

namespace cugat::cli {

using Json = nlohmann::ordered_json;

void print(const Json& object, Console& console);
void add_preprocessing(Json& object, const Preprocessing& preprocessing);

/// The keys that every command has, and the sizes of the data.
Json data_object(const Dataset& dataset);
Json to_json(const Dataset& dataset, const Study& study);
Json to_json(const Dataset& dataset, Goal goal, const Prediction& prediction,
             const std::vector<std::string>& warnings);

}  // namespace cugat::cli
