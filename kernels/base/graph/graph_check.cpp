#include "kernels/base/graph/graph_check.h"

#include <algorithm>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {

void fail_index(std::string_view role, std::int64_t edge, Index index, Index nodes) {
  fail("edge ", edge, " has ", role, " index ", index, ", outside the range [0, ", nodes, ")");
}

void check_indices(std::span<const Index> indices, Index nodes, std::string_view role) {
  const auto bad = std::ranges::find_if(indices, [&](Index i) { return i < 0 || i >= nodes; });
  if (bad != indices.end()) fail_index(role, bad - indices.begin(), *bad, nodes);
}

void check_offsets(std::span<const Index> row_offsets, std::int64_t entries) {
  if (row_offsets.empty()) fail("row offsets are empty; even no rows need the offset 0");
  if (row_offsets.front() != 0) fail("row offsets start at ", row_offsets.front(), ", not at 0");
  if (const auto drop = std::ranges::is_sorted_until(row_offsets); drop != row_offsets.end()) {
    fail("row offsets fall from ", drop[-1], " to ", *drop, " at row ", drop - row_offsets.begin());
  }
  if (row_offsets.back() != entries) {
    fail("row offsets end at ", row_offsets.back(), ", but there are ", entries, " entries");
  }
}

void check(const Coo& graph) {
  checked_index(graph.nodes, "nodes");
  checked_index(std::ssize(graph.sources), "edges");
  if (graph.sources.size() != graph.targets.size()) {
    fail("the graph has ", graph.sources.size(), " sources but ", graph.targets.size(), " targets");
  }
  check_indices(graph.sources, graph.nodes, "source");
  check_indices(graph.targets, graph.nodes, "target");
}

void check(const Csr& graph) {
  check_offsets(graph.row_offsets, std::ssize(graph.sources));
  check_indices(graph.sources, graph.nodes(), "source");
}

}  // namespace cugat
