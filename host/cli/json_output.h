// What --json prints: one object, on one line. docs/cli.md lists the keys.
#pragma once

#include "cugat/trainer.h"
#include "host/cli/statistics.h"

namespace cugat::cli {

void print_json(const Dataset& dataset, const Recipe& recipe, const TrainResult& result);
void print_json(const Dataset& dataset, Task task, const Prediction& prediction);
void print_json(const Dataset& dataset, const DataStatistics& statistics);

}  // namespace cugat::cli
