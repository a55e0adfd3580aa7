#include "bench/native/best_table.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

namespace cugat::bench {
namespace {

auto settings(const LaunchShape& shape) {
  return std::tuple(shape.block_threads, shape.packed_edges, shape.chunk_edges);
}

double sum_of_logs(std::span<const Sweep> sweeps, std::size_t candidate) {
  double sum = 0;
  for (const Sweep& sweep : sweeps) sum += std::log(sweep.seconds[candidate]);
  return sum;
}

LaunchShape best_shape(std::span<const Sweep> sweeps, Index max_edges) {
  const std::vector<LaunchShape> shapes = candidate_shapes();
  std::size_t best = 0;
  for (std::size_t i = 1; i < shapes.size(); ++i) {
    if (sum_of_logs(sweeps, i) < sum_of_logs(sweeps, best)) best = i;
  }
  return {max_edges, shapes[best].block_threads, shapes[best].packed_edges,
          shapes[best].chunk_edges};
}

}  // namespace

std::vector<LaunchShape> candidate_shapes() {
  std::vector<LaunchShape> shapes(kLaunchShapes.begin(), kLaunchShapes.end());
  for (const int threads : {64, 128, 256}) {
    for (const Index packed : {16, 32, 64, 128, 256}) {
      for (const Index chunk : {256, 512, 1024, 2048, 4096}) {
        const LaunchShape shape{0, threads, packed, chunk};
        if (std::ranges::count(shapes, settings(shape), settings) == 0) shapes.push_back(shape);
      }
    }
  }
  return shapes;
}

double mean_seconds(const std::vector<Sweep>& sweeps, const LaunchShapes& tuning) {
  const std::vector<LaunchShape> shapes = candidate_shapes();
  double sum = 0;
  for (const Sweep& sweep : sweeps) {
    const auto shape =
        std::ranges::find(shapes, settings(launch_shape(tuning, sweep.edges)), settings);
    sum += std::log(sweep.seconds.at(shape - shapes.begin()));
  }
  return std::exp(sum / static_cast<double>(sweeps.size()));
}

LaunchShapes best_table(std::vector<Sweep> sweeps) {
  constexpr Index kAnySize = kLaunchShapes.back().max_edges;
  std::ranges::sort(sweeps, {}, &Sweep::edges);
  const std::span<const Sweep> all(sweeps);
  LaunchShapes best{best_shape(all, kLaunchShapes.front().max_edges), best_shape(all, kAnySize)};
  for (std::size_t small = 1; small < all.size(); ++small) {
    const auto between =
        static_cast<Index>(std::sqrt(1.0 * all[small - 1].edges * all[small].edges));
    const LaunchShapes parted{best_shape(all.first(small), between),
                              best_shape(all.subspan(small), kAnySize)};
    if (mean_seconds(sweeps, parted) < mean_seconds(sweeps, best)) best = parted;
  }
  return best;
}

}  // namespace cugat::bench
