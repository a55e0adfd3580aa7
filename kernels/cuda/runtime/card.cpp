#include "kernels/cuda/runtime/card.h"

#include <fstream>
#include <map>
#include <mutex>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/tuning_file.h"
#include "kernels/base/runtime/variants.h"
#include "kernels/cuda/runtime/runtime.h"

namespace cugat {

Card cuda_card() {
  int device = 0;
  int cuda_version = 0;
  cudaDeviceProp gpu{};
  cuda::check(cudaGetDevice(&device), "cudaGetDevice");
  cuda::check(cudaGetDeviceProperties(&gpu, device), "cudaGetDeviceProperties");
  cuda::check(cudaDriverGetVersion(&cuda_version), "cudaDriverGetVersion");
  // The runtime does not know the driver's own number. WSL lacks this file.
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  Card card{.name = gpu.name,
            .driver = text(release, release.empty() ? "" : ", ", "CUDA ", cuda_version / 1000, '.',
                           cuda_version % 1000 / 10),
            .architecture = 10 * gpu.major + gpu.minor,
            .multiprocessors = gpu.multiProcessorCount,
            .l2_bytes = static_cast<std::size_t>(gpu.l2CacheSize)};
#ifdef CUGAT_EMULATED
  card.emulated = true;
#endif
  return card;
}

Tuning cuda::default_tuning() {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) {
    cudaGetLastError();
    return {};  // The engine says why there is no device.
  }
  static std::mutex mutex;
  static std::map<int, Tuning> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(device)) {
    const std::optional<Tuning> asked = asked_tuning(std::nullopt);
    known[device] = asked ? *asked : read_tuning_file(cuda_card()).value_or(Tuning{});
  }
  return known[device];
}

}  // namespace cugat
