#include "tests/emulator/arena.h"

#include <sys/mman.h>

#include <cstdint>
#include <utility>

#include "tests/emulator/poison.h"
#include "tests/emulator/violation.h"

namespace cugat::emulator {
namespace {

constexpr std::size_t kAddressSpace = std::size_t{64} << 30;
constexpr std::size_t kHugePage = 2 << 20;  // With these, opening and closing take microseconds.
constexpr std::size_t kGap = 256;           // Also cudaMalloc's alignment.

std::byte* reserve() {
  void* const mapping = mmap(nullptr, kAddressSpace + kHugePage, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  madvise(mapping, kAddressSpace + kHugePage, MADV_HUGEPAGE);
  return static_cast<std::byte*>(mapping) + -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
}

}  // namespace

bool holds(const Blocks& blocks, const void* data, std::size_t bytes) {
  const auto* const first = static_cast<const std::byte*>(data);
  const auto after = blocks.upper_bound(first);
  if (after == blocks.begin()) return false;
  const auto& [start, size] = *std::prev(after);
  return bytes <= size && static_cast<std::size_t>(first - start) <= size - bytes;
}

void* Arena::allocate(std::size_t bytes) {
  if (base_ == nullptr) base_ = reserve();
  if (base_ == nullptr || bytes > kAddressSpace) return nullptr;

  const std::size_t span = kGap + round_up(bytes, kGap) + kGap;
  std::size_t offset = 0;
  for (const auto& [start, size] : blocks_) {
    const auto taken = static_cast<std::size_t>(start - base_);
    if (offset + span <= taken - kGap) break;
    offset = taken + round_up(size, kGap) + kGap;
  }
  if (offset + span > kAddressSpace) return nullptr;

  const Opened opened(*this);
  if (offset + span > extent_) {
    const std::size_t extent = round_up(offset + span, kHugePage);
    if (mprotect(base_, extent, PROT_READ | PROT_WRITE) != 0) return nullptr;
    extent_ = extent;
  }
  std::byte* const data = base_ + offset + kGap;
  forbid(data - kGap, kGap);
  poison(data, bytes);
  forbid(data + bytes, span - kGap - bytes);
  blocks_.emplace(data, bytes);
  used_ += bytes;
  return data;
}

bool Arena::release(void* data) {
  const auto block = blocks_.find(static_cast<std::byte*>(data));
  if (block == blocks_.end()) return false;
  const Opened opened(*this);
  forbid(data, block->second);
  used_ -= block->second;
  blocks_.erase(block);
  return true;
}

bool Arena::contains(const void* address) const {
  return base_ != nullptr && address >= base_ && address < base_ + kAddressSpace;
}

void Arena::check_gaps() {
  for (const auto& [start, size] : blocks_) {
    for (const std::byte* gap : {start - kGap, start + size}) {
      if (is_poison(gap, kGap)) continue;
      forbid(base_ + (gap - base_), kGap);
      violate(cudaErrorIllegalAddress, "a write ", gap < start ? "before" : "past",
              " a device allocation of ", size, " bytes");
    }
  }
}

void Arena::open() {
  if (openings_++ == 0) mprotect(base_, extent_, PROT_READ | PROT_WRITE);
}

void Arena::lock() {
  locked_ = true;
  mprotect(base_, extent_, PROT_NONE);
}

void Arena::unlock() {
  if (std::exchange(locked_, false)) mprotect(base_, extent_, PROT_READ | PROT_WRITE);
}

void Arena::close() {
  unlock();
  if (--openings_ == 0) mprotect(base_, extent_, PROT_NONE);
}

}  // namespace cugat::emulator
