// A model's view of a data set, in host memory, and the device that is to work on it.
#pragma once

#include "host/model/truth.h"
#include "kernels/base/engine.h"

namespace cugat {

struct Problem {
  /// Of the layers, only the sizes are read. Throws Error if the data does not fit them.
  Problem(const Dataset& data, const Model& blueprint, Projection projection);

  const Dataset& dataset;
  Model model;  ///< With the layers' sizes only, and its preprocessing complete.
  Truth truth;
  Features inputs;
};

/// Opens the device that `execution` asks for, and says in `info` which it is.
std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info);

}  // namespace cugat
