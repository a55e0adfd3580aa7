#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

constexpr std::int64_t kGrain = 8192;

}  // namespace

template <>
void run(const Context& context, const Adam& op) {
  if (op.schedule.stopped(*op.schedule.state)) return;
  op.catch_up();
  const float step = op.step_size();
  for_each_range(context, op.size, kGrain, [&](std::int64_t begin, std::int64_t end) {
    const auto update = [op, step](std::int64_t first, std::int64_t last, float decay) {
#pragma omp simd
      for (std::int64_t i = first; i < last; ++i) {
        op.update(op.parameters[i], op.means[i], op.squares[i], op.gradients[i], decay, step);
      }
    };
    update(begin, smaller(end, op.decayed), op.l2);
    update(larger(begin, op.decayed), end, 0.0F);
    if (op.averages == nullptr) return;
    const float rate = op.average_rate();
#pragma omp simd
    for (std::int64_t i = begin; i < end; ++i)
      op.averages[i] = op.averages[i] * (1.0F - rate) + op.parameters[i] * rate;
  });
}

template <>
void run(const Context& context, const KeepBest& op) {
  if (!op.due()) return;
  for_each_range(context, op.size, kGrain, [&](std::int64_t begin, std::int64_t end) {
    __builtin_memcpy(op.best + begin, op.parameters + begin, (end - begin) * sizeof(float));
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
