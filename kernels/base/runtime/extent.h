// Sizes that only the device knows, and the operations that visit each index of one.
#pragma once

#include <concepts>

#include "cugat/graph.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {

/// Indices [*begin, *end), of which there are at most `capacity`. A GPU launches for the capacity,
/// and its surplus threads leave. The CPU reads the bounds, and does no more than is live.
struct Extent {
  Index capacity = 0;
  const Index* end = nullptr;    ///< Null if the whole capacity is live.
  const Index* begin = nullptr;  ///< Null for 0.

  CUGAT_PORTABLE Index first() const { return begin != nullptr ? *begin : 0; }
  CUGAT_PORTABLE Index live() const { return end != nullptr ? *end - first() : capacity; }
};

/// A thread's share of a loop that `stride` threads run together.
struct Turn {
  Index first = 0;
  Index stride = 1;
};

/// An operation that is written once for every back end: `visit` is called for each index below
/// `extent().live()`, in any order. It may have more members:
///   kThreads   so many GPU threads visit an index, each with its own Turn as a second argument
///   pad(i)     is called on a GPU for the indices that are not live
///   once()     is called by one thread, at any time during the visits
template <class Op>
concept Elementwise = requires(const Op& op) {
  { op.extent() } -> std::same_as<Extent>;
  &Op::visit;
};

/// Replaces each live value by the sum up to and including it. On a GPU the rest must be set too.
struct Scan {
  static constexpr bool kUsesWorkspace = true;

  Extent extent;
  Index* values = nullptr;  ///< From index 0, wherever the extent begins.
};

/// The sum of the first `count` values, after a Scan.
CUGAT_PORTABLE Index sum_of_first(const Index* sums, Index count) {
  return count > 0 ? sums[count - 1] : 0;
}

/// The first position in [begin, end) of the rising `array` whose element is `value` or more.
CUGAT_PORTABLE Index first_at_least(const Index* array, Index begin, Index end, Index value) {
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (array[middle] < value) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

}  // namespace cugat
