#pragma once

#include <memory>

#include "kernels/cpu/runtime/engine.h"

namespace cugat {

/// It runs on OpenMP's threads, which are PyTorch's, so that two pools never compete for the cores.
inline std::unique_ptr<Engine> torch_cpu_engine(int threads, const Memory& memory = {}) {
  return std::make_unique<cpu::CpuEngine>(CpuOptions{threads, memory}, cpu::Threads::openmp);
}

}  // namespace cugat
