// Sampling by time. A row's sources are stored oldest first, so the latest k before a time are a
// binary search and a slice, with no draw. Each seed gets a tree in slots of its own, of which some
// stay empty. Nothing here reads more of a later row than its time.
#pragma once

#include <cmath>

#include "kernels/base/tables/slots.h"

namespace cugat {

struct StoredDirection {
  std::int64_t offsets = 0;  ///< Added to a node of its target table, its place in the offsets.
  bool dated = false;        ///< Its sources have times.
  bool hidden = false;       ///< It counts as having no edges.
};

/// A database in device memory. A *node* numbers the rows of all tables in turn.
struct DatabaseRows {
  Index nodes = 0;  ///< This number is also that of an empty slot, which has no inputs.
  const double* times = nullptr;  ///< [nodes], if any table has times.
  const StoredDirection* directions = nullptr;
  const Index* offsets = nullptr;
  const Index* sources = nullptr;
  // The scaled features of the narrow tables, as CSR. Each table numbers its own columns.
  const Index* input_offsets = nullptr;  ///< [nodes + 2]
  const Index* input_columns = nullptr;
  const float* input_values = nullptr;

  struct Entries {
    Index begin, end;
  };

  /// Those of a node's `sources` that are strictly before `time`.
  CUGAT_PORTABLE Entries visible(Index direction, Index node, double time) const {
    const StoredDirection stored = directions[direction];
    if (node == nodes || stored.hidden) return {0, 0};
    const Index begin = offsets[stored.offsets + node];
    Index end = offsets[stored.offsets + node + 1];
    for (Index low = stored.dated ? begin : end; low < end;) {
      const Index middle = low + (end - low) / 2;
      if (times[sources[middle]] < time) {
        low = middle + 1;
      } else {
        end = middle;
      }
    }
    return {begin, end};
  }
};

/// The trees of a batch. Its rows are the roots, and then one for each source slot.
struct Forest {
  BatchSlots slots;
  Index* nodes = nullptr;        ///< [rows]
  double* seed_times = nullptr;  ///< [seeds]; null if there are no times.
  Index seeds = 0;

  /// Of the seed whose tree has this row of the set.
  CUGAT_PORTABLE double time_of(const BatchSet& set, Index row) const {
    return seed_times != nullptr ? seed_times[(row - set.first_row) / set.per_seed] : 0.0;
  }
};

struct PlantRoots {
  Forest forest;
  const Index* items = nullptr;  ///< [seeds]
  const Index* item_nodes = nullptr;
  const double* item_times = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {forest.seeds}; }
  CUGAT_PORTABLE void visit(Index seed) const {
    forest.nodes[seed] = item_nodes[items[seed]];
    if (forest.seed_times != nullptr) forest.seed_times[seed] = item_times[items[seed]];
  }
};

/// One hop of all trees, in all directions: fills the source slots of some target slots.
struct PickLatest {
  static constexpr int kThreads = 8;

  DatabaseRows database;
  Forest forest;
  Index first_target = 0, targets = 0;
  Index* marks = nullptr;  ///< [source slots]: 1 if it is filled.

  CUGAT_PORTABLE Extent extent() const { return {targets}; }
  CUGAT_PORTABLE void visit(Index index, Turn turn) const {
    const BatchSlots& slots = forest.slots;
    const Index target = first_target + index;
    const Bundle bundle =
        record_holding(slots.bundles, slots.bundle_count, &Bundle::first_target, target);
    const BatchSet& set = slots.sets[bundle.target_set];
    const Index place = target - bundle.first_target, row = set.first_row + place;
    const auto [begin, end] =
        database.visible(bundle.direction, forest.nodes[row], forest.time_of(set, row));
    const Index count = smaller(end - begin, bundle.fanout);
    const Index first = bundle.first_source + place * bundle.fanout;
    for (Index at = turn.first; at < bundle.fanout; at += turn.stride) {
      forest.nodes[forest.seeds + first + at] =
          at < count ? database.sources[end - count + at] : database.nodes;
      marks[first + at] = at < count ? 1 : 0;
    }
  }
};

/// A filled slot is one edge. Edges are in the order of their sources and of their targets alike,
/// so the graph's transpose needs no sort.
struct ListTreeEdges {
  BatchSlots slots;
  Index sources = 0, targets = 0;
  const Index* sums = nullptr;      ///< The scanned marks.
  Index* target_offsets = nullptr;  ///< [targets + 1]
  Index* source_offsets = nullptr;  ///< [sources + 1]
  Index* edge_sources = nullptr;    ///< [sources], of which the edges are the first.
  Index* edge_targets = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {sources}; }
  CUGAT_PORTABLE void once() const {
    target_offsets[targets] = source_offsets[sources] = sum_of_first(sums, sources);
  }
  CUGAT_PORTABLE void visit(Index source) const {
    const Bundle bundle =
        record_holding(slots.bundles, slots.bundle_count, &Bundle::first_source, source);
    const Index place = source - bundle.first_source, edge = sum_of_first(sums, source);
    const Index target = bundle.first_target + place / bundle.fanout;
    source_offsets[source] = edge;
    if (place % bundle.fanout == 0) target_offsets[target] = edge;
    if (sums[source] == edge) return;
    edge_sources[edge] = source;
    edge_targets[edge] = target;
  }
};

/// Writes each row's dense inputs: its features, and the context of docs/tables.md.
struct DescribeRows {
  static constexpr int kThreads = 8;

  DatabaseRows database;
  Forest forest;
  Index rows = 0;
  double age_unit = 1;
  float* features = nullptr;
  float* context = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {rows}; }
  CUGAT_PORTABLE void visit(Index row, Turn turn) const {
    const BatchSet set = forest.slots.set_of(row);
    const std::int64_t place = row - set.first_row;
    const Index node = forest.nodes[row];
    const double time = forest.time_of(set, row);

    // A thread writes only its own columns, so the zeros cannot overtake the values.
    float* own = features + set.features + place * set.feature_columns;
    for (Index at = turn.first; at < set.feature_columns; at += turn.stride) own[at] = 0.0F;
    const Index end = database.input_offsets[node + 1];
    for (Index entry = database.input_offsets[node]; entry < end; ++entry) {
      const Index column = database.input_columns[entry];
      if (column % turn.stride == turn.first) own[column] = database.input_values[entry];
    }

    own = context + set.context + place * set.context_columns;
    for (Index at = turn.first; at < set.context_columns; at += turn.stride)
      own[at] = node == database.nodes ? 0.0F : context_of(set, node, time, at);
  }

 private:
  CUGAT_PORTABLE float context_of(const BatchSet& set, Index node, double time,
                                  Index column) const {
    const Index counts = set.end_direction - set.first_direction;
    if (column < counts) {
      const auto [begin, end] = database.visible(set.first_direction + column, node, time);
      return 0.5F * logf(1.0F + static_cast<float>(end - begin));
    }
    if (set.dated && column == counts) {
      const double age = larger(time - database.times[node], 0.0) / age_unit;
      return 0.5F * logf(1.0F + static_cast<float>(age)) - 2.0F;
    }
    return column == counts + (set.dated ? 1 : 0) ? 1.0F : 0.0F;
  }
};

}  // namespace cugat
