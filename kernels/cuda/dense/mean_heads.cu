// The mean of a layer's heads, and its backward pass. A thread takes four elements of the mean.
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {
namespace {

/// Where element `offset` of [rows, width] lies in the first head of [rows, heads, width].
__device__ __forceinline__ std::int64_t in_first_head(std::int64_t offset, Index heads,
                                                      Index width) {
  return offset / width * heads * width + offset % width;
}

struct AveragePack {
  MeanHeads op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    const float* input = op.input + in_first_head(offset, op.heads, op.width);
    Pack<4> sum{};
    for (Index head = 0; head < op.heads; ++head, input += op.width)
      sum.add(Float4::load(input, 0));
    Float4::store(op.mean, offset, sum * (1.0F / static_cast<float>(op.heads)));
  }
};

struct SpreadPack {
  MeanHeadsBackward op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    float* result = op.grad_input + in_first_head(offset, op.heads, op.width);
    const Pack<4> share =
        Float4::load(op.grad_mean, offset) * (1.0F / static_cast<float>(op.heads));
    for (Index head = 0; head < op.heads; ++head, result += op.width)
      Float4::store(result, 0, share);
  }
};

}  // namespace

template <>
void run(const Context& context, const MeanHeads& op) {
  launch_packs(context, op.rows, op.width, AveragePack{op});
}

template <>
void run(const Context& context, const MeanHeadsBackward& op) {
  launch_packs(context, op.rows, op.width, SpreadPack{op});
}

}  // namespace cugat::cuda
