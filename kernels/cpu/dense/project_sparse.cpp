// The projection of sparse features. Dropout is drawn for a vector of entries at once, and only the
// entries that it keeps have their rows gathered.
#include "kernels/cpu/attention/pieces.h"
#include "kernels/cpu/dense/scores.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <bool kTransposed>
struct SparseProduct {
  Rows rows;
  const float* features;
  const float* gathered;  ///< [neighbours, heads, width]
  DropoutMask mask;

  template <class S>
  CUGAT_PORTABLE ValuesOf<S> operator()(const S& strip, const WorkItem& item) const {
    ValuesOf<S> sum{};
    const auto add = [&](Index entry) {
      sum += strip.load(gathered, rows.neighbours[entry]) * features[rows.edge(entry)];
    };
    if (!mask.active()) {
      for (Index entry = item.begin; entry < item.end; ++entry) add(entry);
      return sum;
    }
    // The kept entries are listed without a branch, since half of those would be mispredicted.
    constexpr Index kRun = 256;
    Index kept[kRun];
    const auto row = static_cast<std::uint32_t>(item.row);
    for (Index first = item.begin; first < item.end;) {
      Index count = 0;
      for (; first < item.end && count <= kRun - kLanes;
           first += smaller<Index>(kLanes, item.end - first)) {
        const Index left = item.end - first;
        const auto others = bits_as<Words>(Part(left).load(rows.neighbours + first));
        const Ints keeps = kTransposed ? mask.keeps(others, row) : mask.keeps(row, others);
        count += list_true_lanes(keeps & (lane_numbers() < left), first, kept + count);
      }
      for (Index at = 0; at < count; ++at) add(kept[at]);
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
  for_each_row<Strips::wide>(context, product.rows, op.output.heads, op.output.width,
                             [=](const auto& strip, const WorkItem& item) CUGAT_INLINED {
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
  const Shape shape = shape_of(op);
  const Summed sums(op.grad_weight, Partials(context.workspace, walk.graph, shape).sums[0], shape);
  for_each_piece<Strips::wide>(
      context, product.rows, 1, op.heads * op.width,
      [product, sums](const auto& strip, const WorkItem& item)
          CUGAT_INLINED { strip.store(sums.of(item), 0, product(strip, item)); });
  sums.add_pieces(context, product.rows);
}

}  // namespace cugat::cpu::CUGAT_ISA
