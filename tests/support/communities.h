// Seeded graphs whose neighbours lie together, and the same under random numbers.
#pragma once

#include <algorithm>
#include <numeric>

#include "host/data/random.h"

namespace cugat::test {

/// Of its edges, 95% stay within a run of `size` nodes.
inline Coo communities(Index nodes, Index edges, Index size) {
  PortableRandom random(0);
  Coo graph{nodes};
  for (Index edge = 0; edge < edges; ++edge) {
    const Index source = random.below(nodes), first = source - source % size;
    graph.sources.push_back(source);
    graph.targets.push_back(random.percent(95) ? first + random.below(std::min(size, nodes - first))
                                               : random.below(nodes));
  }
  return graph;
}

inline Coo shuffled(Coo graph) {
  std::vector<Index> numbers(graph.nodes);
  std::iota(numbers.begin(), numbers.end(), 0);
  PortableRandom(1).shuffle(numbers);
  for (Index& source : graph.sources) source = numbers[source];
  for (Index& target : graph.targets) target = numbers[target];
  return graph;
}

}  // namespace cugat::test
