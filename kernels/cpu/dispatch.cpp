#include "kernels/cpu/dispatch.h"

#include <cstdlib>
#include <string_view>
#include <vector>

#include "kernels/base/fail.h"

namespace cugat::cpu {

const InstructionSet& choose_instruction_set() {
  std::vector<const InstructionSet*> supported{&baseline::kInstructionSet};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("f16c")) {
    supported.push_back(&avx2::kInstructionSet);
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
      supported.push_back(&avx512::kInstructionSet);
    }
  }
#endif
  const char* wanted = std::getenv("CUGAT_CPU_ISA");
  if (wanted == nullptr || *wanted == '\0') return *supported.back();
  std::string names;
  for (const InstructionSet* set : supported) {
    if (std::string_view(wanted) == set->name) return *set;
    names += text(' ', set->name);
  }
  fail("CUGAT_CPU_ISA is '", wanted, "', but this CPU has only:", names);
}

}  // namespace cugat::cpu
