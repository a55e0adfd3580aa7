// Noticing that ids were given out anew, as when a sorted table is numbered again. A split follows
// the ids, so it would then put what a model trained on among its test.
#pragma once

#include "host/data/encoding.h"

namespace cugat {

/// The ids of a few labelled nodes or graphs that no other equals, and the hashes of what they
/// hold.
std::map<std::string, std::uint64_t> choose_witnesses(const Dataset& dataset);

/// Whether most of the witnesses that are in the data have another id there.
bool were_renamed(const std::map<std::string, std::uint64_t>& witnesses, const Dataset& dataset);

}  // namespace cugat
