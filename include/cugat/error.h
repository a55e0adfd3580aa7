#pragma once

#include <stdexcept>

#include "cugat/export.h"

namespace cugat {

/// What cugat throws. The message is one line that names the cause.
class CUGAT_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cugat
