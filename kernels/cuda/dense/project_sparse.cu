// The projection of sparse features, as a gather of weight rows over the features' CSR pattern:
//
//   z_j           = sum_k dropout(x_jk) weight_k
//   grad weight_k = sum_j dropout(x_jk) grad z_j        the same, over the transpose
#include "kernels/cuda/dense/scores.cuh"
#include "kernels/cuda/dense/scores_backward.cuh"
#include "kernels/cuda/runtime/fusion.h"

namespace cugat::cuda {
namespace {

struct Term {
  Float4::Word gathered;
  float feature;
  Index neighbour;
  float mask = 1.0F;
};

class ProjectRow : public ScoreRow<ProjectSparse> {
 public:
  using State = Pack<4>;
  using Entry = Term;

  __device__ __forceinline__ ProjectRow(const Args& op, Index node, const Lane& lane)
      : ScoreRow(op, node, lane),
        weights_(lane.elements<Float4>(op.weight)),
        mask_(op.input.dropout) {}

  __device__ __forceinline__ Term load(Index input, Index entry) const {
    return {weights_[input], op_.input.values[entry], input};
  }
  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Term& term, Index /*entry*/) const {
    term.mask = mask_.factor(row_, term.neighbour);
  }
  __device__ __forceinline__ void add(State& sum, const Term& term, bool valid) const {
    sum.add(Float4::unpack(term.gathered), valid ? term.feature * term.mask : 0.0F);
  }

 private:
  Column<uint4> weights_;
  DropoutMask mask_;
};

class SumWeightGradient {
 public:
  using Args = ProjectSparseBackward;
  using State = Pack<4>;
  using Entry = Term;
  static constexpr int kPack = 4;

  __device__ __forceinline__ SumWeightGradient(const Args& op, Index input, const Lane& lane)
      : op_(op),
        lane_(lane),
        input_(input),
        gradients_(lane.elements<Float4>(op.grad_projected)),
        mask_(op.input.dropout) {}

  __device__ __forceinline__ Term load(Index node, Index entry) const {
    return {gradients_[node], op_.input.values[entry], node};
  }
  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Term& term, Index /*entry*/) const {
    term.mask = mask_.factor(term.neighbour, input_);
  }
  __device__ __forceinline__ void add(State& sum, const Term& term, bool valid) const {
    sum.add(Float4::unpack(term.gathered), valid ? term.feature * term.mask : 0.0F);
  }
  __device__ __forceinline__ void finish(const State& sum) const {
    Float4::store(op_.grad_weight, lane_.element(input_), sum);
  }

 private:
  const Args& op_;
  Lane lane_;
  Index input_;
  Column<uint4> gradients_;
  DropoutMask mask_;
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<ProjectSparse>& op) {
  reduce_rows<ProjectRow>(context, op.graph.incoming, op.args.output.heads, op.args.output.width,
                          op.args);
}

template <>
void run(const Context& context, const OnGraph<ProjectSparseBackward>& op) {
  reduce_rows<SumWeightGradient>(context, op.graph.outgoing, op.args.heads, op.args.width, op.args);
}

void project_backward(const Context& context, const ScoresBackward* scores,
                      const OnGraph<ProjectSparseBackward>& op) {
  if (scores == nullptr) return run(context, op);
  const Rows& rows = op.graph.outgoing;
  const auto walk =
      ReduceRows<SumWeightGradient>::of(context, rows, op.args.heads, op.args.width, op.args);
  SumSpace space(context, workspace_bytes(op.graph, shape_of(op.args)));
  launch(context, beside(SumScores<false>::of(scores, space), walk), rows.work.block_threads);
  merge_split_rows(context, walk);
}

}  // namespace cugat::cuda
