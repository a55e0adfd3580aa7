#pragma once

#include "host/cli/console.h"
#include "host/cli/flags.h"

namespace cugat::cli {

void run(const TrainCommand& command, Console& console);
void run(const PredictCommand& command, Console& console);
void run(const InfoCommand& command, Console& console);
inline void run(const TextCommand& command, Console& console) { console.print(command.text); }

}  // namespace cugat::cli
