#include "kernels/cpu/dense/chains.h"
#include "kernels/cpu/dense/multiply.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const ProjectDense& op) {
  run_chain(context, ForwardChain{.rows = op.output.rows, .dense = &op});
}

template <>
std::size_t workspace_bytes(const ProjectDenseBackward& op) {
  if (has_small_weight(op)) return chain_bytes({.rows = op.rows, .dense = &op});
  const auto of = [](const ProjectDenseBackward& part) {
    return larger(workspace_bytes(weight_product(part)), workspace_bytes(input_product(part)));
  };
  return larger(of(op), op.side.rows > 0 ? of(side_backward(op)) : 0);
}

template <>
void run(const Context& context, const ProjectDenseBackward& op) {
  if (has_small_weight(op)) return run_chain(context, BackwardChain{.rows = op.rows, .dense = &op});
  for_each_product(op, [&](const Multiply& product) { run(context, product); });
}

}  // namespace cugat::cpu::CUGAT_ISA
