// The projection of sparse features, as a gather of weight rows over the features' CSR pattern:
//
//   z_j           = sum_k dropout(x_jk) weight_k
//   grad weight_k = sum_j dropout(x_jk) grad z_j        the same, over the transpose
#include "kernels/cuda/scores.cuh"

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
      : ScoreRow(op, node, lane), mask_(op.input.dropout) {}

  __device__ __forceinline__ Term load(Index input, Index entry) const {
    return {Float4::load_word(op_.weight, lane_.element(input)), op_.input.values[entry], input};
  }
  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Term& term) const {
    term.mask = mask_.factor(row_, term.neighbour);
  }
  __device__ __forceinline__ void add(State& sum, const Term& term, bool valid) const {
    sum.add(Float4::unpack(term.gathered), valid ? term.feature * term.mask : 0.0F);
  }
  __device__ __forceinline__ Pack<2> finish(const State& sum) const { return store_and_score(sum); }

 private:
  DropoutMask mask_;
};

class SumWeightGradient {
 public:
  using Args = ProjectSparseBackward;
  using State = Pack<4>;
  using Entry = Term;
  static constexpr int kPack = 4;

  __device__ __forceinline__ SumWeightGradient(const Args& op, Index input, const Lane& lane)
      : op_(op), lane_(lane), input_(input), mask_(op.input.dropout) {}

  __device__ __forceinline__ Term load(Index node, Index entry) const {
    return {Float4::load_word(op_.grad_projected, lane_.element(node)), op_.input.values[entry],
            node};
  }
  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Term& term) const {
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

}  // namespace cugat::cuda
