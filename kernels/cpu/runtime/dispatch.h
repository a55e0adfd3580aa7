// The choice among the builds of the kernels for different instruction sets.
#pragma once

#include "kernels/base/runtime/engine.h"
#include "kernels/cpu/runtime/context.h"

namespace cugat::cpu {

struct InstructionSet {
  const char* name;
  std::size_t (*workspace_bytes)(const Operation&);
  void (*run)(const Context&, const Operation&);
  // See fusion.h.
  std::size_t (*fused_bytes)(const Step*, const Step*);
  std::size_t (*run_fused)(const Context&, const Step*, const Step*);
};

namespace baseline {
extern const InstructionSet kInstructionSet;
}
namespace avx2 {
extern const InstructionSet kInstructionSet;
}
namespace avx512 {
extern const InstructionSet kInstructionSet;
}

/// The widest that this CPU has, or the one that $CUGAT_CPU_ISA names if the CPU has that.
const InstructionSet& choose_instruction_set();

}  // namespace cugat::cpu
