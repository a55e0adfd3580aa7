// The layer on cuSPARSE, with every advantage that we can think of giving it:
//
//   forward    weights = softmax(logits)           output      = SpMM(weights, values)
//   backward   weights again, transposed           grad values = SpMM(weights^T, grad output)
//              SDDMM(grad output, values), then the gradients of the logits and of the scores
//
// Features arrive and leave head-major, as cuSPARSE likes them, at no charge. The logits are never
// stored, nothing is permuted, and the steps between the products use our balanced work lists.
#include "bench/native/cusparse_products.h"
#include "bench/native/gpu.h"
#include "kernels/cuda/attention/rows.cuh"
#include "kernels/cuda/attention/softmax_state.cuh"

namespace cugat::bench::gpu {
namespace {

using cuda::Lane;
using cuda::Pack;

struct EdgeArgs {
  Scores scores;
  Index heads;
  Index nodes;
  Index edges;
  std::int64_t stride;  ///< Between heads, in the head-major edge arrays.
  float* log_sums;      ///< [nodes, heads]: the logarithm of each softmax's denominator.

  __device__ __forceinline__ float logit(std::int64_t source, std::int64_t target) const {
    const float score = scores.source[source] + scores.target[target];
    return score * leaky_slope(score, scores.negative_slope);
  }
};

struct LogSums {
  using Args = EdgeArgs;
  using State = cuda::SoftmaxState;
  using Entry = float;
  static constexpr int kPack = 1;

  __device__ __forceinline__ LogSums(const Args& args, Index row, const Lane& place)
      : op(args), lane(place), target(place.score(row)) {}
  __device__ __forceinline__ float load(Index source, Index /*edge*/) const {
    return op.logit(lane.score(source), target);
  }
  __device__ __forceinline__ void add(State& state, float logit, bool valid) const {
    state.add(valid ? logit : -INFINITY);
  }
  __device__ __forceinline__ void finish(const State& state) const {
    op.log_sums[target] = state.sum == 0.0F ? 0.0F : state.highest + logf(state.sum);
  }

  const Args& op;
  Lane lane;
  std::int64_t target;
};

/// weights: [heads, stride]
__global__ void write_weights(bool dependent, const EdgeArgs op, const Index* __restrict__ sources,
                              const Index* __restrict__ targets, float* __restrict__ weights) {
  cuda::await_turn(dependent);
  const std::int64_t edge = cuda::element_index();
  if (edge >= op.edges) return;
  const std::int64_t source = std::int64_t{sources[edge]} * op.heads;
  const std::int64_t target = std::int64_t{targets[edge]} * op.heads;
#pragma unroll 4
  for (Index head = 0; head < op.heads; ++head) {
    weights[head * op.stride + edge] =
        __expf(op.logit(source + head, target + head) - op.log_sums[target + head]);
  }
}

/// grad output . output, which is what softmax's backward subtracts, without reading an edge.
struct Dots {
  struct Args {
    const float* grad_output;  ///< [heads * nodes, width]
    const float* output;       ///< [heads * nodes, width]
    float* dots;               ///< [heads * nodes]
  };
  static constexpr int kPack = 4;
  static constexpr int kSums = 1;

  __device__ __forceinline__ Dots(const Args& args, Index row, const Lane& lane)
      : op(args), element(lane.element(row)) {}
  __device__ __forceinline__ Pack<1> finish() const {
    const float4 a = *reinterpret_cast<const float4*>(op.grad_output + element);
    const float4 b = *reinterpret_cast<const float4*>(op.output + element);
    Pack<1> sum{};
    sum[0] = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    return sum;
  }
  static __device__ __forceinline__ void close(const Args& op, Index row, const Lane& /*lane*/,
                                               const Pack<1>& sum) {
    op.dots[row] = sum[0];
  }

