#include "kernels/cuda/graph/sort.h"

#include "kernels/cuda/runtime/runtime.h"

#ifdef CUGAT_EMULATED
#include "tests/emulator/cub.h"
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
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

/// Unsigned, as CUB flips the top bit of a signed key.
void sort_by_key(void* scratch, std::size_t& bytes, const Index* keys, Index* sorted_keys,
                 const Index* values, Index* sorted_values, Index count, int bits,
                 cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, reinterpret_cast<const unsigned*>(keys),
                                        reinterpret_cast<unsigned*>(sorted_keys), values,
                                        sorted_values, count, 0, bits, stream),
        "cub::DeviceRadixSort::SortPairs");
}

void inclusive_sum(void* scratch, std::size_t& bytes, Index* values, Index count,
                   cudaStream_t stream) {
  check(cub::DeviceScan::InclusiveSum(scratch, bytes, values, values, count, stream),
        "cub::DeviceScan::InclusiveSum");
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

std::size_t sort_pairs_bytes(Index count, int bits) {
  std::size_t bytes = 0;
  sort_by_key(nullptr, bytes, nullptr, nullptr, nullptr, nullptr, count, bits, nullptr);
  return bytes;
}

void sort_pairs(cudaStream_t stream, const Index* keys, Index* sorted_keys, const Index* values,
                Index* sorted_values, Index count, int bits, std::byte* scratch) {
  if (count == 0) return;
  std::size_t bytes = sort_pairs_bytes(count, bits);
  sort_by_key(scratch, bytes, keys, sorted_keys, values, sorted_values, count, bits, stream);
}

std::size_t scan_bytes(Index count) {
  std::size_t bytes = 0;
  inclusive_sum(nullptr, bytes, nullptr, count, nullptr);
  return bytes;
}

void scan(cudaStream_t stream, Index* values, Index count, std::byte* scratch) {
  if (count == 0) return;
  std::size_t bytes = scan_bytes(count);
  inclusive_sum(scratch, bytes, values, count, stream);
}

}  // namespace cugat::cuda
