#include "tests/emulator/instructions.h"

#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "tests/emulator/machine.h"
#include "tests/emulator/poison.h"

namespace cugat::emulator {
namespace {

struct Copy {
  uint4* to;
  const uint4* from;
  int group;
};

struct ThreadState {
  bool has_waited = false;
  int groups = 0;  ///< That are committed.
  std::vector<Copy> copies;
  uint4 a{};  ///< With `b`, its fragments in an mma.
  uint2 b{};
};

/// Those of the running block. Never destroyed, as the scheduler is not.
std::array<ThreadState, 1024>& states() {
  static auto& all = *new std::array<ThreadState, 1024>;
  return all;
}
ThreadState& own_state() {
  return states()[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
}

void demand(bool holds, const char* otherwise) {
  if (!holds) trap(otherwise, Site::current());
}

void demand_architecture(int least) {
  demand(machine().code_architecture() >= least, "an instruction that this architecture lacks");
}

void demand_global(const void* address, std::size_t bytes, std::size_t alignment) {
  const Machine& self = machine();
  demand(reinterpret_cast<std::uintptr_t>(address) % alignment == 0, "a misaligned address");
  demand(holds(self.arena.blocks(), address, bytes) ||
             (self.settings.unified_memory && !self.arena.contains(address)),
         "an address outside device memory");
}

/// `element(word, i)` is element i of the `kPacked` that a register holds.
template <int kPacked, class Element>
void mma(float (&c)[4], uint4 a, uint2 b, Site site, Element element) {
  demand_architecture(80);
  ThreadState& own = own_state();
  own.a = a;
  own.b = b;
  exchange(~0U, 0, 0, site);
  const ThreadState* const warp = &own - lane_index();
  const int g = lane_index() / 4, t = lane_index() % 4;
  for (int result = 0; result < 4; ++result) {
    const bool lower = result >= 2;
    const int column = 2 * t + result % 2;
    for (int k = 0; k < 8 * kPacked; ++k) {
      const bool later = k >= 4 * kPacked;
      const uint4 left = warp[4 * g + k / kPacked % 4].a;
      const uint2 right = warp[4 * column + k / kPacked % 4].b;
      const unsigned factor = later ? (lower ? left.w : left.z) : (lower ? left.y : left.x);
      c[result] += element(factor, k % kPacked) * element(later ? right.y : right.x, k % kPacked);
    }
  }
  exchange(~0U, 0, 0, site);
  ++machine().counters.tensor_products;
}

constexpr unsigned kTf32Bits = 0xFFFFE000;

}  // namespace

void run_thread(const std::function<void()>& body, bool dependent) {
  ThreadState& own = own_state();
  own.has_waited = false;
  own.groups = 0;
  own.copies.clear();
  body();
  demand(own.has_waited || !dependent, "a dependent launch did not wait for the kernel before it");
  demand(own.copies.empty(), "a thread ended with copies in flight");
}

}  // namespace cugat::emulator

namespace cugat::cuda {

using namespace emulator;

void wait_for_previous_kernel() {
  demand_architecture(90);
  own_state().has_waited = true;
  machine().arena.unlock();
}

void prefetch(const void* global) {
  demand_global(global, 1, 1);
  ++machine().counters.prefetches;
}

void evict_last(const void* line) {
  demand_architecture(80);
  demand_global(line, 1, 128);
  machine().persisting.insert(line);
  ++machine().counters.persisting_marks;
}

void evict_normally(const void* line) {
  demand_architecture(80);
  demand_global(line, 1, 128);
  machine().persisting.erase(line);
}

void copy_async(uint4* shared, const uint4* global) {
  demand_architecture(80);
  demand_global(global, sizeof *global, sizeof *global);
  ThreadState& own = own_state();
  for (const Copy& copy : own.copies) demand(copy.to != shared, "two copies to one place");
  std::memset(shared, static_cast<int>(kPoison), sizeof *shared);
  own.copies.push_back({shared, global, own.groups});
  ++machine().counters.async_copies;
}

void commit_copies() { ++own_state().groups; }

void complete_copies(int pending) {
  ThreadState& own = own_state();
  const auto due = [&](const Copy& copy) { return copy.group < own.groups - pending; };
  for (const Copy& copy : own.copies) {
    if (due(copy)) *copy.to = *copy.from;
  }
  std::erase_if(own.copies, due);
}

unsigned round_to_tf32(float value) {
  const auto bits = std::bit_cast<unsigned>(value);
  return (std::isfinite(value) ? bits + 0x1000 : bits) & kTf32Bits;
}

void mma_tf32(float (&c)[4], uint4 a, uint2 b, Site site) {
  mma<1>(c, a, b, site, [](unsigned word, int) { return std::bit_cast<float>(word & kTf32Bits); });
}

void mma_bf16(float (&c)[4], uint4 a, uint2 b, Site site) {
  mma<2>(c, a, b, site,
         [](unsigned word, int i) { return std::bit_cast<float>(word >> 16 * i << 16); });
}

}  // namespace cugat::cuda
