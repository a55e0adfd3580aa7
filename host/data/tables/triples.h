// Edges that are triples: a head, a relation and a tail.
#pragma once

#include <optional>

#include "host/data/tables/tables.h"

namespace cugat {

/// What the middle column is called in a file with no header.
inline constexpr const char* kRelationColumn = "relation";

/// Finds the ends if the header, the model or the values say beyond doubt that the rows are
/// triples, and then sets Encoding::relation_column. `ids` is null if there is no node table.
std::optional<Ends> find_triples(Table& table, const NodeIds* ids, Reading& reading);

}  // namespace cugat
