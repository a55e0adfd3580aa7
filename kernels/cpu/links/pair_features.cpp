#include "kernels/cpu/runtime/for_each.h"
#include "kernels/cpu/runtime/simd.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// asinh(x) / 2, within 2e-7 or an ulp or two, for |x| below 1e19.
CUGAT_PORTABLE Floats half_asinh(Floats x) {
  const Floats size = x < 0.0F ? -x : x;
  Floats sum = size * size + 1.0F;
  for (int lane = 0; lane < kLanes; ++lane) sum[lane] = __builtin_sqrtf(sum[lane]);
  sum += size;
  // sum = 2^exponent x m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)).
  const Ints exponent = (bits_as<Ints>(sum) - 0x3F3504F3) >> 23;
  const auto m = bits_as<Floats>(bits_as<Ints>(sum) - (exponent << 23));
  const Floats t = (m - 1.0F) / (m + 1.0F), s = t * t;
  const Floats half = __builtin_convertvector(exponent, Floats) * 0.34657359F +
                      t * ((((s * (1.0F / 9) + 1.0F / 7) * s + 0.2F) * s + 1.0F / 3) * s + 1.0F);
  return x < 0.0F ? -half : half;
}

}  // namespace

template <>
void run(const Context& context, const DescribePairs& described) {
  for_each_range(context, described.pairs.count, 512, [&](Index begin, Index end) {
    const DescribePairs op = described;
    float* const rows = op.features + std::int64_t{begin} * op.pitch;
    const Index cells = (end - begin) * op.pitch;
    __builtin_memset(rows, 0, cells * sizeof(float));
    for (Index index = begin; index < end; ++index) {
      const DescribePairs::Pair pair = op.pair(index);
      if (pair.other_place < 0) continue;
      op.write(pair,
               dot(op.query_vectors.of(pair.query), op.other_vectors.of(pair.other), op.width),
               op.shared(pair, Turn{}), rows + std::int64_t{index - begin} * op.pitch);
    }
    for (Index cell = 0; cell < cells; cell += kLanes) {
      const Part part(cells - cell);
      part.store(rows + cell, half_asinh(part.load(rows + cell)));
    }
  });
}

template <>
void run(const Context& context, const PickVectors& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
