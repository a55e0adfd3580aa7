// Graphs whose edges all run from one kind of node to another, such as from users to items.
#pragma once

#include <string>

#include "cugat/dataset.h"
#include "host/data/encoding.h"
#include "host/data/read_options.h"

namespace cugat {

/// The side that a column called "userId" or "product" holds, or none.
Side side_named(const std::string& column);

/// Whether two columns' names, such as "cited" and "citing", say that the first is the target.
bool names_target_first(const std::string& first, const std::string& second);

/// Whether two columns' names differ only in which end they speak of, as "from_user" and "to_user",
/// "protein1" and "protein2", or "u" and "v" do.
bool name_one_kind(const std::string& first, const std::string& second);

/// Whether the name is that of a thing and then of its id, as "order_id" is.
bool names_an_id(const std::string& column);

/// For tables whose header names two things. Throws Error if their ids overlap and nothing says
/// that these are the same nodes, or if the rows look like records and not like edges.
/// `can_keep_apart` is whether the data may yet become two-sided.
void refuse_doubtful_kinds(bool has_node_table, bool can_keep_apart, const Dataset& dataset,
                           const Encoding& encoding);

/// Fills Dataset::sides if the graph is two-sided. If `ids_are_free`, no table describes the nodes,
/// so an id that both sides have can become two nodes.
void find_sides(bool ids_are_free, const ReadOptions& options, const Encoding& earlier,
                Dataset& dataset, Encoding& encoding);

}  // namespace cugat
