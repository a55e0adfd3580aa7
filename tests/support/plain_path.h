#pragma once

#include <cstdlib>

namespace cugat::test {

/// Tests take the plain path whatever the user's cache holds, unless $CUGAT_VARIANTS names another.
inline const int kIgnoresTheCache = setenv("CUGAT_VARIANTS", "plain", /*replace=*/0);

}  // namespace cugat::test
