#pragma once

#include <string>
#include <variant>

#include "cugat/error.h"
#include "host/cli/flags.h"

namespace cugat::cli {

/// The command line itself is wrong, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

using Command = std::variant<TextCommand, TrainCommand, PredictCommand, InfoCommand, ConvertCommand,
                             AutotuneCommand>;

/// Throws UsageError.
Command parse_arguments(int argc, const char* const* argv, const std::string& version);

}  // namespace cugat::cli
