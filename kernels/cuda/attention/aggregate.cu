// Staged attention, step 3: a sparse product with a weight for each edge and head.
//
//   output_i       = sum_j weight_ij mask_ij values_j
//   grad values_j  = sum_i weight_ij mask_ij grad output_i       the same, over the transpose
//   grad weight_ij = mask_ij grad output_i . values_j            from the rows that gather holds
#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {
namespace {

struct GatherArgs {
  AggregateForward forward;
  const void* gathered;  ///< T [neighbours, heads, width]
  void* sums;            ///< T [rows, heads, width]
  float* grad_weights;   ///< [edges, heads]
};

template <class Io, bool kWeightGradients>
class GatherRow {
 public:
  using Args = GatherArgs;
  static constexpr int kPack = Io::kElements;
  static constexpr bool kShuffles = kWeightGradients;
  using State = Pack<kPack>;
  using Merging = GatherRow<Io, false>;

  struct Entry {
    typename Io::Word gathered;
    float weight;
    Index edge;
    float mask = 1.0F;
  };

  __device__ __forceinline__ GatherRow(const Args& op, Index row, const Lane& lane)
      : op_(op),
        lane_(lane),
        row_(row),
        gathered_(lane.elements<Io>(op.gathered)),
        mask_(op.forward.dropout) {
    if constexpr (kWeightGradients) values_ = Io::load(op.forward.values, lane.element(row));
  }

  __device__ __forceinline__ Entry load(Index neighbour, Index edge) const {
    return {gathered_[neighbour],
            op_.forward.weights[op_.forward.heads_share_weights ? edge : lane_.score(edge)], edge};
  }

  __device__ __forceinline__ const DropoutMask& mask() const { return mask_; }
  __device__ __forceinline__ void drop(Entry& entry, Index /*edge*/) const {
    entry.mask = mask_.factor(entry.edge, lane_.head);
  }

  __device__ __forceinline__ void add(State& sum, const Entry& entry, bool valid) const {
    const Pack<kPack> gathered = Io::unpack(entry.gathered);
    sum.add(gathered, valid ? entry.weight * entry.mask : 0.0F);
    if constexpr (kWeightGradients) {
      lane_.sum_into(op_.grad_weights, entry.edge, entry.mask * gathered.dot(values_), valid);
    }
  }

  __device__ __forceinline__ void finish(const State& sum) const {
    Io::store(op_.sums, lane_.element(row_), sum);
  }

 private:
  const Args& op_;
  Lane lane_;
  Index row_;
  Column<typename Io::Word> gathered_;
  DropoutMask mask_;
  Pack<kPack> values_{};
};

void gather(const Context& context, const Rows& rows, const GatherArgs& args) {
  const Shape& shape = args.forward.shape;
  const auto reduce = [&]<class Io>(Io) {
    with_flag(args.grad_weights != nullptr, [&](auto gradients) {
      reduce_rows<GatherRow<Io, decltype(gradients)::value>>(context, rows, shape.heads,
                                                             shape.width, args);
    });
  };
  with_access(shape, reduce, args.forward.values, args.gathered, args.sums);
}

}  // namespace

template <>
void run(const Context& context, const OnGraph<AggregateForward>& op) {
  gather(context, op.graph.incoming, {op.args, op.args.values, op.args.output, nullptr});
}

template <>
void run(const Context& context, const OnGraph<AggregateBackward>& op) {
  gather(context, op.graph.outgoing,
         {op.args.forward, op.args.grad_output, op.args.grad_values, op.args.grad_weights});
}

}  // namespace cugat::cuda
