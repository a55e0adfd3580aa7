// What the trainer's renumbering costs and saves.
#pragma once

#include <string>
#include <vector>

#include "bench/native/rig.h"

namespace cugat::bench {

/// Prints a JSON list with samples of an epoch's time, for each data set as it is numbered and, if
/// training would renumber it, also so. The runs take turns, after an epoch that is not timed.
void print_numbering_times(const Rig& rig, const std::vector<std::string>& sources);

}  // namespace cugat::bench
