#pragma once

#include "host/cli/console.h"
#include "host/cli/flags.h"

namespace cugat::cli {

void run(const TrainCommand& command, Console& console);
void run(const PredictCommand& command, Console& console);
void run(const InfoCommand& command, Console& console);
void run(const ConvertCommand& command, Console& console);
void run(const AutotuneCommand& command, Console& console);
inline void run(const TextCommand& command, Console& console) { console.print(command.text); }

/// What the user should know before trusting a prediction.
std::vector<std::string> warnings_about(const Model& model, const Dataset& dataset,
                                        const Prediction& prediction);

/// All that the `cugat` program does, signal handlers included. Returns its exit status.
int run_program(int argc, const char* const* argv, const std::string& version);

}  // namespace cugat::cli
