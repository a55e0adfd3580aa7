#include "tests/support/device_test.h"
#include "tests/support/plain_path.h"

namespace cugat::test {

std::vector<Device> devices() { return {Device::cpu, Device::cuda}; }
bool cuda_is_emulated() { return false; }
std::string take_device_fault() { return {}; }
std::shared_ptr<void> share_host_memory() { return nullptr; }
std::shared_ptr<void> other_schedule(int /*variant*/) { return nullptr; }

}  // namespace cugat::test
