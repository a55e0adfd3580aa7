// The state_dict of a PyG model. python/cugat/_model/_state_dicts.py reads it in the same way.
#pragma once

#include "host/io/safetensors.h"

namespace cugat {

/// Renames the tensors of earlier PyG releases, which also saved one projection under two names.
/// Throws Error, saying what cugat cannot reproduce, for PyG's other attention models.
Safetensors with_present_names(const Safetensors& state_dict);

}  // namespace cugat
