// All that one prediction depends on, as a data set of its own.
#pragma once

#include <string>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// A field stops growing at about so many rows, where four edges count as one.
inline constexpr std::int64_t kMaxFieldRows = 1 << 18, kEdgesInFieldRow = 4;

struct ReceptiveField {
  /// A node or a row whose cells can reach the prediction.
  struct Member {
    Index table = 0, row = 0;  ///< In `data`.
    int hops = 0;
    std::string name, value;  ///< As in Effect.
    Index item = -1;          ///< Among those of `data`, if it is one.
  };

  Dataset data;              ///< Its first item is the one that is predicted.
  std::vector<Index> items;  ///< Which of the whole data's those are.
  /// The nearest first. Those are the nodes of a labelled graph, and never the item itself.
  std::vector<Member> members;
  bool is_cut_short = false;  ///< If so, it gives another prediction than the whole data.
};

/// Of a node or of a graph.
ReceptiveField field_in_graph(const Model& model, const Dataset& dataset, Index item);

/// Of a labelled row. It has no row that the item does not see.
ReceptiveField field_in_tables(const Model& model, const Dataset& dataset, Index item);

}  // namespace cugat
