// A data set's graph, prepared on the CPU.
#include <algorithm>
#include <numeric>

#include "kernels/base/runtime/limits.h"
#include "kernels/cpu/runtime/engine.h"

namespace cugat::cpu {
namespace {

/// Sorts each row and drops its duplicates.
Adjacency compress(CpuEngine& engine, Csr graph) {
  const Index nodes = graph.nodes();
  const auto row_start = [&](Index row) { return graph.sources.begin() + graph.row_offsets[row]; };
  std::vector<Index> offsets(graph.row_offsets.size());
  for_each_range(engine.context(), nodes, 1024, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::sort(row_start(row), row_start(row + 1));
      offsets[row + 1] =
          static_cast<Index>(std::unique(row_start(row), row_start(row + 1)) - row_start(row));
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Adjacency result{nodes, engine.upload(offsets), engine.allocate<Index>(offsets.back())};
  for_each_range(engine.context(), nodes, 4096, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::copy_n(row_start(row), offsets[row + 1] - offsets[row],
                  result.neighbours.data() + offsets[row]);
    }
  });
  return result;
}

}  // namespace

Adjacency CpuEngine::build_graph(const Coo& edges, bool both_ways, bool loops) {
  const Index looped = loops ? edges.nodes : 0;
  const auto for_each_edge = [&](const auto& visit) {
    for (Index node = 0; node < looped; ++node) visit(node, node);
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      visit(edges.sources[edge], edges.targets[edge]);
      if (both_ways) visit(edges.targets[edge], edges.sources[edge]);
    }
  };
  Csr graph;
  graph.row_offsets.resize(static_cast<std::size_t>(edges.nodes) + 1);
  graph.sources.resize(
      checked_index(std::ssize(edges.sources) * (both_ways ? 2 : 1) + looped, "edges"));
  // Count up to each row's end, then fill the row backwards, which leaves its start.
  for_each_edge([&](Index /*source*/, Index target) { ++graph.row_offsets[target]; });
  std::partial_sum(graph.row_offsets.begin(), graph.row_offsets.end(), graph.row_offsets.begin());
  for_each_edge(
      [&](Index source, Index target) { graph.sources[--graph.row_offsets[target]] = source; });
  return compress(*this, std::move(graph));
}

Adjacency CpuEngine::multiply_patterns(const Adjacency& left, const Adjacency& right) {
  const auto row_of = [](const Adjacency& matrix, Index row) {
    const Index* offsets = matrix.row_offsets.data();
    return std::span(matrix.neighbours.data() + offsets[row], offsets[row + 1] - offsets[row]);
  };
  Csr product;
  std::vector<Index> seen_in_row(right.columns, -1);
  for (Index row = 0; row < left.rows(); ++row) {
    for (const Index middle : row_of(left, row)) {
      for (const Index column : row_of(right, middle)) {
        if (std::exchange(seen_in_row[column], row) != row) product.sources.push_back(column);
      }
    }
    product.row_offsets.push_back(checked_index(std::ssize(product.sources), "edges"));
  }
  return compress(*this, std::move(product));
}

}  // namespace cugat::cpu
