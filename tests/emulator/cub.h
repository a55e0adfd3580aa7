// CUB: the radix sort of keys, with the rules of its scratch.
#pragma once

#include <algorithm>

#include "tests/emulator/machine.h"

namespace cub {

struct DeviceRadixSort {
  template <class Key>
  static cudaError_t SortKeys(void* scratch, std::size_t& bytes, const Key* keys, Key* sorted,
                              int count, int first_bit, int end_bit, cudaStream_t stream) {
    using namespace cugat::emulator;
    const std::size_t key_bytes = count * sizeof(Key);
    const std::size_t needed = key_bytes + 1;  // CUB never asks for 0 bytes.
    if (scratch == nullptr) {
      bytes = needed;
      return cudaSuccess;
    }
    return runtime_call([&](Machine& self) {
      require(bytes >= needed, "SortKeys: the scratch is smaller than it asked for");
      require(first_bit == 0 && end_bit == 8 * sizeof(Key),
              "SortKeys: only whole keys are emulated");
      require(keys + count <= sorted || sorted + count <= keys, "SortKeys cannot work in place");
      self.require_device("SortKeys's scratch", scratch, needed);
      self.require_device("SortKeys's keys", keys, key_bytes, sizeof(Key));
      self.require_device("SortKeys's result", sorted, key_bytes, sizeof(Key));
      self.submit(stream, cudaGraphNodeTypeKernel, [=] {
        std::fill_n(static_cast<std::byte*>(scratch), needed, std::byte{0xFF});
        std::stable_sort(sorted, std::copy_n(keys, count, sorted));
      });
    });
  }
};

}  // namespace cub
