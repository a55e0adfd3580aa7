// A stack that can be left and resumed. It is built on Boost.Context's lowest layer, because a
// kernel that faults must be abandoned without unwinding, and ASan must hear of every switch.
#pragma once

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <new>

#include "tests/emulator/poison.h"

namespace cugat::emulator {

class Fiber {
 public:
  /// Stands for the stack of the thread that first switches away from it.
  Fiber() = default;

  /// A new stack, on which `entry` will run. `entry` never returns.
  Fiber(void (*entry)(), std::size_t index) : entry_(entry), size_(kStackBytes) {
    mapping_ = static_cast<std::byte*>(mmap(nullptr, kGuardBytes + kStackBytes, PROT_NONE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0));
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    std::byte* const bottom = mapping_ + kGuardBytes;
    mprotect(bottom, kStackBytes, PROT_READ | PROT_WRITE);
    bottom_ = bottom;
    // Staggered, or the tops of all the stacks would compete for the same cache sets.
    const std::size_t usable = kStackBytes - index * 832 % 4096;
    context_ = boost::context::detail::make_fcontext(bottom + usable, usable, start);
  }

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  ~Fiber() {
    if (mapping_ == nullptr) return;
    if constexpr (kAddressSanitizer) __asan_unpoison_memory_region(bottom_, size_);
    munmap(mapping_, kGuardBytes + kStackBytes);
  }

  /// Leaves this fiber, which is running. Returns when another switches back to it.
  void switch_to(Fiber& next) {
    void* fake_stack = nullptr;
    if constexpr (kAddressSanitizer) {
      __sanitizer_start_switch_fiber(&fake_stack, next.bottom_, next.size_);
    }
    next_ = &next;
    arrive(boost::context::detail::jump_fcontext(next.context_, this), fake_stack);
  }

 private:
  using Transfer = boost::context::detail::transfer_t;
  static constexpr std::size_t kStackBytes = 128 << 10;
  static constexpr std::size_t kGuardBytes = 64 << 10;

  static Fiber& arrive(Transfer transfer, void* fake_stack) {
    Fiber& previous = *static_cast<Fiber*>(transfer.data);
    previous.context_ = transfer.fctx;
    if constexpr (kAddressSanitizer) {
      __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom_, &previous.size_);
    }
    return previous;
  }

  static void start(Transfer transfer) { arrive(transfer, nullptr).next_->entry_(); }

  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* next_ = nullptr;
  void (*entry_)() = nullptr;
  std::byte* mapping_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cugat::emulator
