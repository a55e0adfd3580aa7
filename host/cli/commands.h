// The commands that are not just a call of cugat/fit.h, and the program itself.
#pragma once

#include "host/config/given_options.h"
#include "host/report/console.h"

namespace cugat::cli {

void run_info(const Request& request, Console& console);
void run_convert(const Request& request, const std::filesystem::path& folder, Console& console);
void run_autotune(const Request& request, Console& console);

/// All that the `cugat` program does, signal handlers included. Returns its exit status.
int run_program(int argc, const char* const* argv, const std::string& version,
                std::shared_ptr<Featurizer> featurizer = {});

}  // namespace cugat::cli
