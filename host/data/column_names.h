// What the names of columns say about their contents.
#pragma once

#include <string>
#include <string_view>

#include "cugat/dataset.h"
#include "host/data/encoding.h"
#include "host/io/table.h"

namespace cugat {

/// In an option, these mark a name as that of a column of the edges or of the graphs.
inline constexpr std::string_view kEdgePrefix = "edges.", kGraphPrefix = "graphs.";

/// What the column of the nodes' ids is usually called, the likeliest first.
inline const Names kUsualIdColumns{"id", "node_id", "node id", "node"};

/// Whether LoadOptions::time_column says that the edges have no times.
bool disowns_times(const std::string& time_column);

/// The words of a name, with `between` between them.
std::string joined_words(std::span<const std::string> words, std::string_view between = "");

/// Whether the column is an index that pandas or R wrote with no name.
bool is_unnamed(const std::string& name);

/// The names that a column of graphs may have, the likeliest first. `chosen` is an option's, or
/// empty, and `role` that of such a column in `earlier`.
Names graph_column_names(const std::string& chosen, const TableEncoding& earlier, Role role);

/// The end of an edge that a name such as "target_node" or ":START_ID(Person)" speaks of. Unless
/// `loose`, it may say nothing else, for "start_time" and "end" are no nodes.
Side end_named(const std::string& name, bool loose);

/// The kind of node in a column: "user" for "userId" or "USERID". Empty unless the rest of the name
/// only says that it is an id.
std::string kind_named(const std::string& column);

/// The side that a column called "userId" or "product" holds, or none.
Side side_named(const std::string& column);

/// What goes before the ids of the two sides, such as "user:" and "movie:".
Names prefixes_of_sides(const Names& end_names);

/// Whether two columns' names, such as "cited" and "citing", say that the first is the target.
bool names_target_first(const std::string& first, const std::string& second);

/// Whether two columns' names differ only in which end they speak of, as "from_user" and "to_user",
/// "protein1" and "protein2", or "u" and "v" do.
bool name_one_kind(const std::string& first, const std::string& second);

/// Whether the name is that of a thing and then of its id, as "order_id" is.
bool names_an_id(const std::string& column);

}  // namespace cugat
