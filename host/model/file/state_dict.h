// The state_dict of a PyG model. python/cugat/_model/_state_dicts.py reads it in the same way.
#pragma once

#include "host/io/safetensors.h"

namespace cugat {

/// Earlier releases of PyG saved one projection under two names, and named other tensors otherwise.
/// Throws Error, saying what cugat cannot reproduce, for PyG's other attention models.
Safetensors with_present_names(const Safetensors& state_dict);

}  // namespace cugat
