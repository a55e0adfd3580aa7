// The flags that say which data to read, and how.
#pragma once

#include <string>

#include "cugat/dataset.h"

namespace CLI {
class App;
}

namespace cugat::cli {

struct DataFlags {
  std::string source;
  LoadOptions load;
  bool needs_labels = false;  ///< Whether the command trains.
  bool converts = false;
};

void add_data(CLI::App& command, DataFlags& data);

}  // namespace cugat::cli
