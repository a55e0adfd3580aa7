#include "kernels/cpu/kernels.h"

#include "kernels/cpu/dispatch.h"

namespace cugat::cpu::CUGAT_ISA {

constexpr InstructionSet kInstructionSet{
    CUGAT_ISA_NAME,
    [](const Context& context, const GraphView& graph, const GraphOp& op) __attribute__((flatten)) {
      std::visit([&](const auto& args) { run(context, graph, args); }, op);
    },
    [](const Context& context, const ModelOp& op) __attribute__((flatten)) {
      std::visit([&](const auto& args) { run(context, args); }, op);
    }};

}  // namespace cugat::cpu::CUGAT_ISA
