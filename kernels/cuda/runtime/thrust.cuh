// Thrust on a back end's stream and in its memory. Thrust allocates and waits, so it is for set-up
// only and never runs inside an epoch.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <cstdint>
#include <vector>

#include "kernels/cuda/runtime/engine.h"

#ifdef CUGAT_EMULATED
#include "tests/emulator/host_access.h"
#include "tests/emulator/thrust_policy.h"
#endif

namespace cugat::cuda {

/// An execution policy for one call: `thrust::sort(*On(engine), ...)`.
class On {
 public:
#ifdef CUGAT_EMULATED
  explicit On(CudaEngine& engine) : access_(engine.stream()) {}
  auto operator*() { return emulator::ThrustPolicy{}; }

 private:
  emulator::HostAccess access_;
#else
  explicit On(CudaEngine& engine) : scratch_{engine} {}
  auto operator*() { return thrust::cuda::par(scratch_).on(scratch_.engine.stream()); }

 private:
  /// Holds every block until the call has returned, and with that its work has ended.
  struct Scratch {
    using value_type = char;
    CudaEngine& engine;
    std::vector<Buffer<char>> blocks;

    char* allocate(std::size_t bytes) {
      return blocks.emplace_back(engine.allocate<char>(bytes)).data();
    }
    void deallocate(char* /*block*/, std::size_t /*bytes*/) {}
  };
  Scratch scratch_;
#endif
};

template <class Function>
void for_each_index(CudaEngine& engine, Index count, Function function) {
  if (count > 0) {
    thrust::for_each_n(*On(engine), thrust::counting_iterator<Index>(0), count, function);
  }
}

}  // namespace cugat::cuda
