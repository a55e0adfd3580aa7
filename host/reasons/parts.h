// Samples and parts of a data set. What is drawn follows from the ids, not from the rows' order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cugat/database.h"
#include "host/reasons/input_columns.h"

namespace cugat {

/// A random number for each row of the owner of the column. A graph's nodes share theirs.
std::vector<std::uint64_t> draws_of_owner(const Dataset& dataset, const InputColumn& column,
                                          std::uint64_t seed);

/// At most `most` of the items of one part of the split, in a random order.
std::vector<Index> sample_items(const Dataset& dataset, Split part, std::size_t most);

/// The edges with both ends among `nodes`.
std::vector<Index> edges_among(const Coo& edges, std::span<const Index> nodes);

/// Those nodes, in that order, and those edges between them. Labelled graphs keep their order.
Dataset part_of_graph(const Dataset& dataset, std::span<const Index> nodes,
                      std::span<const Index> edges);

/// Those items of related tables, with their labels, over `tables`, which has a row for each.
Dataset items_over(const Dataset& dataset, std::span<const Index> items, Database tables);

/// How many of a table's first rows an item sees.
Index rows_seen_by(const Database& database, Index item, Index table);

/// Those of a row's rising sources that are below `end`.
std::span<const Index> sources_before(const Csr& graph, Index row, Index end);

}  // namespace cugat
