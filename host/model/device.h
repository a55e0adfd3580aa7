#pragma once

#include <memory>

#include "kernels/base/runtime/engine.h"

namespace cugat {

/// Opens the device that `execution` asks for, and says in `info` which it is.
std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info);

}  // namespace cugat
