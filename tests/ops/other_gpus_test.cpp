// Older drivers, older cards and cuBLAS's limits, as the emulated device knows them.
#include <array>

#include "kernels/base/runtime/limits.h"
#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/engine.h"
#include "tests/emulator/emulator.h"
#include "tests/ops/expect.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

constexpr int kToolkitMajor = CUDART_VERSION / 1000;

TEST(OtherGpus, ADriverThatIsTooOldIsToldWhichToInstall) {
  const emulator::ScopedSettings old({.driver_version = 1000 * (kToolkitMajor - 1) + 20});
  EXPECT_ERROR(cuda_backend(), text("the driver supports CUDA ", kToolkitMajor - 1, ".2"));
  EXPECT_ERROR(cuda_backend(), kToolkitMajor == 12 ? "driver R530" : "driver R580");
}

TEST(OtherGpus, AGraphIsMeasuredOnAnEarlyDriverOfTheToolkitsVersion) {
  const emulator::ScopedSettings early({.driver_version = 1000 * kToolkitMajor + 20});
  cuda::CudaEngine device({});
  const Problem problem = random_problem(random_edges(4, 4, 9), {});
  Layer layer(device, problem);
  const GraphSize size =
      cuda::CapturedGraph(device.stream(), [&] { layer.enqueue(Kernels::fused); }).size();
  EXPECT_EQ(size.nodes, 3);
  EXPECT_EQ(size.longest_chain, 3);
  EXPECT_EQ(emulator::take_fault(), "");
}

TEST(OtherGpus, Bf16ProductsStayInFp32BelowSm80) {
  constexpr float kFine = 1 + 0x1p-12F;  // bf16 rounds it to 1.
  const auto product_on = [&](int architecture) {
    const emulator::ScopedSettings card({.architecture = architecture});
    cuda::CudaEngine device({});
    const Buffer<float> numbers = device.upload<float>({kFine, 1, 0});
    float* const at = numbers.data();
    device.multiply({1, 1, 1, at, at + 1, at + 2, false, false, false, Precision::bf16});
    return device.download(at + 2, 1).front();
  };
  EXPECT_EQ(product_on(75), kFine);
  EXPECT_EQ(product_on(80), 1);
  EXPECT_EQ(emulator::take_fault(), "");
}

// So a prediction that nearly fills the card is made again in slices.
TEST(OtherGpus, NoRoomForCublasIsALackOfMemory) {
  const emulator::ScopedSettings full({.total_memory = 40 << 20, .cublas_handle_bytes = 16 << 20});
  cuda::CudaEngine device({});
  const Buffer<float> numbers = device.upload<float>({1, 1, 0});
  float* const at = numbers.data();
  EXPECT_THROW(device.multiply({1, 1, 1, at, at + 1, at + 2}), OutOfMemory);
  EXPECT_EQ(emulator::take_fault(), "");
}

// The products are captured and never launched, so their matrices need not exist.
TEST(OtherGpus, CublasIsGivenNoMatrixOf2To31Elements) {
  const emulator::ScopedSettings any_address({.unified_memory = true});
  cuda::CudaEngine device({});
  std::array<float, 2> numbers{};
  const auto multiply = [&](Index rows, Index columns, Index depth, int form) {
    device.multiply({rows, columns, depth, numbers.data(), numbers.data(), &numbers[1],
                     (form & 1) != 0, (form & 2) != 0});
  };
  multiply(1, 1, 1, 0);  // Starts cuBLAS.
  const auto calls = [&](Index rows, Index columns, Index depth, int form) {
    const cuda::CapturedGraph graph(device.stream(), [&] { multiply(rows, columns, depth, form); });
    return graph.size().nodes;
  };
  constexpr Index kVast = 1 << 27;
  for (int form = 0; form < 4; ++form) {
    SCOPED_TRACE(text("form ", form));
    EXPECT_EQ(calls(kVast - 1, 16, 16, form), 1);
    EXPECT_EQ(calls(kVast, 1, 16, form), 2);
    EXPECT_EQ(calls(kVast, 16, 1, form), 2);
    EXPECT_EQ(calls(1, 16, kVast, form), 2);
  }
  EXPECT_EQ(emulator::take_fault(), "");
}

}  // namespace
}  // namespace cugat::test
