// The rules of cp.async and of dependent launches.
#include "tests/emulator/instructions.h"

#include <cmath>

#include "tests/emulator/device.h"
#include "tests/emulator/fixture.h"

namespace cugat::emulator {
namespace {

using Instructions = EmulatorTest;

/// Reads the first of two groups when all but `pending` have been waited for.
__global__ void copy_twice(const float* from, float* to, int pending, bool finishes) {
  CUGAT_SHARED(uint4, copies, 2);
  for (int i = 0; i < 2; ++i) {
    cuda::copy_async(copies + i, reinterpret_cast<const uint4*>(from));
    cuda::commit_copies();
  }
  cuda::complete_copies(pending);
  *to = __uint_as_float(copies[0].x);
  if (finishes) cuda::wait_for_copies<0>();
}

TEST_F(Instructions, ACopyIsPoisonUntilItIsWaitedFor) {
  const float* const from = upload<float>({7, 0, 0, 0});
  auto* const to = allocate<float>(2);
  cuda::launch_kernel(copy_twice, 1, 1, stream, from, to, 1, true);
  cuda::launch_kernel(copy_twice, 1, 1, stream, from, to + 1, 2, true);
  const std::vector<float> read = download(to, 2);
  EXPECT_EQ(read[0], 7);
  EXPECT_TRUE(std::isnan(read[1]));

  cuda::launch_kernel(copy_twice, 1, 1, stream, from, to, 1, false);
  EXPECT_FAULT(synchronize(), cudaErrorLaunchFailure, "copies in flight");
}

enum class Waits { first, after_reading, never };

__global__ void add_one(volatile float* number, Waits waits) {
  if (waits == Waits::never) return;
  if (waits == Waits::first) cuda::wait_for_previous_kernel();
  const float read = *number;
  if (waits == Waits::after_reading) cuda::wait_for_previous_kernel();
  *number = read + 1;
}

TEST_F(Instructions, ADependentKernelMustWaitBeforeItTouchesMemory) {
  float* const number = upload<float>({1});
  const auto run = [&](Waits waits) {
    cuda::launch_kernel(add_one, 1, 1, {stream, true}, number, waits);
    return synchronize();
  };
  EXPECT_EQ(run(Waits::first), cudaSuccess);
  EXPECT_EQ(download(number, 1).front(), 2);
  EXPECT_DEATH(run(Waits::after_reading), "");
  EXPECT_FAULT(run(Waits::never), cudaErrorLaunchFailure, "did not wait");

  const ScopedSettings ampere({.architecture = 80});
  EXPECT_FAULT(run(Waits::first), cudaErrorLaunchFailure, "this architecture lacks");
}

}  // namespace
}  // namespace cugat::emulator
