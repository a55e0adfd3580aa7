// The fixture of the tests of a model's operations.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "kernels/base/runtime/engine.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"

namespace cugat::test {

using Numbers = std::vector<double>;

class EngineTest : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFatalFailure()) use({});
  }
  void TearDown() override {
    arrays_.clear();
    engine_.reset();
    DeviceTest::TearDown();
  }

  /// Replaces the engine. Arrays live on.
  void use(const Execution& execution) {
    engine_ = on_cpu() ? cpu_engine(execution) : cuda_engine(execution);
  }
  Engine& engine() const { return *engine_; }
  /// With a workspace of its own.
  void run(const Operation& op) { engine().enqueue(op, scratch(engine().workspace_bytes(op))); }

  // Device arrays that last as long as the test.
  template <class T>
  T* put(const std::vector<T>& host) {
    Buffer<std::byte> buffer = engine().allocate<std::byte>(host.size() * sizeof(T));
    std::byte* const data = buffer.data();
    engine().copy_to_device(data, host.data(), buffer.size());
    arrays_[data] = std::move(buffer);
    return reinterpret_cast<T*>(data);
  }
  float* nans(std::size_t size) { return put(std::vector<float>(size, NAN)); }
  float* zeros(std::size_t size) { return put(std::vector<float>(size)); }
  float* normal(std::size_t size) {
    std::vector<float> numbers(size);
    for (float& number : numbers) number = normal_(random_);
    return put(numbers);
  }
  /// Exactly `bytes`, so that the emulator and ASan see an overrun.
  std::byte* scratch(std::size_t bytes) { return put(std::vector(bytes, std::byte{0xFF})); }

  /// The whole of an array; nothing for null.
  Numbers get(const float* array) const {
    if (array == nullptr) return {};
    const auto floats = engine().download(array, arrays_.at(array).size() / sizeof(float));
    return {floats.begin(), floats.end()};
  }

  /// Each call is another site.
  Dropout dropout(float rate) { return {rate, put<std::uint64_t>({kSeed}), ++sites_}; }
  static DropoutMask mask_of(const Dropout& dropout) {
    return DropoutMask({dropout.rate, &kSeed, dropout.site});
  }
  /// [rows, columns] with dropout applied.
  static Numbers dropped(Numbers numbers, Index columns, const Dropout& dropout) {
    const DropoutMask mask = mask_of(dropout);
    for (Index i = 0; i < std::ssize(numbers); ++i) {
      numbers[i] *= mask.factor(i / columns, i % columns);
    }
    return numbers;
  }

  void expect_array(const float* array, const Numbers& expected, const char* name) const {
    EXPECT_LE(relative_error(get(array), expected), tolerance(Precision::fp32)) << name;
  }

  /// Central differences of `objective` by each element of `array`.
  Numbers finite_differences(float* array, const std::function<double()>& objective) const {
    constexpr float kStep = 1.0F / 64;
    Numbers gradient = get(array);
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const auto at = [&, original = static_cast<float>(gradient[i])](float step) {
        const float moved = original + step;
        engine().copy_to_device(array + i, &moved, sizeof moved);
        const double result = objective();
        engine().copy_to_device(array + i, &original, sizeof original);
        return result;
      };
      gradient[i] = (at(kStep) - at(-kStep)) / (2 * kStep);
    }
    return gradient;
  }

  /// Calls `compute` on engines with other threads or another schedule, and expects the same bits.
  void expect_repeatable(const std::function<Numbers()>& compute) {
    const Numbers first = compute();
    for (int variant = 1; variant <= 3; ++variant) {
      const std::shared_ptr<void> schedule = other_schedule(variant);
      use({.threads = variant});
      EXPECT_TRUE(same_bits(compute(), first)) << "variant " << variant;
    }
  }

 private:
  static constexpr std::uint64_t kSeed = 0xFEDCBA9876543210;

  std::unique_ptr<Engine> engine_;
  std::map<const void*, Buffer<std::byte>> arrays_;
  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;
  std::uint32_t sites_ = 0;
};

}  // namespace cugat::test
