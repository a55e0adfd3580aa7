// Small operations on lists of indices, rows and edges in host memory.
#pragma once

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>
#include <vector>

#include "cugat/graph.h"
#include "host/io/limits.h"

namespace cugat {

/// The numbers from 0 to `count` - 1.
inline std::vector<Index> in_order(Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Those numbers in rising order of `key(number)`. Ties keep their order.
template <class Key>
std::vector<Index> ordered_by(Index count, const Key& key) {
  std::vector<Index> order = in_order(count);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

/// The given rows of a row-major matrix, in the given order.
template <class T>
std::vector<T> rows_of(const std::vector<T>& matrix, Index columns, std::span<const Index> rows) {
  std::vector<T> selected;
  selected.reserve(rows.size() * columns);
  for (const Index row : rows) {
    const auto first = matrix.begin() + std::int64_t{row} * columns;
    selected.insert(selected.end(), first, first + columns);
  }
  return selected;
}

/// Appends `more` to `all`, without a copy if `all` has no memory yet.
template <class T>
void extend(std::vector<T>& all, std::vector<T> more) {
  if (all.capacity() == 0) return all.swap(more);
  all.insert(all.end(), more.begin(), more.end());
}

/// A counting sort into CSR form. It calls `for_each(put)` twice, which must call put(key, value)
/// for each value. The values of one key end up in the reverse of that order.
template <class Offset, class T, class ForEach>
void group_by_key(Index keys, std::vector<Offset>& starts, std::vector<T>& values,
                  const ForEach& for_each) {
  starts.resize(static_cast<std::size_t>(keys) + 1);
  for_each([&](Index key, const T& /*value*/) { ++starts[key]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  make_room(values, starts.back());
  values.resize(starts.back());
  for_each([&](Index key, const T& value) { values[--starts[key]] = value; });
}

inline void add_edge(Coo& edges, Index source, Index target) {
  edges.sources.push_back(source);
  edges.targets.push_back(target);
}

/// The positions in `graph.sources` of the edges into a node.
inline auto edges_of(const Csr& graph, Index node) {
  return std::views::iota(graph.row_offsets[node], graph.row_offsets[node + 1]);
}

inline Index row_length(const Csr& graph, Index node) {
  return graph.row_offsets[node + 1] - graph.row_offsets[node];
}

/// The graph that a node belongs to. `graph_ids` is empty if there is only one.
inline Index graph_id(std::span<const Index> graph_ids, Index node) {
  return graph_ids.empty() ? 0 : graph_ids[node];
}

}  // namespace cugat
