// Finds the chains in a sequence. Between two walks over the edges, a block of the general model is
// one chain each way:
//
//   forward   Normalize, ProjectDense
//   backward  ScoresBackward, ProjectDenseBackward, NormalizeBackward, AttendBackward's targets
#include "kernels/cpu/runtime/fusion.h"

#include "kernels/cpu/dense/chains.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// The steps that a chain has not taken.
struct StepsLeft {
  const Step* next;
  const Step* end;

  /// Takes the next operation if it is an Op that `joins`.
  template <class Op, class Joins>
  CUGAT_PORTABLE const Op* take(Joins joins) {
    const Op* op = next < end ? std::get_if<Op>(&next->op) : nullptr;
    if (op == nullptr || !joins(*op)) return nullptr;
    ++next;
    return op;
  }
};

CUGAT_PORTABLE ForwardChain take_forward(StepsLeft& left) {
  ForwardChain chain{.norm = left.take<Normalize>([](const Normalize&) { return true; })};
  if (chain.norm == nullptr) return chain;
  chain.rows = chain.norm->rows;
  chain.dense = left.take<ProjectDense>([&](const ProjectDense& op) {
    return op.input == chain.norm->normalized && op.inputs == chain.norm->columns &&
           op.output.rows == chain.rows;
  });
  return chain;
}

/// With `any_rows`, it is the longest chain that operations of these kinds could make.
CUGAT_PORTABLE BackwardChain take_backward(StepsLeft& left, bool any_rows) {
  struct Matrix {
    const void* values;
    Index rows, columns;
  };
  BackwardChain chain;
  Matrix written{};
  const Step* const first = left.next;
  const auto reads = [&](const Matrix& read) {
    return left.next == first || any_rows ||
           (read.values != nullptr && read.values == written.values && read.rows == written.rows &&
            read.columns == written.columns);
  };
  const auto wrote = [&](const Matrix& matrix) {
    written = matrix;
    chain.rows = larger(chain.rows, matrix.rows);
  };

  chain.scores = left.take<ScoresBackward>([](const ScoresBackward&) { return true; });
  if (const auto* op = chain.scores) wrote({op->gradient, op->forward.rows, op->forward.columns()});

  chain.dense = left.take<ProjectDenseBackward>([&](const ProjectDenseBackward& op) {
    return has_small_weight(op) && reads({op.grad_projected, op.rows, op.columns});
  });
  if (const auto* op = chain.dense) wrote({op->grad_input, op->rows, op->inputs});

  chain.norm = left.take<NormalizeBackward>([&](const NormalizeBackward& op) {
    return reads({op.grad_normalized, op.forward.rows, op.forward.columns});
  });
  if (const auto* op = chain.norm) wrote({op->grad_branch, op->forward.rows, op->forward.columns});

  if (left.next == first) return chain;
  chain.attend = left.take<OnGraph<AttendBackward>>([&](const OnGraph<AttendBackward>& op) {
    const Shape shape = shape_of(op.args);
    return shape.precision == Precision::fp32 &&
           reads({op.args.args.grad_output, op.graph.targets, shape.heads * shape.width});
  });
  return chain;
}

}  // namespace

// Flattened, so that no function of std::variant built for this instruction set reaches the linker.
__attribute__((flatten)) std::size_t run_fused(const Context& context, const Step* begin,
                                               const Step* end) {
  StepsLeft left{begin, end};
  if (const ForwardChain forward = take_forward(left); left.next != begin) {
    run_chain(context, forward);
  } else if (const BackwardChain backward = take_backward(left, false); left.next != begin) {
    run_chain(context, backward);
  }
  return left.next - begin;
}

__attribute__((flatten)) std::size_t fused_bytes(const Step* begin, const Step* end) {
  StepsLeft left{begin, end};
  return chain_bytes(take_backward(left, true));
}

}  // namespace cugat::cpu::CUGAT_ISA
