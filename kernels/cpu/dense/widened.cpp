#include "kernels/cpu/dense/widened.h"

#include "kernels/base/runtime/half.h"
#include "kernels/cpu/runtime/simd.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <class From, class To>
void convert(const Context& context, const void* from_array, void* to_array, std::int64_t count) {
  const auto* from = static_cast<const From*>(from_array);
  auto* to = static_cast<To*>(to_array);
  for_each_range(context, count, std::int64_t{1} << 15, [=](std::int64_t begin, std::int64_t end) {
#ifdef __F16C__  // GCC does not vectorise these two by itself.
    for (; std::is_same_v<From, Float16> && begin + 8 <= end; begin += 8) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + begin));
      _mm256_storeu_ps(reinterpret_cast<float*>(to + begin), _mm256_cvtph_ps(halves));
    }
    for (; std::is_same_v<To, Float16> && begin + 8 <= end; begin += 8) {
      const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from + begin));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + begin),
                       _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
#endif
#pragma omp simd
    for (std::int64_t i = begin; i < end; ++i) to[i] = static_cast<To>(from[i]);
  });
}

}  // namespace

template <>
void run(const Context& context, const Narrow& op) {
  convert<float, BFloat16>(context, op.wide, op.narrow, std::int64_t{op.rows} * op.columns);
}

template <>
void run(const Context& context, const Widen& op) {
  convert<BFloat16, float>(context, op.narrow, op.wide, std::int64_t{op.rows} * op.columns);
}

std::size_t Widened::bytes(const GraphView& graph, const Shape& shape, int copies) {
  Widened layout({}, graph, shape);
  for (int copy = 0; copy < copies && shape.precision != Precision::fp32; ++copy) {
    layout.arena_.take<float>(graph.sources, layout.columns_);
    layout.arena_.take<float>(graph.targets, layout.columns_);
  }
  return layout.arena_.bytes();
}

Widened::Widened(const Context& context, const GraphView& graph, const Shape& shape)
    : context_(context),
      precision_(shape.precision),
      columns_(std::int64_t{shape.heads} * shape.width),
      arena_(context.workspace) {
  arena_.take_bytes(Partials(nullptr, graph, shape).end);
}

float* Widened::read(const void* array, Index rows) {
  if (precision_ == Precision::fp32) return static_cast<float*>(const_cast<void*>(array));
  float* wide = arena_.take<float>(rows, columns_);
  const auto widen =
      precision_ == Precision::bf16 ? convert<BFloat16, float> : convert<Float16, float>;
  widen(context_, array, wide, rows * columns_);
  return wide;
}

void* Widened::write(void* array, Index rows, float* wide) {
  if (precision_ == Precision::fp32 || array == nullptr) return array;
  if (wide == nullptr) wide = arena_.take<float>(rows, columns_);
  results_[result_count_++] = {array, wide, rows};
  return wide;
}

void Widened::finish() const {
  const auto narrow =
      precision_ == Precision::bf16 ? convert<float, BFloat16> : convert<float, Float16>;
  for (int i = 0; i < result_count_; ++i) {
    narrow(context_, results_[i].wide, results_[i].array, results_[i].rows * columns_);
  }
}

}  // namespace cugat::cpu::CUGAT_ISA
