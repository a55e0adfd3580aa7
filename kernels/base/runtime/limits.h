// Refusing work that is too large, before it starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cugat/error.h"
#include "cugat/graph.h"

namespace cugat {

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The memory this process can still take: the least that the system, its control group and its
/// address-space limit allow.
std::size_t free_host_bytes();

/// Such as "1.5 GB (1500000000 bytes)".
std::string describe_bytes(double bytes);

/// Throws OutOfMemory, with both figures, if `what` needs more than is free. `needed` is a double
/// so that a product of untrusted sizes cannot wrap.
void require_memory(std::string_view what, double needed, std::size_t free);

/// `count` as an Index. Throws Error if there are too many `things`.
Index checked_index(std::int64_t count, std::string_view things);

}  // namespace cugat