  const Args& op;
  std::int64_t element;
};

/// weights and grad_weights: [heads, stride]. dots: [heads, nodes]. grad_logits: [edges, heads],
/// so that the sums by source read whole sectors.
__global__ void write_grad_logits(bool dependent, const EdgeArgs op,
                                  const Index* __restrict__ targets,
                                  const float* __restrict__ weights,
                                  const float* __restrict__ grad_weights,
                                  const float* __restrict__ dots, float* __restrict__ grad_logits) {
  cuda::await_turn(dependent);
  const std::int64_t element = cuda::element_index();
  const std::int64_t edge = element / op.heads;
  const std::int64_t head = element % op.heads;
  if (edge >= op.edges) return;
  const std::int64_t entry = head * op.stride + edge;
  grad_logits[element] =
      weights[entry] * (grad_weights[entry] - dots[head * op.nodes + targets[edge]]);
}

struct Storage {
  Buffer<std::byte> workspace;
  Buffer<Index> targets;             ///< Of each edge.
  Buffer<Index> transposed_sources;  ///< Of each entry of the transpose.
  Buffer<float> log_sums, weights;
  Buffer<float> spare;  ///< The transposed weights, and later the weights' gradient.
  Buffer<float> dots, grad_logits;
};

float* floats(const Buffer<std::byte>& buffer) { return reinterpret_cast<float*>(buffer.data()); }

Buffer<float> zeros(cuda::CudaEngine& backend, std::size_t size) {
  Buffer<float> buffer = backend.allocate<float>(size);
  cuda::check(cudaMemsetAsync(buffer.data(), 0, size * sizeof(float), backend.stream()),
              "cudaMemsetAsync");
  return buffer;
}

}  // namespace

std::vector<Stage> cusparse_pipeline(const Workload& workload, const Arrays& arrays) {
  auto& backend = static_cast<cuda::CudaEngine&>(workload.rig.engine());
  const GraphPlan plan = workload.graph.plan;
  const Shape shape = workload.shape;
  const Adjacency& incoming = workload.graph.topology->incoming;
  const Adjacency& outgoing = *workload.graph.topology->outgoing;
  const std::int64_t stride = ceil_div<std::int64_t>(plan.edges(), 4) * 4;
  const std::size_t edge_values = stride * shape.heads;

  const auto held = std::make_shared<Storage>();
  held->workspace = backend.allocate<std::byte>(backend.workspace_bytes(plan, {shape.heads}));
  held->targets = backend.entry_rows(incoming);
  held->log_sums = backend.allocate<float>(workload.target_scores.size());
  held->weights = zeros(backend, edge_values);
  const cuda::Context context{backend.stream(), held->workspace.data(), &backend};
  const EdgeArgs op{arrays.scores(), shape.heads, plan.targets(),
                    plan.edges(),    stride,      held->log_sums.data()};

  std::vector<Stage> stages{
      {"softmax",
       [=, sources = incoming.neighbours.data()] {
         cuda::reduce_rows<LogSums>(context, plan.data().view.incoming, op.heads, 1, op);
         cuda::launch_elements(write_weights, op.edges, context, op, sources, held->targets.data(),
                               held->weights.data());
       }},
      {"spmm", multiply(backend, {incoming, shape, held->weights.data(), stride},
                        floats(arrays.values), floats(arrays.output))}};
  if (!arrays.has_gradients()) return stages;

  held->transposed_sources = backend.entry_rows(outgoing);
  held->spare = zeros(backend, edge_values);
  held->dots = backend.allocate<float>(held->log_sums.size());
  held->grad_logits = backend.allocate<float>(edge_values);
  const Dots::Args dots{floats(arrays.grad_output), floats(arrays.output), held->dots.data()};
  const EdgeLogitsBackward sums{op.heads, op.scores, held->grad_logits.data(),
                                arrays.grad_scores()};

  stages.push_back({"softmax-transposed", [=, targets = outgoing.neighbours.data()] {
                      cuda::launch_elements(write_weights, op.edges, context, op,
                                            held->transposed_sources.data(), targets,
                                            held->spare.data());
                    }});
  stages.push_back(
      {"spmm-transposed", multiply(backend, {outgoing, shape, held->spare.data(), stride},
                                   floats(arrays.grad_output), floats(arrays.grad_values))});
  stages.push_back({"sddmm", sample_products(backend, {incoming, shape, held->spare.data(), stride},
                                             floats(arrays.grad_output), floats(arrays.values))});
  stages.push_back({"softmax-backward", [=] {
                      cuda::map_rows<Dots>(context, op.heads * op.nodes, 1, shape.width, dots);
                      cuda::launch_elements(write_grad_logits, std::int64_t{op.edges} * op.heads,
                                            context, op, held->targets.data(), held->weights.data(),
                                            held->spare.data(), held->dots.data(),
                                            held->grad_logits.data());
                    }});
  stages.push_back({"logits-backward", [=, &backend] {
                      backend.enqueue(OnGraph{plan.data().view, sums}, context.workspace);
                    }});
  return stages;
}

}  // namespace cugat::bench::gpu
