// Zeroes a random share of a matrix's rows. A thread takes four elements.
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {
namespace {

struct HidePack {
  HideRows op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    const bool shown = op.shows(static_cast<Index>(offset / op.columns));
    Float4::store(op.output, offset, shown ? Float4::load(op.input, offset) : Pack<4>{});
  }
};

}  // namespace

template <>
void run(const Context& context, const HideRows& op) {
  launch_packs(context, op.rows, op.columns, HidePack{op});
}

}  // namespace cugat::cuda
