// The device under test, with its memory counted.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kernels/base/runtime/engine.h"

namespace cugat::bench {

/// Enqueues something on the device.
using Action = std::function<void()>;

class MemoryMeter final : public std::pmr::memory_resource {
 public:
  explicit MemoryMeter(Memory upstream) : upstream_(std::move(upstream)) {}

  std::size_t held() const { return held_; }
  std::size_t peak() const { return peak_; }
  void forget_peak() { peak_ = held_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* block = upstream_->allocate(bytes, alignment);
    held_ += bytes;
    peak_ = std::max(peak_, held_);
    return block;
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    upstream_->deallocate(block, bytes, alignment);
    held_ -= bytes;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Memory upstream_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

class Rig {
 public:
  /// Takes the CPU if Device::automatic finds no GPU.
  explicit Rig(const Execution& execution);

  bool on_gpu() const { return execution_.device == Device::cuda; }
  /// Its device is never Device::automatic.
  const Execution& execution() const { return execution_; }
  const std::string& fallback_reason() const { return fallback_reason_; }
  Engine& engine() const { return *engine_; }
  MemoryMeter& meter() const { return *meter_; }
  Memory memory() const { return meter_; }

  /// What a record says of the hardware and its software.
  std::map<std::string, std::string> describe() const;

 private:
  void open(Device device);

  Execution execution_;
  std::string fallback_reason_;
  std::shared_ptr<MemoryMeter> meter_;
  std::unique_ptr<Engine> engine_;
};

/// Seconds on the host's clock.
double wall_seconds(const Action& action);
/// Seconds until `backend` has done the action: between two CUDA events on a GPU.
double device_seconds(Engine& backend, const Action& action);

}  // namespace cugat::bench
