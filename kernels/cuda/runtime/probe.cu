// A GPU of an architecture that the build left out answers every query, and fails only at a launch.
#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/runtime/engine.h"
#include "kernels/cuda/runtime/platform.cuh"

namespace cugat::cuda {
namespace {

__global__ void probe_kernel() {}

}  // namespace

void CudaEngine::keep_usable_variants() {
  if (tuning_ == Tuning{}) return;
  // The card's own architecture would mislead: it may be running PTX that was made for an older.
  cudaFuncAttributes code{};
  if (cudaFuncGetAttributes(&code, reinterpret_cast<const void*>(probe_kernel)) != cudaSuccess)
    cudaGetLastError();
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  // A graph can capture a dependent launch from CUDA 12.3 on.
  if (code.ptxVersion < 90 || driver < 12030) tuning_.dependent_launch = false;
  if (code.ptxVersion < 80)
    tuning_.async_gathers = tuning_.persisting_hubs = tuning_.tensor_tiles = false;
}

void CudaEngine::probe() {
  cudaError_t status = launch_kernel(probe_kernel, dim3(1), dim3(1), stream_);
  if (status == cudaSuccess) status = cudaStreamSynchronize(stream_);
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  // The second is what a driver gives that is too old to compile the toolkit's PTX.
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorUnsupportedPtxVersion) {
    fail("no usable GPU: a kernel launch failed: ", cudaGetErrorString(status));
  }
  int device = 0;
  cudaDeviceProp gpu{};
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaGetDeviceProperties(&gpu, device), "cudaGetDeviceProperties");
  fail("no usable GPU: this build has no kernels for the ", gpu.name,
       "; build it with CUDAARCHS=", gpu.major, gpu.minor);
}

}  // namespace cugat::cuda
