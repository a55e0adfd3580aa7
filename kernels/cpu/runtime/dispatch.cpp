#include "kernels/cpu/runtime/dispatch.h"

#include <cstdlib>
#include <string_view>
#include <vector>

#include "kernels/base/runtime/fail.h"

namespace cugat::cpu {

const InstructionSet& choose_instruction_set() {
  std::vector<const InstructionSet*> supported{&baseline::kInstructionSet};
#if defined(CUGAT_AVX2) || defined(CUGAT_AVX512)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("f16c");
#endif
#ifdef CUGAT_AVX2
  if (has_avx2) supported.push_back(&avx2::kInstructionSet);
#endif
#ifdef CUGAT_AVX512
  if (has_avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
    supported.push_back(&avx512::kInstructionSet);
#endif
  const char* wanted = std::getenv("CUGAT_CPU_ISA");
  if (wanted == nullptr || *wanted == '\0') return *supported.back();
  std::string names;
  for (const InstructionSet* set : supported) {
    if (std::string_view(wanted) == set->name) return *set;
    names += text(' ', set->name);
  }
  fail("CUGAT_CPU_ISA is '", wanted, "', but this build on this CPU has only:", names);
}

}  // namespace cugat::cpu
