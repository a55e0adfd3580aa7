// That a variant runs when it is chosen, and only then, as the emulated device counts it.
#include "kernels/cuda/runtime/engine.h"
#include "tests/emulator/emulator.h"
#include "tests/ops/expect.h"
#include "tests/ops/variants.h"

namespace cugat::test {
namespace {

using emulator::Counters;

/// The counters that a small layer and a TF32 product move.
std::vector<std::string> techniques_used(const Tuning& tuning) {
  cuda::CudaEngine device({}, tuning, {.tf32 = true});
  const Problem problem = random_problem(hub_edges({30}, 5, 5), {.shape = {8, 8}});
  Layer layer(device, problem);
  const Buffer<float> numbers = device.upload(std::vector<float>(72));
  float* const product = numbers.data() + 64;
  const Counters before = emulator::counters();
  layer.solve(Kernels::fused);
  device.enqueue(
      ProjectDense{8,
                   numbers.data(),
                   numbers.data(),
                   {.rows = 1, .heads = 1, .width = 8, .projected = product, .values = product}},
      nullptr);
  device.synchronize();
  const Counters after = emulator::counters();
  EXPECT_EQ(after.persisting_lines, 0);
  EXPECT_EQ(emulator::take_fault(), "");

  std::vector<std::string> used;
  for (const auto& [name, counter] : {std::pair{"dependent", &Counters::dependent_launches},
                                      {"async", &Counters::async_copies},
                                      {"streaming", &Counters::streaming_stores},
                                      {"persisting", &Counters::persisting_marks},
                                      {"tensor", &Counters::tensor_products}}) {
    if (after.*counter > before.*counter) used.emplace_back(name);
  }
  return used;
}

using Names = std::vector<std::string>;

TEST(EmulatedVariants, ThePlainPathUsesNone) {
  EXPECT_EQ(techniques_used(for_any_graph()), Names{});
}

TEST(EmulatedVariants, ASmallGraphTakesThePlainWalk) {
  EXPECT_EQ(techniques_used(with_every_variant({})), (Names{"dependent", "tensor"}));
}

TEST(EmulatedVariants, EachIsUsedWhereTheCardTheBuildAndTheDriverHaveIt) {
  const auto used_on = [](const emulator::Settings& card) {
    const emulator::ScopedSettings scoped(card);
    return techniques_used(with_every_variant(for_any_graph()));
  };
  const Names on_ampere{"async", "streaming", "persisting", "tensor"};
  EXPECT_EQ(used_on({}), (Names{"dependent", "async", "streaming", "persisting", "tensor"}));
  EXPECT_EQ(used_on({.architecture = 86}), on_ampere);
  EXPECT_EQ(used_on({.architecture = 75}), Names{"streaming"});
  EXPECT_EQ(used_on({.architecture = 100, .ptx_architecture = 75}), Names{"streaming"});
  if (CUDART_VERSION < 13000) {
    EXPECT_EQ(used_on({.driver_version = 12020}), on_ampere);
  }
}

TEST(EmulatedVariants, AShortRowPrefetchesForOneFurtherDownTheList) {
  constexpr Index kLater = 100, kRows = 2 * cuda::kPrefetchedRows + kLater;
  Edges loops{kRows, kRows, std::vector<Index>(kRows)};
  std::iota(loops.from.begin(), loops.from.end(), 0);
  loops.to = loops.from;
  cuda::CudaEngine device({});
  const Problem problem = random_problem(loops, {.shape = {1, 4}});  // One lane for a row.
  Layer layer(device, problem);
  const std::int64_t before = emulator::counters().prefetches;
  layer.run(layer.attention_forward());
  device.synchronize();
  EXPECT_EQ(emulator::counters().prefetches - before, (kRows - cuda::kPrefetchedRows) + kLater);
}

}  // namespace
}  // namespace cugat::test
