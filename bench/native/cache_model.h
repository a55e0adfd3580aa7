// A model of a GPU's L2, through which a plan's work list is replayed. It counts, and times
// nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bench/native/rig.h"

namespace cugat::bench {

/// The defaults are half of an H100's L2, and the fused forward pass at 8 x 8 in fp32.
struct CacheModel {
  std::int64_t capacity = 25'000'000;
  Index source_bytes = 256 + 32;     ///< The values and scores that an edge gathers.
  Index item_bytes = 16 + 32 + 256;  ///< A work item, its target's scores, and its output.
};

struct Traffic {
  double hits = 0;         ///< The share of the gathers that find their source in the cache.
  double bytes = 0;        ///< To and from memory, for an edge.
  double least_bytes = 0;  ///< The same if each source were read just once.
};

/// Takes the items one after another, and evicts what was least recently used. Indices and outputs
/// pass through the cache too. The items must hold at least one edge.
Traffic replay(const CacheModel& model, std::span<const WorkItem> items,
               std::span<const Index> neighbours, Index nodes);

/// Prints a JSON object with the traffic of each graph, as it is numbered and as training would
/// renumber it. The rig's device, real or emulated, builds the work lists.
void print_cache_model(const Rig& rig, const std::vector<std::string>& sources);

}  // namespace cugat::bench
