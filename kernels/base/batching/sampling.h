// Choosing a batch's edges from a graph in device memory. BatchBuilder strings these together.
#pragma once

#include "kernels/base/batching/links.h"

namespace cugat {

/// A graph to choose from. A row is a target, and an entry is one of its edges.
struct SourceGraph {
  Index nodes = 0;
  Index entries = 0;
  const Index* row_offsets = nullptr;
  const Index* neighbours = nullptr;  ///< Optional, if only the entries' numbers are wanted.
  const float* weights = nullptr;     ///< [entries], optional.
  bool loops =
      false;  ///< Every row holds itself, among rising neighbours, and a sample keeps that.
};

/// A batch's edges, grouped by target. Its nodes are numbered by their rows in the batch.
struct EdgeList {
  Index* offsets = nullptr;  ///< [targets + 1]
  Index* entries = nullptr;  ///< [edges]: each edge's number in the SourceGraph.
  Index* sources = nullptr;  ///< [edges], if that has neighbours.
  Index* targets = nullptr;  ///< [edges]
  /// [edges], if that has weights. They are scaled up by the share of the row that is left out.
  float* weights = nullptr;

  CUGAT_PORTABLE void write(Index edge, const SourceGraph& graph, Index entry, Index target,
                            Index shift, float scale) const {
    entries[edge] = entry;
    targets[edge] = target;
    if (graph.neighbours != nullptr) sources[edge] = graph.neighbours[entry] + shift;
    if (graph.weights != nullptr) weights[edge] = graph.weights[entry] * scale;
  }
};

/// The first of a hop's three steps: draws each row's entries, and counts those that are not
/// hidden. A Scan of the counts and ListEdges follow.
struct PickEdges {
  SourceGraph graph;
  Extent rows;
  const Index* nodes = nullptr;  ///< The graph's node in each row of the batch.
  Index fanout = kAllNeighbours;
  const std::uint64_t* seed = nullptr;
  std::uint32_t hop = 0;
  HiddenLinks hidden;
  Index* picks = nullptr;   ///< [rows, most()], with a fan-out.
  Index* counts = nullptr;  ///< [rows]

  /// A row's entries, before any is hidden.
  struct Chosen {
    Index node, begin, degree, count;
    Index* picks;  ///< Null if it keeps all.

    CUGAT_PORTABLE Index entry(Index at) const {
      return begin + (picks != nullptr ? picks[at] : at);
    }
  };

  CUGAT_PORTABLE Index most() const { return fanout + (graph.loops ? 1 : 0); }
  CUGAT_PORTABLE Chosen chosen(Index slot) const {
    const Index node = nodes[rows.first() + slot];
    const Index begin = graph.row_offsets[node], degree = graph.row_offsets[node + 1] - begin;
    if (fanout == kAllNeighbours || degree <= most()) return {node, begin, degree, degree, nullptr};
    return {node, begin, degree, most(), picks + std::int64_t{slot} * most()};
  }

  CUGAT_PORTABLE Extent extent() const { return rows; }
  CUGAT_PORTABLE void pad(Index slot) const { counts[slot] = 0; }
  CUGAT_PORTABLE void visit(Index slot) const {
    const Chosen row = chosen(slot);
    if (row.picks != nullptr) draw(row);
    Index count = row.count;
    for (Index at = 0; hidden.active() && at < row.count; ++at) {
      count -= hidden.hides(row.entry(at)) ? 1 : 0;
    }
    counts[slot] = count;
  }

 private:
  CUGAT_PORTABLE void draw(const Chosen& row) const {
    const Index others = row.degree - (graph.loops ? 1 : 0);
    draw_distinct(split_mix(split_mix(*seed, hop), row.node), others, fanout, row.picks);
    if (!graph.loops) return;
    const Index own = first_at_least(graph.neighbours + row.begin, 0, row.degree, row.node);
    for (Index at = 0; at < fanout; ++at) row.picks[at] += row.picks[at] >= own ? 1 : 0;
    row.picks[fanout] = own;
  }
};

/// Appends the picked edges to the list. Their sources are still the graph's nodes, unless
/// `keeps_distances`: in a batch of whole graphs a source is as far from its target as it was.
struct ListEdges {
  static constexpr int kThreads = 8;

  PickEdges picked;  ///< With its counts scanned.
  bool keeps_distances = false;
  EdgeList list;
  const Index* edges_before = nullptr;  ///< Null for 0.
  Index* edges_after = nullptr;

