// Thrust's host algorithms in place of its device ones, less those that a GPU build may not use.
#pragma once

#include <thrust/execution_policy.h>

#include "kernels/base/runtime/fail.h"

namespace cugat::emulator {

struct ThrustPolicy : thrust::host_execution_policy<ThrustPolicy> {};

/// Thrust calls this by argument-dependent lookup, also from find, mismatch, equal and is_sorted.
template <class Iterator, class Predicate>
Iterator find_if(ThrustPolicy& /*policy*/, Iterator /*first*/, Iterator /*last*/,
                 Predicate /*predicate*/) {
  fail("on a GPU, thrust::find_if reads uninitialised padding, which compute-sanitizer reports; ",
       "use a reduction or a count");
}

}  // namespace cugat::emulator
