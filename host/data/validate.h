#pragma once

#include "cugat/dataset.h"

namespace cugat {

/// As validate, but leaves mapped features untouched. Their reader has checked them.
void validate_loaded(const Dataset& dataset);

}  // namespace cugat
