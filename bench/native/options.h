#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "cugat/model.h"

namespace cugat::bench {

struct Options {
  std::vector<std::string> data;  ///< Empty for the usual graphs.
  std::optional<std::string> filter;
  bool all = false;
  bool list = false;
  bool verify_only = false;
  bool tune = false;
  bool json = false;
  bool cache_model = false;
  bool numbering = false;
  Execution execution;
  double sample_seconds = 0.02;
  double time_limit = std::numeric_limits<double>::infinity();
  std::string export_folder;
  std::string output;  ///< A file for the JSON record, or empty.
};

/// Empty if the arguments asked for help, which has then been printed.
std::optional<Options> parse_options(int count, char** arguments);

}  // namespace cugat::bench
