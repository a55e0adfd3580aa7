// Gathering a batch's rows. They lie far apart, so each is fetched several rows ahead.
#include "kernels/base/runtime/half.h"
#include "kernels/cpu/runtime/for_each.h"
#include "kernels/cpu/runtime/simd.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

CUGAT_PORTABLE void copy_row(const RowStore& store, const float* from, float* to) {
  for (Index column = 0; column < store.columns; column += kLanes) {
    const Part part(store.columns - column);
    Floats values = part.load(from + column);
    if (store.mean != nullptr) {
      values = (values - part.load(store.mean + column)) * part.load(store.factor + column);
      values = values == values ? values : Floats{};  // NOLINT(misc-redundant-expression): not NaN.
    }
    part.store(to + column, values);
  }
}

CUGAT_PORTABLE void copy_row(const RowStore& store, const Float16* from, float* to) {
  Index column = 0;
#ifdef __F16C__
  for (; column + 8 <= store.columns; column += 8) {
    _mm256_storeu_ps(
        to + column,
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + column))));
  }
#endif
  for (; column < store.columns; ++column) to[column] = static_cast<float>(from[column]);
}

template <class T>
void gather_rows(const Context& context, const GatherRows& gather) {
  constexpr Index kAhead = 8;
  constexpr Index kLine = 64 / sizeof(T);
  const Index grain = larger(16384 / larger(gather.store.columns, 8), 1);
  for_each_range(context, gather.rows.live(), grain, [&](Index begin, Index end) {
    const GatherRows op = gather;
    for (Index row = begin; row < end; ++row) {
      const T* upcoming = op.store.find<T>(op.ids[row + smaller(kAhead, end - 1 - row)]);
      for (Index at = 0; at < op.store.columns; at += kLine) __builtin_prefetch(upcoming + at);
      __builtin_prefetch(upcoming + op.store.columns - 1);
      float* to = op.output + std::int64_t{row} * op.pitch + op.first_column;
      copy_row(op.store, op.store.find<T>(op.ids[row]), to);
      for (Index at = op.store.columns; at < op.end_column - op.first_column; ++at) to[at] = 0.0F;
    }
  });
}

}  // namespace

template <>
void run(const Context& context, const GatherRows& op) {
  op.store.half ? gather_rows<Float16>(context, op) : gather_rows<float>(context, op);
}

template <>
void run(const Context& context, const StoreRows& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
