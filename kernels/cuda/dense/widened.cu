// Between fp32 and bf16. A thread takes eight elements.
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {
namespace {

using BFloat8 = Access<__nv_bfloat16, 8>;

struct NarrowPack {
  Narrow op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    BFloat8::store(op.narrow, offset, load_floats<8>(op.wide, offset));
  }
};

struct WidenPack {
  Widen op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    store_floats(op.wide, offset, BFloat8::load(op.narrow, offset));
  }
};

}  // namespace

template <>
void run(const Context& context, const Narrow& op) {
  launch_packs<8>(context, op.rows, op.columns, NarrowPack{op});
}

template <>
void run(const Context& context, const Widen& op) {
  launch_packs<8>(context, op.rows, op.columns, WidenPack{op});
}

}  // namespace cugat::cuda
