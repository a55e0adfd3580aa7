#include "kernels/cpu/half.h"

#include <bit>

namespace cugat::cpu {
namespace {

using std::bit_cast;
using std::uint16_t;
using std::uint32_t;

constexpr uint32_t kInfinity = 0x7F800000;
constexpr uint32_t kExponentGap = (127 - 15) << 23;

float from_bf16(uint16_t half) { return bit_cast<float>(uint32_t{half} << 16); }

uint16_t to_bf16(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
  return static_cast<uint16_t>(((bits & 0x7FFFFFFF) > kInfinity ? 0x7FFFFFFF : rounded) >> 16);
}

float from_fp16(uint16_t half) {
  const uint32_t magnitude = half & 0x7FFFU;
  const uint32_t bits = magnitude < 0x400
                            ? bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                            : (magnitude << 13) + kExponentGap * (magnitude < 0x7C00 ? 1 : 2);
  return bit_cast<float>(bits | (half & 0x8000U) << 16);
}

uint16_t to_fp16(float value) {
  const uint32_t magnitude = bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  uint32_t half = (magnitude - kExponentGap + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  if (magnitude < bit_cast<uint32_t>(0x1p-14F)) {  // Adding 1/2 rounds to a multiple of 2^-24.
    half = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - bit_cast<uint32_t>(0.5F);
  }
  if (magnitude >= bit_cast<uint32_t>(0x1p16F)) half = magnitude > kInfinity ? 0x7E00 : 0x7C00;
  return static_cast<uint16_t>(half | (bit_cast<uint32_t>(value) >> 16 & 0x8000));
}

template <auto convert, class From, class To>
void convert_all(const Context& context, const From* from, To* to, std::int64_t count) {
  for_each_range(context, count, std::int64_t{1} << 15, [=](std::int64_t begin, std::int64_t end) {
#pragma omp simd
    for (std::int64_t i = begin; i < end; ++i) to[i] = convert(from[i]);
  });
}

}  // namespace

void widen(const Context& context, Precision precision, const void* from, float* to,
           std::int64_t count) {
  const auto* halves = static_cast<const uint16_t*>(from);
  if (precision == Precision::bf16) return convert_all<from_bf16>(context, halves, to, count);
  convert_all<from_fp16>(context, halves, to, count);
}

void narrow(const Context& context, Precision precision, const float* from, void* to,
            std::int64_t count) {
  auto* halves = static_cast<uint16_t*>(to);
  if (precision == Precision::bf16) return convert_all<to_bf16>(context, from, halves, count);
  convert_all<to_fp16>(context, from, halves, count);
}

}  // namespace cugat::cpu
