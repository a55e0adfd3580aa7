// A small graph waits for its chain of launches, not for their work. These shorten the chain:
//
//   Normalize + ProjectDense         a block projects the rows that it has normalised
//   AttendBackward + ScoresBackward  the gather finishes each source's gradient, which leaves sums
//   those sums + a Project*Backward  neither waits for the other, so they share a launch
//   Loss or ProjectDenseBackward     a block prepares the targets whose gradient it has written,
//     + AttendBackward               so that only the gather is left
//
// The arithmetic is that of the operations run singly.
#include "kernels/cuda/runtime/fusion.h"

#include "kernels/cuda/runtime/engine.h"

namespace cugat::cuda {
namespace {

class Fuser {
 public:
  Fuser(const Context& context, const Sequence& sequence) : context_(context), left_(sequence) {}

  void run() {
    while (!left_.empty()) {
      context_.workspace = left_.front().workspace;
      context_.queue->range = left_.front().range;
      if (normalize() || loss() || attend_backward() || sums_and_projection(/*rows_done=*/false))
        continue;
      dispatch(context_, left_.front().op);
      left_ = left_.subspan(1);
    }
  }

 private:
  using Gather = OnGraph<AttendBackward>;

  template <class Op>
  const Op* peek(std::size_t ahead = 0) const {
    return ahead < left_.size() ? std::get_if<Op>(&left_[ahead].op) : nullptr;
  }
  template <class Op>
  const Op* take() {
    const Op* op = peek<Op>();
    if (op != nullptr) left_ = left_.subspan(1);
    return op;
  }

  /// The next operation, if its targets can be prepared from `gradient`, which is [rows, columns].
  const Gather* reader_of(const float* gradient, Index rows, Index columns) const {
    const Gather* next = peek<Gather>();
    // An epilogue vouches for fp32 and for the alignment.
    const bool reads = next != nullptr && gradient != nullptr &&
                       next->args.epilogue.gradient == gradient && next->graph.targets <= rows &&
                       shape_of(next->args).heads * shape_of(next->args).width == columns;
    return reads ? next : nullptr;
  }

  bool normalize() {
    const auto* norm = peek<Normalize>();
    const auto* dense = peek<ProjectDense>(1);
    if (norm == nullptr || dense == nullptr || dense->input != norm->normalized ||
        dense->inputs != norm->columns || dense->output.rows != norm->rows ||
        !takes_whole_rows(context_, *dense)) {
      return false;
    }
    project(context_, norm, *dense);
    left_ = left_.subspan(2);
    return true;
  }

  bool loss() {
    const auto* op = take<Loss>();
    if (op == nullptr) return false;
    prepared_ =
        can_prepare(*op) ? reader_of(op->gradient, op->gradient_rows, op->scored.width) : nullptr;
    take_loss(context_, *op, prepared_);
    return true;
  }

  bool attend_backward() {
    const auto* op = take<Gather>();
    if (op == nullptr) return false;
    if (op != prepared_) prepare_targets(context_, *op);
    const auto* scores = peek<ScoresBackward>();
    const bool joins = scores != nullptr && op->args.epilogue.activated != nullptr &&
                       scores->gradient == op->args.args.grad_values;
    gather_sources(context_, *op, joins ? scores : nullptr);
    if (joins) sums_and_projection(/*rows_done=*/true);
    return true;
  }

  /// Takes a ScoresBackward of which only the sums are left, a projection's backward pass, or both.
  bool sums_and_projection(bool rows_done) {
    const auto* scores = peek<ScoresBackward>();
    if (scores != nullptr && !rows_done && scores->changes_gradient()) return false;
    take<ScoresBackward>();
    const auto* dense = peek<ProjectDenseBackward>();
    if (const auto* sparse = take<OnGraph<ProjectSparseBackward>>()) {
      project_backward(context_, scores, *sparse);
    } else if (dense != nullptr && is_direct(context_, *dense)) {
      take<ProjectDenseBackward>();
      prepared_ = reader_of(dense->grad_input, dense->rows, dense->inputs);
      project_backward(context_, scores, *dense, prepared_);
    } else if (scores != nullptr) {
      sum_scores(context_, *scores);
    } else {
      return false;
    }
    return true;
  }

  Context context_;
  std::span<const Step> left_;
  const Gather* prepared_ = nullptr;  ///< An earlier launch has prepared its targets.
};

}  // namespace

std::span<const Step> fused_with_first(std::span<const Step> steps) {
  const Operation& first = steps.front().op;
  const bool leads =
      std::holds_alternative<Loss>(first) || std::holds_alternative<ProjectDenseBackward>(first);
  const std::size_t most = std::holds_alternative<ScoresBackward>(first) ? 3 : leads ? 2 : 1;
  return steps.first(std::min(most, steps.size()));
}

void run_fused(const Context& context, const Sequence& sequence) { Fuser(context, sequence).run(); }

}  // namespace cugat::cuda
