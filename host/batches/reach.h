// Which nodes can affect a loss. With the scored nodes first, then their neighbours, and so on,
// each layer computes a prefix of the rows, and no kernel needs a list of them.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// Some of a data set's nodes, numbered from 0, and the edges among them.
struct Subgraph {
  std::vector<Index> nodes;  ///< The data set's number for each.
  Coo edges;
};

/// All of a data set, with its nodes in `order`, unless that is empty.
Subgraph whole_graph(const Dataset& dataset, const std::vector<Index>& order = {});

/// [graphs + 1]: where each run of equal ids begins, then the end.
std::vector<Index> graph_offsets(std::span<const Index> graph_ids);

/// Joins whole graphs into `groups` subgraphs. `group_of` is by graph id; -1 leaves a graph out.
std::vector<Subgraph> group_graphs(const Dataset& dataset, std::span<const Index> group_of,
                                   Index groups);

/// The graphs that have training nodes, in order, `graphs` to a subgraph.
std::vector<Subgraph> training_subgraphs(const Dataset& dataset, int graphs);

/// Renumbers the subgraph's nodes by how many layers away they are from the nodes of `split`, and,
/// if `trim`, removes what cannot affect those. Returns the number of rows that each layer reads,
/// then the number of scored nodes.
std::vector<Index> order_by_reach(Subgraph& subgraph, const Dataset& dataset, Split split,
                                  const Model& model, bool trim);

}  // namespace cugat
