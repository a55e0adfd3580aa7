// The projection of edge features onto one strip, and its backward pass.
#pragma once

#include "kernels/cpu/attention/edge_runs.h"

namespace cugat::cpu::CUGAT_ISA {

template <int N, bool kWhole>
CUGAT_PORTABLE Block<N> project_edge(const Strip<N, kWhole>& strip, const EdgeFeatures& features,
                                     std::int64_t edge) {
  Block<N> sum{};
  for (Index feature = 0; feature < features.count; ++feature) {
    sum += strip.load(features.weight, feature) * features.values[edge * features.count + feature];
  }
  return sum;
}

/// From the gradients of a run's projections, adds to `grad.weight` and gives `grad.values`. The
/// strips of an edge must come in order.
template <int N, bool kWhole, class EdgeAt>
CUGAT_PORTABLE void project_edges_backward(const Strip<N, kWhole>& strip,
                                           const EdgeFeatures& features,
                                           const EdgeFeatureGradients& grad, Index edges,
                                           EdgeAt edge_at, const Block<N>* grad_projected) {
  const bool first_strip = strip.head() == 0 && strip.first_slice();
  for (Index feature = 0; feature < features.count; ++feature) {
    const auto cell = [&](Index i) { return std::int64_t{edge_at(i)} * features.count + feature; };
    Block<N> sum{};
    for (Index i = 0; i < edges; ++i) sum += grad_projected[i] * features.values[cell(i)];
    strip.store(grad.weight, feature, strip.load(grad.weight, feature) + sum);
    if (grad.values == nullptr) continue;
    const Block<N> weight = strip.load(features.weight, feature);
    for (Index i = 0; i < edges; ++i) {
      float& grad_value = grad.values[cell(i)];
      grad_value = (first_strip ? 0.0F : grad_value) + (grad_projected[i] * weight).total()[0];
    }
  }
}

/// A sum over all edges, of `size` numbers. The edges are cut into slabs in a way that does not
/// depend on the threads; each slab sums for itself, and the slabs are then added in order.
class SlabSums {
 public:
  CUGAT_PORTABLE SlabSums(void* block, std::int64_t edges, std::int64_t size)
      : sums_(static_cast<float*>(block)),
        size_(size),
        pitch_(round_up<std::int64_t>(size + 1, 16)) {
    const std::int64_t fitting = smaller(kMaxCount, kMaxFloats / pitch_);
    count_ = static_cast<Index>(larger<std::int64_t>(smaller(edges / kMinEdges, fitting), 1));
  }

  CUGAT_PORTABLE Index count() const { return count_; }
  CUGAT_PORTABLE std::size_t bytes() const { return count_ * pitch_ * sizeof(float); }

  CUGAT_PORTABLE float* of(Index slab) const { return sums_ + slab * pitch_; }
  /// The slab's sums, set to zero.
  CUGAT_PORTABLE float* start(Index slab) const {
    return static_cast<float*>(__builtin_memset(of(slab), 0, size_ * sizeof(float)));
  }

  /// The totals of `count` sums from `first` on.
  CUGAT_PORTABLE void add_up(const Context& context, std::int64_t first, std::int64_t count,
                             float* totals) const {
    for_each_range(context, count, std::int64_t{1024}, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; i += kLanes) {
        const Part part(static_cast<Index>(end - i));
        Floats total{};
        for (Index slab = 0; slab < count_; ++slab) {
          total += part.load(of(slab) + first + i);
        }
        part.store(totals + i, total);
      }
    });
  }

 private:
  static constexpr std::int64_t kMinEdges = 512;
  static constexpr std::int64_t kMaxCount = 512;
  static constexpr std::int64_t kMaxFloats = 1 << 22;

  float* sums_;
  std::int64_t size_;
  std::int64_t pitch_;  ///< Whole cache lines, and never none.
  Index count_;
};

}  // namespace cugat::cpu::CUGAT_ISA
