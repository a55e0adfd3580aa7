#include "bench/native/workload.h"

#include <cstring>

#include "bench/native/gpu.h"
#include "bench/native/inputs.h"
#include "bench/native/reference.h"
#include "kernels/base/runtime/half.h"

namespace cugat::bench {
namespace {

/// Multiples of 1/64 in [-1, 1).
std::vector<float> draw(std::size_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = static_cast<float>(split_mix(seed, i) % 128) / 64 - 1;
  }
  return values;
}

template <class T>
void store_as(std::span<const float> values, std::byte* to) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<T>(values[i]);
    std::memcpy(to + i * sizeof(T), &element, sizeof(T));
  }
}

}  // namespace

Graph::Graph(const Rig& rig, Csr graph) : host(std::move(graph)), reach(nodes()) {
  Engine& backend = rig.engine();
  skip_unless_fits(48.0 * edges() + 64.0 * nodes(), backend.free_bytes());
  for (Index target = 0; target < nodes(); ++target) {
    const auto row = sources_of(host, target);
    for (const Index source : row) reach[source] += std::ssize(row);
  }

  rig.meter().forget_peak();
  Adjacency incoming{nodes(), backend.upload(host.row_offsets), backend.upload(host.sources)};
  const CsrView view{nodes(), nodes(), edges(), incoming.row_offsets.data(),
                     incoming.neighbours.data()};
  const auto time_plan = [&] { return wall_seconds([&] { backend.plan(view); }); };
  plan_seconds = std::min(time_plan(), time_plan());  // The first call loads the kernels.
  plan_bytes = rig.meter().peak() - rig.meter().held();
  topology = backend.make_topology(std::move(incoming), /*transpose=*/true);
  plan = backend.plan_prefix(topology, nodes(), nodes());
}

Pattern::Pattern(Index nodes, const Shape& shape, std::uint64_t seed)
    : nodes_(nodes),
      period_(std::min(nodes, 1021)),
      shape_(shape),
      rows_(draw(static_cast<std::size_t>(period_) * shape.heads * shape.width, seed)) {}

Buffer<std::byte> Pattern::upload(Engine& backend, bool head_major) const {
  const Index planes = head_major ? shape_.heads : 1;
  const Index columns = shape_.heads / planes * shape_.width;
  const std::size_t row_bytes = columns * element_bytes(shape_.precision);
  const std::size_t plane_bytes = nodes_ * row_bytes;
  Buffer<std::byte> array = backend.allocate<std::byte>(planes * plane_bytes);
  std::vector<std::byte> period(period_ * row_bytes);
  for (Index plane = 0; plane < planes; ++plane) {
    for (Index node = 0; node < period_; ++node) {
      std::byte* row = &period[node * row_bytes];
      const std::span values(at(node, plane), columns);
      if (shape_.precision == Precision::fp32) store_as<float>(values, row);
      if (shape_.precision == Precision::bf16) store_as<BFloat16>(values, row);
      if (shape_.precision == Precision::fp16) store_as<Float16>(values, row);
    }
    backend.copy_to_device(array.data() + plane * plane_bytes, period.data(), period.size());
    repeat(backend, array.data() + plane * plane_bytes, period.size(), plane_bytes);
  }
  return array;
}

Workload::Workload(const Rig& on, const Graph& over, const Shape& of)
    : rig(on),
      graph(over),
      shape(of),
      source_scores(draw(static_cast<std::size_t>(graph.nodes()) * shape.heads, 1)),
      target_scores(draw(source_scores.size(), 2)),
      values(graph.nodes(), shape, 3),
      grad_output(graph.nodes(), shape, 4) {
  for (float& score : target_scores) score += 1.0F / 128;  // No sum is then on LeakyReLU's kink.
  targets = sample_targets(*this);
  sources = sample_sources(*this);
}

void repeat(Engine& backend, std::byte* to, std::size_t period, std::size_t bytes) {
  for (std::size_t done = period; done < bytes; done *= 2) {
    const std::size_t more = std::min(done, bytes - done);
    if (backend.on_cpu()) {
      std::memcpy(to + done, to, more);
    } else {
      gpu::enqueue_copy(backend, to + done, to, more);
    }
  }
}

}  // namespace cugat::bench
