// Lays out a batch of fixed capacity, and lists the operations that fill it on the device. They
// neither allocate nor read back, so a recorded step makes a new batch at each replay.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "kernels/base/runtime/engine.h"

namespace cugat {

/// Drawing k neighbours compares k^2 / 2 pairs. A fan-out that no row exceeds draws nothing.
inline constexpr Index kMaxFanout = 1024;

/// What the host knows of the lengths of a graph's rows, which bounds a batch.
class RowLengths {
 public:
  RowLengths() = default;
  explicit RowLengths(std::span<const Index> row_offsets);

  Index longest() const { return runs_.empty() ? 0 : runs_.front().length; }
  /// The most entries that this many rows can have, if none counts for more than `limit`.
  Index most_entries(Index rows, Index limit = std::numeric_limits<Index>::max()) const;

 private:
  struct Run {
    Index length, rows;
  };
  std::vector<Run> runs_;  ///< Longest first.
};

/// The seeds' rows come first, then those that each hop adds. So do their edges.
struct Sample {
  Index* nodes = nullptr;  ///< The graph's node in each row.
  EdgeList list;
  std::vector<Extent> rows;    ///< [hops + 1]: before each hop, and after the last.
  std::vector<Extent> edges;   ///< [hops]: after each hop.
  std::vector<Index> longest;  ///< [hops]: bounds a row of those edges.
};

class BatchBuilder {
 public:
  /// Over null `memory` it only finds the size.
  BatchBuilder(const Engine& engine, std::byte* memory) : engine_(engine), arena_(memory) {}

  template <class T = Index>
  T* take(std::int64_t rows, std::int64_t columns = 1) {
    return arena_.take<T>(rows, columns);
  }
  std::byte* take_bytes(std::size_t bytes) { return arena_.take_bytes(bytes); }
  void add(const Operation& op) {
    operations_.push_back(op);
    transposes_.push_back(false);
  }

  const std::vector<Operation>& operations() const { return operations_; }
  /// Whether an operation belongs to a graph's transpose. Each transpose comes as early as it can,
  /// and the operations after it may run beside it.
  bool transposes(std::size_t index) const { return transposes_[index]; }
  std::size_t bytes() const { return arena_.bytes(); }
  /// The most that any of the operations needs.
  std::size_t workspace_bytes() const;

  /// All the entries of some rows, of which there are at most `capacity`. See ListEdges.
  std::pair<EdgeList, Extent> list_rows(const SourceGraph& graph, const Index* nodes, Extent rows,
                                        Index capacity, bool keeps_distances);
  /// The whole graph, less the hidden links.
  std::pair<EdgeList, Extent> list_visible(const SourceGraph& graph, const Index* entry_rows,
                                           const HiddenLinks& hidden);
  /// Samples outwards from the nodes in `seeds`, which may repeat, and replaces those by their
  /// rows. `graph.entries` bounds the edges, so a caller that knows better may lower it. Throws
  /// Error for a fan-out past kMaxFanout.
  Sample sample(const SourceGraph& graph, const RowLengths& lengths, Index* seeds, Extent count,
                std::span<const Index> fanout, const std::uint64_t* seed,
                const HiddenLinks& hidden = {});

  /// No row may be longer than `longest`.
  Rows plan_rows(const Index* offsets, const Index* neighbours, Extent rows, Index entries,
                 Index longest);
  Rows group(const Index* keys, const Index* values, Extent entries, Extent rows, Index longest);
  /// The transpose is made only if `longest_outgoing` is given.
  LiveGraph plan(const EdgeList& list, Extent targets, Extent sources, Extent edges, Index longest,
                 std::optional<Index> longest_outgoing);

  /// [rows, pitch], from the stores' columns side by side.
  float* gather(std::span<const RowStore> stores, const Index* ids, Extent rows, Index pitch);

 private:
  EdgeList take_list(const SourceGraph& graph, Index targets, Index edges);
  /// Returns the number of edges after these.
  Index* append(PickEdges pick, const EdgeList& list, const Index* edges_before,
                bool keeps_distances);
  /// Marks the operations from `first` on as a transpose, and moves them to where `sources` are
  /// numbered.
  void mark_transpose(std::size_t first, Extent sources);

  const Engine& engine_;
  Arena arena_;
  std::vector<Operation> operations_;
  std::vector<bool> transposes_;
};

/// Runs the operations that `plan` gives a builder, and waits. Returns the memory of their arrays.
Buffer<std::byte> run_once(Engine& engine, const std::function<void(BatchBuilder&)>& plan);

}  // namespace cugat
