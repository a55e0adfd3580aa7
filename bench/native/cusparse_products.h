// cuSPARSE's two products, for each head of head-major arrays. All set-up is done beforehand.
#pragma once

#include "bench/native/rig.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::bench::gpu {

/// A CSR matrix for each head, all with one pattern.
struct HeadMatrices {
  const Adjacency& pattern;
  Shape shape;
  float* entries;       ///< [heads, stride]
  std::int64_t stride;  ///< A multiple of 4, as cuSPARSE needs 16-byte alignment.
};

/// product = matrices x dense, by whichever of the three CSR algorithms is fastest here.
Action multiply(cuda::CudaEngine& backend, const HeadMatrices& matrices, float* dense,
                float* product);

/// matrices = left x transpose(right), at the pattern's entries.
Action sample_products(cuda::CudaEngine& backend, const HeadMatrices& matrices, float* left,
                       float* right);

}  // namespace cugat::bench::gpu
