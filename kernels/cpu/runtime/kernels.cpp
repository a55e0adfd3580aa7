#include "kernels/cpu/runtime/kernels.h"

#include "kernels/cpu/dense/widened.h"
#include "kernels/cpu/runtime/dispatch.h"
#include "kernels/cpu/runtime/fusion.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <class Op>
std::size_t any_workspace_bytes([[maybe_unused]] const Op& op) {
  if constexpr (WalksGraph<Op>) return Widened::bytes(op.graph, shape_of(op.args));
  if constexpr (UsesWorkspace<Op>) return workspace_bytes(op);
  return 0;
}

}  // namespace

// Flattened, so that no copy of std::visit built for this instruction set reaches the linker.
constexpr InstructionSet kInstructionSet{
    CUGAT_ISA_NAME,
    [](const Operation& op) __attribute__((flatten)) {
      return std::visit([](const auto& each) { return any_workspace_bytes(each); }, op);
    },
    [](const Context& context, const Operation& op)
        __attribute__((flatten)) { std::visit([&](const auto& each) { run(context, each); }, op); },
    fused_bytes, run_fused};

}  // namespace cugat::cpu::CUGAT_ISA
