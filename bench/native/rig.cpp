#include "bench/native/rig.h"

#include <chrono>

#include "bench/native/gpu.h"
#include "cugat/error.h"
#include "kernels/base/runtime/variants.h"
#include "kernels/cpu/runtime/engine.h"

namespace cugat::bench {

Rig::Rig(const Execution& execution) : execution_(execution) {
  try {
    open(execution.device == Device::cpu ? Device::cpu : Device::cuda);
  } catch (const Error& error) {
    if (execution.device != Device::automatic) throw;
    fallback_reason_ = error.what();
    open(Device::cpu);
  }
}

void Rig::open(Device device) {
  execution_.device = device;
  meter_ = std::make_shared<MemoryMeter>(on_gpu() ? gpu::memory() : cpu::host_memory());
  engine_ = on_gpu() ? cuda_engine(execution_, meter_) : cpu_engine(execution_, meter_);
}

std::map<std::string, std::string> Rig::describe() const {
  auto facts = on_gpu() ? gpu::describe() : std::map<std::string, std::string>{};
  facts["device"] = on_gpu() ? "cuda" : "cpu";
  facts["device_name"] = engine_->name();
  if (on_gpu()) facts["variants"] = variant_list(engine_->tuning());
  facts["cpu"] = cpu_backend({.threads = execution_.threads})->name();
  return facts;
}

double wall_seconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double device_seconds(Engine& backend, const Action& action) {
  return backend.on_cpu() ? wall_seconds(action) : gpu::seconds(backend, action);
}

}  // namespace cugat::bench
