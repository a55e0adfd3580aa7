#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const MeanHeads& op) {
  map_rows(context, op.rows, 1, op.width, [op](const auto& strip, Index row) {
    const float* heads = op.input + std::int64_t{row} * op.heads * op.width;
    auto sum = strip.load(heads, 0);
    for (Index head = 1; head < op.heads; ++head) sum += strip.load(heads, head);
    strip.store(op.mean, row, sum * (1.0F / static_cast<float>(op.heads)));
  });
}

template <>
void run(const Context& context, const MeanHeadsBackward& op) {
  map_rows(context, op.rows, 1, op.width, [op](const auto& strip, Index row) {
    float* heads = op.grad_input + std::int64_t{row} * op.heads * op.width;
    const auto share = strip.load(op.grad_mean, row) * (1.0F / static_cast<float>(op.heads));
    for (Index head = 0; head < op.heads; ++head) strip.store(heads, head, share);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
