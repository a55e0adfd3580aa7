#include "tests/emulator/emulator.h"
#include "tests/support/device_test.h"
#include "tests/support/plain_path.h"

namespace cugat::test {

std::vector<Device> devices() { return {Device::cuda}; }
bool cuda_is_emulated() { return true; }
std::string take_device_fault() { return emulator::take_fault(); }

std::shared_ptr<void> share_host_memory() {
  return std::make_shared<emulator::ScopedSettings>(emulator::Settings{.unified_memory = true});
}

std::shared_ptr<void> other_schedule(int variant) {
  using enum emulator::Schedule;
  return std::make_shared<emulator::ScopedSettings>(
      emulator::Settings{.schedule = variant == 1   ? forward
                                     : variant == 2 ? reversed
                                                    : random,
                         .seed = static_cast<std::uint32_t>(variant)});
}

}  // namespace cugat::test
