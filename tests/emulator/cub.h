// CUB: the radix sorts and the inclusive sum, with the rules of their scratch. Each puts on its
// stream the kernels and memsets that CUB 3.0.1 does from sm_70 on.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/emulator/machine.h"

namespace cub {

using Launches = std::vector<cudaGraphNodeType>;

/// Keys of 32 bits that one block sorts are one kernel. More take the onesweep: it clears its
/// counters and bins, makes and scans a histogram, and then clears and sweeps for each digit.
inline Launches launches_of_sort(int count, int bits) {
  constexpr int kSingleTile = 256 * 19, kDigitBits = 8;
  constexpr auto kKernel = cudaGraphNodeTypeKernel, kMemset = cudaGraphNodeTypeMemset;
  if (count <= kSingleTile) return Launches(count > 0 ? 1 : 0, kKernel);
  Launches launches{kMemset, kMemset, kKernel, kKernel};
  for (int bit = 0; bit < bits; bit += kDigitBits) {
    launches.push_back(kMemset);
    launches.push_back(kKernel);
  }
  return launches;
}

/// With no scratch it says how much it needs. Else `check` runs now, and `work` in the last of the
/// launches. The scratch is in use from the first to the last.
template <class Check, class Work>
cudaError_t with_scratch(void* scratch, std::size_t& bytes, std::size_t data_bytes,
                         cudaStream_t stream, const Launches& launches, Check check, Work work) {
  using namespace cugat::emulator;
  const std::size_t needed = data_bytes + 1;  // CUB never asks for 0 bytes.
  if (scratch == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  return runtime_call([&](Machine& self) {
    require(bytes >= needed, "CUB's scratch is smaller than it asked for");
    self.require_device("CUB's scratch", scratch, needed);
    check(self);
    auto* const first = static_cast<std::byte*>(scratch);
    constexpr std::byte kInUse{0xFE}, kSpent{0xFF};
    for (std::size_t index = 0; index < launches.size(); ++index) {
      self.submit(stream, launches[index], [=, last = launches.size() - 1] {
        if (index == 0) std::fill_n(first, needed, kInUse);
        if (index < last) return;
        require(std::all_of(first, first + needed, [&](std::byte each) { return each == kInUse; }),
                "CUB's scratch was written between its launches");
        std::fill_n(first, needed, kSpent);
        work();
      });
    }
  });
}

template <class T>
void require_apart(cugat::emulator::Machine& self, const T* input, const T* sorted, int count) {
  cugat::emulator::require(input + count <= sorted || sorted + count <= input,
                           "a radix sort cannot work in place");
  self.require_device("a radix sort's input", input, count * sizeof(T), sizeof(T));
  self.require_device("a radix sort's result", sorted, count * sizeof(T), sizeof(T));
}

struct DeviceRadixSort {
  template <class Key>
  static cudaError_t SortKeys(void* scratch, std::size_t& bytes, const Key* keys, Key* sorted,
                              int count, int first_bit, int end_bit, cudaStream_t stream) {
    const auto check = [&](cugat::emulator::Machine& self) {
      cugat::emulator::require(first_bit == 0 && end_bit == 8 * sizeof(Key),
                               "SortKeys: only whole keys are emulated");
      require_apart(self, keys, sorted, count);
    };
    return with_scratch(scratch, bytes, count * sizeof(Key), stream,
                        launches_of_sort(count, end_bit), check,
                        [=] { std::stable_sort(sorted, std::copy_n(keys, count, sorted)); });
  }

  template <class Value>
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, const unsigned* keys,
                               unsigned* sorted_keys, const Value* values, Value* sorted_values,
                               int count, int first_bit, int end_bit, cudaStream_t stream) {
    const auto check = [&](cugat::emulator::Machine& self) {
      cugat::emulator::require(0 <= first_bit && first_bit < end_bit && end_bit <= 32,
                               "SortPairs: the bits are not within the key");
      require_apart(self, keys, sorted_keys, count);
      require_apart(self, values, sorted_values, count);
    };
    return with_scratch(scratch, bytes, count * (sizeof *keys + sizeof *values), stream,
                        launches_of_sort(count, end_bit - first_bit), check, [=] {
                          const auto digits = [&](int at) {
                            return (keys[at] & ~0U >> (32 - end_bit)) >> first_bit;
                          };
                          std::vector<int> order(count);
                          std::iota(order.begin(), order.end(), 0);
                          std::ranges::stable_sort(order, {}, digits);
                          for (int at = 0; at < count; ++at) {
                            sorted_keys[at] = keys[order[at]];
                            sorted_values[at] = values[order[at]];
                          }
                        });
  }
};

struct DeviceScan {
  template <class T>
  static cudaError_t InclusiveSum(void* scratch, std::size_t& bytes, const T* values, T* sums,
                                  int count, cudaStream_t stream) {
    const auto check = [&](cugat::emulator::Machine& self) {
      self.require_device("InclusiveSum's input", values, count * sizeof(T), sizeof(T));
      self.require_device("InclusiveSum's result", sums, count * sizeof(T), sizeof(T));
    };
    // One kernel clears the tiles' states, and one scans.
    const Launches launches(count > 0 ? 2 : 0, cudaGraphNodeTypeKernel);
    return with_scratch(scratch, bytes, count / 64, stream, launches, check,
                        [=] { std::inclusive_scan(values, values + count, sums); });
  }
};

}  // namespace cub
