// Numbers as spreadsheets show them.
#pragma once

#include <optional>
#include <string_view>

#include "cugat/dataset.h"

namespace cugat {

/// Reads the whole of `cell`, which may group its thousands, have a currency, stand in brackets or
/// end in a minus for a negative amount, or end in % for hundredths. The result may be infinite or
/// NaN.
std::optional<double> read_number(std::string_view cell, DecimalMark mark);

/// `true`, `false`, `yes` or `no`, in any case.
std::optional<bool> read_boolean(std::string_view cell);

}  // namespace cugat
