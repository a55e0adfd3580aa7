#include <numeric>

#include "cugat/graph.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {

Csr to_csr(const Coo& graph) {
  check(graph);
  Csr csr{.row_offsets = std::vector<Index>(static_cast<std::size_t>(graph.nodes) + 1),
          .sources = std::vector<Index>(graph.sources.size())};
  for (const Index target : graph.targets) ++csr.row_offsets[target + 1];
  std::partial_sum(csr.row_offsets.begin(), csr.row_offsets.end(), csr.row_offsets.begin());
  std::vector<Index> next = csr.row_offsets;
  for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
    csr.sources[next[graph.targets[edge]]++] = graph.sources[edge];
  }
  return csr;
}

Csr to_csr(const AdjacencyLists& graph) {
  const Index nodes = checked_index(std::ssize(graph), "nodes");
  Csr csr;
  for (const std::vector<Index>& sources : graph) {
    csr.sources.insert(csr.sources.end(), sources.begin(), sources.end());
    csr.row_offsets.push_back(checked_index(std::ssize(csr.sources), "edges"));
  }
  check_indices(csr.sources, nodes, "source");
  return csr;
}

Coo to_coo(const Csr& graph) {
  check(graph);
  Coo coo{.nodes = graph.nodes(), .sources = graph.sources};
  coo.targets.reserve(graph.sources.size());
  for (Index target = 0; target < coo.nodes; ++target) {
    coo.targets.resize(graph.row_offsets[target + 1], target);
  }
  return coo;
}

Coo to_coo(const AdjacencyLists& graph) { return to_coo(to_csr(graph)); }

AdjacencyLists to_adjacency_lists(const Csr& graph) {
  check(graph);
  AdjacencyLists lists(graph.nodes());
  for (Index target = 0; target < graph.nodes(); ++target) {
    lists[target].assign(graph.sources.begin() + graph.row_offsets[target],
                         graph.sources.begin() + graph.row_offsets[target + 1]);
  }
  return lists;
}

AdjacencyLists to_adjacency_lists(const Coo& graph) { return to_adjacency_lists(to_csr(graph)); }

}  // namespace cugat
