// The projection of sparse features. Dropout is drawn for a vector of entries at once, and only the
// entries that it keeps have their rows gathered.
#include "kernels/cpu/scores.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <bool kTransposed>
struct SparseProduct {
  Rows rows;
  const float* features;
  const float* gathered;  ///< [neighbours, heads, width]
  DropoutMask mask;

  template <int N>
  CUGAT_PORTABLE Block<N> operator()(const Strip<N>& strip, const WorkItem& item) const {
    Block<N> sum{};
    const auto add = [&](Index entry) {
      sum += strip.load(gathered, rows.neighbours[entry]) * features[rows.edge(entry)];
    };
    if (!mask.active()) {
      for (Index entry = item.begin; entry < item.end; ++entry) add(entry);
      return sum;
    }
    const auto row = static_cast<std::uint32_t>(item.row);
    for (Index left = item.end - item.begin; left > 0; left -= kLanes) {
      const Index first = item.end - left;
      const auto others = bits_as<Words>(Part(left).load(rows.neighbours + first));
      const Ints keeps = kTransposed ? mask.keeps(others, row) : mask.keeps(row, others);
      for (unsigned kept = true_lanes(keeps & (lane_numbers() < left)); kept; kept &= kept - 1) {
        add(first + __builtin_ctz(kept));
      }
    }
    return sum * mask.scale();
  }
};

}  // namespace

template <>
void run(const Context& context, const OnGraph<ProjectSparse>& walk) {
  const ProjectSparse& op = walk.args;
  const SparseProduct<false> product{walk.graph.incoming, op.input.values, op.weight,
                                     DropoutMask(op.input.dropout)};
  const ScoreRow score{op.output};
  for_each_row(context, product.rows, op.output.heads, op.output.width,
               [=](const auto& strip, const WorkItem& item) {
                 const auto block = product(strip, item);
                 strip.store(score.output.projected, item.row, block);
                 score(strip, item.row, block);
               });
}

template <>
void run(const Context& context, const OnGraph<ProjectSparseBackward>& walk) {
  const ProjectSparseBackward& op = walk.args;
  const SparseProduct<true> product{walk.graph.outgoing, op.input.values, op.grad_projected,
                                    DropoutMask(op.input.dropout)};
  for_each_row(context, product.rows, 1, op.heads * op.width,
               [product, result = op.grad_weight](const auto& strip, const WorkItem& item) {
                 strip.store(result, item.row, product(strip, item));
               });
}

}  // namespace cugat::cpu::CUGAT_ISA
