// The fixture of tests that run on every device. They are compiled once and linked twice: into
// cugat-tests for the CPU and a real GPU, and into cugat-tests-emulated.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "cugat/backend.h"
#include "cugat/error.h"
#include "cugat/model.h"

namespace cugat::test {

// Each executable defines these, in real_devices.cpp or emulated_device.cpp.
std::vector<Device> devices();
bool cuda_is_emulated();
/// The first rule of the emulated device that was broken since the last call, or "".
std::string take_device_fault();
/// Lets the emulated device use host memory for as long as the result lives.
std::shared_ptr<void> share_host_memory();
/// Has the emulated device run threads in another order, from 1 up, while the result lives.
std::shared_ptr<void> other_schedule(int variant);

class DeviceTest : public ::testing::TestWithParam<Device> {
 public:
  static std::string name(const ::testing::TestParamInfo<Device>& info) {
    if (info.param == Device::cpu) return "cpu";
    return cuda_is_emulated() ? "emulated" : "gpu";
  }

 protected:
  /// Skips the test if there is no GPU; where $CUGAT_REQUIRE_GPU is set, fails it.
  void SetUp() override {
    try {
      backend_ = make_backend();
    } catch (const Error& error) {
      if (!on_gpu() || std::getenv("CUGAT_REQUIRE_GPU") != nullptr) FAIL() << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  void TearDown() override {
    backend_.reset();
    EXPECT_EQ(take_device_fault(), "");
  }

  Backend& backend() const { return *backend_; }
  bool on_cpu() const { return GetParam() == Device::cpu; }
  bool emulated() const { return !on_cpu() && cuda_is_emulated(); }
  bool on_gpu() const { return !on_cpu() && !emulated(); }

  /// Another back end on the same device.
  std::unique_ptr<Backend> make_backend(const Memory& memory = {}) const {
    return on_cpu() ? cpu_backend({.memory = memory}) : cuda_backend({.memory = memory});
  }

 private:
  std::unique_ptr<Backend> backend_;
};

}  // namespace cugat::test

/// Runs the TEST_Ps of a suite that is, or derives from, DeviceTest.
#define CUGAT_ON_EACH_DEVICE(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::cugat::test::devices()), \
                           ::cugat::test::DeviceTest::name)
