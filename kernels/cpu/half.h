// Conversions between fp32 and the 16-bit formats, rounding to nearest even.
#pragma once

#include <cstdint>

#include "kernels/cpu/context.h"

namespace cugat::cpu {

void widen(const Context& context, Precision precision, const void* from, float* to,
           std::int64_t count);
void narrow(const Context& context, Precision precision, const float* from, void* to,
            std::int64_t count);

}  // namespace cugat::cpu
