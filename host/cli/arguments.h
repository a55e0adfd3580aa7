#pragma once

#include "host/config/option.h"

namespace cugat::cli {

struct Invocation {
  Command command = kTrain;
  Request request;
  std::string folder;  ///< For `convert`.
  std::string text;    ///< The answer to --help or --version, in place of all the rest.
};

/// Throws UsageError.
Invocation parse_arguments(int argc, const char* const* argv, const std::string& version);

}  // namespace cugat::cli
