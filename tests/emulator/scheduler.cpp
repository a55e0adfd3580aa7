// Each warp runs as far ahead of the others as it legally can, and each lane likewise. A thread
// that must wait picks the next one and switches straight to it; one that ends hands its stack on.
#include "tests/emulator/scheduler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <ios>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/emulator/fiber.h"
#include "tests/emulator/shared_memory.h"
#include "tests/emulator/violation.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace cugat::emulator {
namespace {

struct Thread {
  Fiber* fiber = nullptr;  // Null until it starts.
  Site site;               // Where it waits.
  std::uint64_t given = 0;
  std::uint64_t received = 0;
  unsigned mask = 0;
  int source_lane = 0;
  uint3 index{};
};

/// Sets of lanes. A live lane that is neither ready nor exchanging is at the block's barrier.
struct Warp {
  unsigned live = 0;
  unsigned ready = 0;
  unsigned exchanging = 0;
  std::array<Thread, kWarpSize> threads;
};

uint3 unflatten(std::size_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

std::string describe(Site site) { return text(site.file_name(), ':', site.line()); }
std::string describe(uint3 index) { return text('(', index.x, ',', index.y, ',', index.z, ')'); }

class Scheduler {
 public:
  void run(const std::function<void()>& kernel, Schedule schedule, std::uint32_t seed) {
    kernel_ = &kernel;
    schedule_ = schedule;
    random_.seed(seed);
    threads_ = blockDim.x * blockDim.y * blockDim.z;
    warps_.resize(round_up(threads_, kWarpSize) / kWarpSize);
    for (unsigned i = 0; i < threads_; ++i) {
      warps_[i / kWarpSize].threads[i % kWarpSize].index = unflatten(i, blockDim);
    }
    shared_.start_kernel();
    std::vector<std::size_t> blocks(std::size_t{gridDim.x} * gridDim.y * gridDim.z);
    arrange(blocks);
    for (const std::size_t block : blocks) {
      blockIdx = unflatten(block, gridDim);
      run_block();
    }
  }

  int lane() const { return lane_; }

  std::uint64_t exchange(unsigned mask, std::uint64_t value, int source_lane, Site site) {
    if ((mask >> lane_ & 1) == 0) trap("the mask leaves out the calling lane", site);
    Thread& self = running();
    self.site = site;
    self.mask = mask;
    self.given = value;
    self.source_lane = source_lane;
    warp_->exchanging |= 1U << lane_;
    if ((warp_->exchanging & mask) == mask && stray_lane(*warp_, self) < 0) complete(mask);
    wait();
    return self.received;
  }

  void block_barrier(Site site) {
    running().site = site;
    wait();
  }

  void* shared_array(const void* key, std::size_t bytes, std::size_t alignment) {
    void* const array = shared_.find_or_add(key, bytes, alignment);
    if (array == nullptr) {
      fault_ = text("more than ", SharedMemory::kLimit, " bytes of shared memory");
      abandon();
    }
    return array;
  }

  [[noreturn]] void trap(const char* reason, Site site) {
    fault_ = text("thread ", describe(threadIdx), " at ", describe(site), ": ", reason);
    abandon();
  }

 private:
  Thread& running() { return warp_->threads[lane_]; }

  void arrange(std::vector<std::size_t>& order) {
    std::iota(order.begin(), order.end(), 0);
    if (schedule_ == Schedule::reversed) std::ranges::reverse(order);
    if (schedule_ == Schedule::random) std::ranges::shuffle(order, random_);
  }

  // ---- On the caller's stack ----

  void run_block() {
    shared_.start_block();
    for (std::size_t i = 0; i < warps_.size(); ++i) {
      const std::size_t lanes = std::min<std::size_t>(threads_ - i * kWarpSize, kWarpSize);
      warps_[i].live = ~0U >> (kWarpSize - lanes);
      warps_[i].exchanging = 0;
    }
    do {
      for (Warp& warp : warps_) warp.ready = warp.live;
      warp_order_.resize(warps_.size());
      arrange(warp_order_);
      for (const std::size_t warp : warp_order_) run_warp(warps_[warp]);
    } while (all_at_barrier());
    if (const std::size_t bytes = shared_.overrun_array(); bytes != 0) {
      fail_block("a write outside a shared array of ", bytes, " bytes");
    }
  }

  /// Until each lane has ended or reached the barrier.
  void run_warp(Warp& warp) {
    warp_ = &warp;
    host_.switch_to(pick(nullptr));
    if (!fault_.empty()) fail_block(std::exchange(fault_, {}));
    if (warp.exchanging == 0) return;

    const Thread& stuck = warp.threads[std::countr_zero(warp.exchanging)];
    const int lane = stray_lane(warp, stuck);
    const Thread& stray = warp.threads[lane];
    std::string state = "has exited";
    if ((warp.exchanging >> lane & 1) != 0) {
      state = text("is at ", describe(stray.site), " with mask 0x", std::hex, stray.mask);
    } else if ((warp.live >> lane & 1) != 0) {
      state = text("is at the barrier at ", describe(stray.site));
    }
    fail_block("thread ", describe(stuck.index), " waits at ", describe(stuck.site),
               " with mask 0x", std::hex, stuck.mask, std::dec, " for lane ", lane, ", which ",
               state);
  }

  /// False if every thread has ended.
  bool all_at_barrier() {
    const auto live = std::ranges::find_if(warps_, [](const Warp& warp) { return warp.live != 0; });
    if (live == warps_.end()) return false;
    const Site site = live->threads[std::countr_zero(live->live)].site;
    for (unsigned i = 0; i < threads_; ++i) {
      const Thread& thread = warps_[i / kWarpSize].threads[i % kWarpSize];
      if (thread.fiber != nullptr && thread.site.line() == site.line()) continue;
      fail_block("the barrier at ", describe(site), " waits for thread ", describe(thread.index),
                 thread.fiber == nullptr ? ", which has exited"
                                         : ", which is at " + describe(thread.site));
    }
    return true;
  }

  template <class... Parts>
  [[noreturn]] void fail_block(const Parts&... parts) {
    idle_.clear();
    fibers_.clear();
    warps_.clear();
    violate(cudaErrorLaunchFailure, "block ", describe(blockIdx), ": ", parts...);
  }

  // ---- On a fiber ----

  /// A lane of `thread`'s mask that is not at the same call, or -1.
  static int stray_lane(const Warp& warp, const Thread& thread) {
    if (const unsigned absent = thread.mask & ~warp.exchanging; absent != 0) {
      return std::countr_zero(absent);
    }
    for (unsigned lanes = thread.mask; lanes != 0; lanes &= lanes - 1) {
      const Thread& other = warp.threads[std::countr_zero(lanes)];
      if (other.mask != thread.mask || other.site.line() != thread.site.line()) {
        return std::countr_zero(lanes);
      }
    }
    return -1;
  }

  void complete(unsigned mask) {
    std::uint64_t votes = 0;
    for (int lane = 0; lane < kWarpSize && running().source_lane == kVotes; ++lane) {
      votes |= warp_->threads[lane].given << lane;
    }
    for (unsigned lanes = mask; lanes != 0; lanes &= lanes - 1) {
      Thread& thread = warp_->threads[std::countr_zero(lanes)];
      if (thread.source_lane == kVotes) {
        thread.received = votes;
        continue;
      }
      const bool present = (mask >> thread.source_lane & 1) != 0;
      thread.received = present ? warp_->threads[thread.source_lane].given : ~std::uint64_t{0};
    }
    warp_->exchanging &= ~mask;
    warp_->ready |= mask;
  }

  int next_lane(unsigned ready) {
    if (schedule_ == Schedule::forward) return std::countr_zero(ready);
    if (schedule_ == Schedule::reversed) return kWarpSize - 1 - std::countl_zero(ready);
    const int first = static_cast<int>(random_() >> 59);
    return (first + std::countr_zero(std::rotr(ready, first))) % kWarpSize;
  }

  /// Makes a ready lane the running one and returns its fiber; with none, returns the caller's
  /// stack. A lane that has not started gets `spare`, if there is one.
  Fiber& pick(Fiber* spare) {
    if (warp_->ready == 0) return host_;
    lane_ = next_lane(warp_->ready);
    warp_->ready &= ~(1U << lane_);
    Thread& thread = running();
    threadIdx = thread.index;
    if (thread.fiber == nullptr) thread.fiber = spare != nullptr ? spare : take_idle_fiber();
    return *thread.fiber;
  }

  Fiber* take_idle_fiber() {
    if (idle_.empty()) return &fibers_.emplace_back(serve, fibers_.size());
    Fiber* const fiber = idle_.back();
    idle_.pop_back();
    return fiber;
  }

  void wait() {
    Fiber& self = *running().fiber;
    Fiber& next = pick(nullptr);
    if (&next != &self) self.switch_to(next);
  }

  void finish_thread() {
    Fiber& self = *std::exchange(running().fiber, nullptr);
    warp_->live &= ~(1U << lane_);
    Fiber& next = pick(&self);
    if (&next == &self) return;
    idle_.push_back(&self);
    self.switch_to(next);
  }

  [[noreturn]] void abandon() {
    running().fiber->switch_to(host_);
    __builtin_unreachable();
  }

  static void serve();

  const std::function<void()>* kernel_ = nullptr;
  Schedule schedule_ = Schedule::random;
  // Knuth's MMIX generator: one multiplication, as a draw is made at every switch.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>
      random_;
  unsigned threads_ = 0;
  std::vector<Warp> warps_;
  std::vector<std::size_t> warp_order_;
  Warp* warp_ = nullptr;
  int lane_ = 0;
  Fiber host_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
  std::string fault_;
  SharedMemory shared_;
};

// Never destroyed, so that destructors of static objects can still use the device.
Scheduler& scheduler() {
  static Scheduler& instance = *new Scheduler;
  return instance;
}

void Scheduler::serve() {
  Scheduler& self = scheduler();
  while (true) {
    (*self.kernel_)();
    self.finish_thread();
  }
}

}  // namespace

void run_grid(dim3 grid, dim3 block, const std::function<void()>& kernel, Schedule schedule,
              std::uint32_t seed) {
  gridDim = grid;
  blockDim = block;
  scheduler().run(kernel, schedule, seed);
}

int lane_index() { return scheduler().lane(); }

std::uint64_t exchange(unsigned mask, std::uint64_t value, int source_lane, Site site) {
  return scheduler().exchange(mask, value, source_lane, site);
}

void block_barrier(Site site) { scheduler().block_barrier(site); }

void* shared_array(const void* key, std::size_t bytes, std::size_t alignment) {
  return scheduler().shared_array(key, bytes, alignment);
}

void trap(const char* reason, Site site) { scheduler().trap(reason, site); }

}  // namespace cugat::emulator
