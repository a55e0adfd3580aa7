// The first line of an edge list with no header may be no edge: the counts of the nodes and the
// edges, or the 0,1 with which pandas heads unnamed columns.
#pragma once

#include <cstdint>
#include <string>

#include "host/data/node_ids.h"
#include "host/data/sets.h"
#include "host/io/row_batch.h"

namespace cugat {

class FirstLine {
 public:
  /// `ids` is null if there is no node table.
  FirstLine(const Row& row, const NodeIds* ids);

  /// If so, the line cannot be an edge. Otherwise the caller makes it the first.
  bool is_set_aside() const { return set_aside_; }

  /// Decides on a header over text ids with no node table, once all rows are read. The line may be
  /// one if it has no number, its nodes have no other edge, and they are unlike the other ids. It
  /// is one if no other of many edges stands so alone: it is then left out, and its two names are
  /// returned. Throws Error if it could be either.
  Names take_as_header(NodeSet& nodes, Coo& edges) const;

  /// Once `later_rows` more are read: leaves the line out if it is plainly no edge, and notes that
  /// or any doubt.
  void settle(std::int64_t later_rows, NodeSet& nodes, Coo& edges) const;

 private:
  bool counts_edges(std::int64_t later_rows) const;
  std::string name() const;

  std::int64_t line_;
  bool has_table_;
  std::int64_t first_, second_;  ///< -1 unless a whole number.
  bool like_header_, has_number_;
  std::size_t cells_;
  bool is_edge_ = true, set_aside_ = false;
};

}  // namespace cugat
