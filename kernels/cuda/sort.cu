#include "kernels/cuda/sort.h"

#include "kernels/cuda/runtime.h"

#ifdef CUGAT_EMULATED
#include "tests/emulator/cub.h"
#else
#include <cub/device/device_radix_sort.cuh>
#endif

namespace cugat::cuda {
namespace {

/// With no scratch, CUB only says in `bytes` how much it needs.
void sort_keys(void* scratch, std::size_t& bytes, const float* keys, float* sorted, Index count,
               cudaStream_t stream) {
  constexpr int kKeyBits = 32;
  check(cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, count, 0, kKeyBits, stream),
        "cub::DeviceRadixSort::SortKeys");
}

}  // namespace

std::size_t sort_bytes(Index count) {
  std::size_t bytes = 0;
  sort_keys(nullptr, bytes, nullptr, nullptr, count, nullptr);
  return bytes;
}

void sort(cudaStream_t stream, const float* keys, float* sorted, Index count, std::byte* scratch) {
  std::size_t bytes = sort_bytes(count);
  sort_keys(scratch, bytes, keys, sorted, count, stream);
}

}  // namespace cugat::cuda
