#pragma once

#include "host/cli/console.h"
#include "host/cli/flags.h"

namespace cugat::cli {

void run(const TrainCommand& command, Console& console);
void run(const PredictCommand& command, Console& console);
void run(const InfoCommand& command, Console& console);
inline void run(const TextCommand& command, Console& console) { console.print(command.text); }

/// All that the `cugat` program does, signal handlers included. Returns its exit status.
int run_program(int argc, const char* const* argv, const std::string& version);

}  // namespace cugat::cli