  CUGAT_PORTABLE Extent extent() const { return picked.rows; }
  CUGAT_PORTABLE void once() const {
    list.offsets[picked.rows.first()] = start(0);
    *edges_after = start(picked.rows.live());
  }

  CUGAT_PORTABLE void visit(Index slot, Turn turn) const {
    const PickEdges::Chosen row = picked.chosen(slot);
    const Index target = picked.rows.first() + slot;
    const Index begin = start(slot), count = start(slot + 1) - begin;
    const float scale = static_cast<float>(row.degree) / static_cast<float>(larger(count, 1));
    const auto write = [&](Index place, Index at) __attribute__((always_inline)) {
      list.write(begin + place, picked.graph, row.entry(at), target,
                 keeps_distances ? target - row.node : 0, scale);
    };
    if (turn.first == 0) list.offsets[target + 1] = begin + count;
    if (count == row.count) {
      for (Index at = turn.first; at < count; at += turn.stride) write(at, at);
    } else if (turn.first == 0) {
      for (Index at = 0, place = 0; at < row.count; ++at) {
        if (!picked.hidden.hides(row.entry(at))) write(place++, at);
      }
    }
  }

 private:
  CUGAT_PORTABLE Index start(Index slot) const {
    return (edges_before != nullptr ? *edges_before : 0) + sum_of_first(picked.counts, slot);
  }
};

/// To hide links in a whole graph, hubs and all, a thread takes an entry: this marks those that
/// stay, a Scan numbers them, and ListVisible moves them up.
struct MarkVisible {
  Index entries = 0;
  HiddenLinks hidden;
  Index* marks = nullptr;  ///< [entries]

  CUGAT_PORTABLE Extent extent() const { return {entries}; }
  CUGAT_PORTABLE void visit(Index entry) const { marks[entry] = hidden.hides(entry) ? 0 : 1; }
};

struct ListVisible {
  SourceGraph graph;
  const Index* entry_rows = nullptr;  ///< [graph.entries]
  const Index* sums = nullptr;        ///< The scanned marks.
  EdgeList list;
  Index* edges = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {larger(graph.entries, graph.nodes)}; }
  CUGAT_PORTABLE void once() const { *edges = list.offsets[graph.nodes] = start(graph.nodes); }

  CUGAT_PORTABLE void visit(Index at) const {
    if (at < graph.nodes) list.offsets[at] = start(at);
    if (at >= graph.entries || sums[at] == sum_of_first(sums, at)) return;
    const Index row = entry_rows[at];
    const auto degree = static_cast<float>(graph.row_offsets[row + 1] - graph.row_offsets[row]);
    list.write(sums[at] - 1, graph, at, row, 0,
               degree / static_cast<float>(start(row + 1) - start(row)));
  }

 private:
  CUGAT_PORTABLE Index start(Index row) const { return sum_of_first(sums, graph.row_offsets[row]); }
};

/// From a graph's nodes to a batch's rows, by open addressing. Its size follows from the batch.
struct NodeTable {
  static constexpr std::uint32_t kEmpty = ~0U;

  struct alignas(8) Slot {
    std::uint32_t node;
    std::uint32_t row;
  };

  Slot* slots = nullptr;
  int bits = 0;         ///< log2 of the slots.
  bool direct = false;  ///< There is a slot for each node of the graph.

  CUGAT_PORTABLE std::int64_t size() const { return std::int64_t{1} << bits; }
  CUGAT_PORTABLE std::uint32_t home(std::uint32_t node) const {
    return direct ? node : node * 0x9E3779B9U >> (32 - bits);
  }
  CUGAT_PORTABLE std::uint32_t after(std::uint32_t slot) const {
    return static_cast<std::uint32_t>((slot + 1) & (size() - 1));
  }
};

/// Replaces nodes by their rows. Those that have none are given the next rows, in the order in
/// which they first occur, so that no race decides it.
struct NumberNodes {
  static constexpr bool kUsesWorkspace = true;

  Extent extent;
  Index* ids = nullptr;
  NodeTable table;
  Index* nodes = nullptr;              ///< The node in each row.
  const Index* rows_before = nullptr;  ///< Null to start a batch, which empties the table.
  Index* rows_after = nullptr;
};

}  // namespace cugat
