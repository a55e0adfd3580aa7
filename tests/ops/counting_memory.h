#pragma once

#include <algorithm>
#include <map>
#include <memory_resource>

#include "cugat/backend.h"

namespace cugat::test {

/// Memory that is taken from another back end on the same device, and counted.
class CountingMemory final : public std::pmr::memory_resource {
 public:
  explicit CountingMemory(Backend& upstream) : upstream_(upstream) {}

  int allocations() const { return allocations_; }
  std::size_t bytes() const { return bytes_; }
  std::size_t peak_bytes() const { return peak_bytes_; }

 private:
  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    Buffer<std::byte> buffer = upstream_.allocate<std::byte>(size);
    void* const block = buffer.data();
    blocks_.emplace(block, std::move(buffer));
    ++allocations_;
    bytes_ += size;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
    return block;
  }
  void do_deallocate(void* block, std::size_t size, std::size_t /*alignment*/) override {
    blocks_.erase(block);
    bytes_ -= size;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Backend& upstream_;
  std::map<void*, Buffer<std::byte>> blocks_;
  int allocations_ = 0;
  std::size_t bytes_ = 0;
  std::size_t peak_bytes_ = 0;
};

}  // namespace cugat::test
