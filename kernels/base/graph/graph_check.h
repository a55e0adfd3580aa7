// Checks of graphs in host memory. Each throws an Error that names the value at fault.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "cugat/graph.h"

namespace cugat {

/// `role` is "source" or "target".
[[noreturn]] void fail_index(std::string_view role, std::int64_t edge, Index index, Index nodes);
void check_indices(std::span<const Index> indices, Index nodes, std::string_view role);
/// The offsets must rise from 0 to `entries`.
void check_offsets(std::span<const Index> row_offsets, std::int64_t entries);

void check(const Coo& graph);
void check(const Csr& graph);

}  // namespace cugat
