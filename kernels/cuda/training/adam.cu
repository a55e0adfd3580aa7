// Adam and the copy of the best parameters, each one launch over the flat parameters. Whether they
// act is read from the run's state, so a replay of the epoch needs no new arguments.
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {
namespace {

struct UpdatePack {
  Adam op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    if (op.schedule.stopped(*op.schedule.state)) return;
    const Pack<4> gradients = Float4::load(op.gradients, offset);
    Pack<4> parameters = Float4::load(op.parameters, offset);
    Pack<4> means = Float4::load(op.means, offset);
    Pack<4> squares = Float4::load(op.squares, offset);
    const float step = op.step_size();
    const float decay = offset < op.decayed ? op.l2 : 0.0F;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      op.update(parameters[i], means[i], squares[i], gradients[i], decay, step);
    }
    Float4::store(op.parameters, offset, parameters);
    Float4::store(op.means, offset, means);
    Float4::store(op.squares, offset, squares);
    if (op.averages != nullptr) {
      const float rate = op.average_rate();
      Float4::store(op.averages, offset,
                    Float4::load(op.averages, offset) * (1.0F - rate) + parameters * rate);
    }
    if (offset == 0) op.catch_up();
  }
};

struct KeepPack {
  KeepBest op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    if (op.due()) Float4::store(op.best, offset, Float4::load(op.parameters, offset));
  }
};

}  // namespace

template <>
void run(const Context& context, const Adam& op) {
  launch_packs(context, 1, op.size, UpdatePack{op});
}

template <>
void run(const Context& context, const KeepBest& op) {
  launch_packs(context, 1, op.size, KeepPack{op});
}

}  // namespace cugat::cuda
