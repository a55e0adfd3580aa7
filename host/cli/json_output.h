// What --json prints: one object, on one line. docs/cli.md lists the keys.
#pragma once

#include <nlohmann/json.hpp>

#include "host/cli/study.h"

namespace cugat::cli {

using Json = nlohmann::ordered_json;

void print(const Json& object, Console& console);
void add_preprocessing(Json& object, const Preprocessing& preprocessing);

Json to_json(const Dataset& dataset, const Study& study);
Json to_json(const Dataset& dataset, Task task, const Prediction& prediction);

}  // namespace cugat::cli
