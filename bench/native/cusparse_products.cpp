#include "bench/native/cusparse_products.h"

#include <algorithm>
#include <cmath>

#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/sparse_library.h"

namespace cugat::bench::gpu {
namespace {

using cuda::check;
using DenseMatrix = cuda::Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat>;

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr auto kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

DenseMatrix describe_dense(Index rows, Index width, float* values) {
  cusparseDnMatDescr_t matrix = nullptr;
  check(cusparseCreateDnMat(&matrix, rows, width, width, values, CUDA_R_32F, CUSPARSE_ORDER_ROW),
        "cusparseCreateDnMat");
  return DenseMatrix(matrix);
}

/// One head's descriptors. Only the values differ among heads, so all share what was preprocessed.
struct Operands {
  Operands(cuda::CudaEngine& backend, const HeadMatrices& of, float* first_array,
           float* second_array)
      : matrices(of),
        first_values(first_array),
        second_values(second_array),
        handle(cuda::open_cusparse(backend.stream())),
        sparse(cuda::describe_csr(of.pattern.rows(), of.pattern.columns, of.pattern.entries(),
                                  of.pattern.row_offsets.data(), of.pattern.neighbours.data(),
                                  of.entries)),
        first(describe_dense(of.pattern.rows(), of.shape.width, first_array)),
        second(describe_dense(of.pattern.rows(), of.shape.width, second_array)) {}

  void point_at(std::int64_t head) const {
    const std::int64_t offset = head * matrices.pattern.rows() * matrices.shape.width;
    check(cusparseSpMatSetValues(sparse.get(), matrices.entries + head * matrices.stride),
          "cusparseSpMatSetValues");
    check(cusparseDnMatSetValues(first.get(), first_values + offset), "cusparseDnMatSetValues");
    check(cusparseDnMatSetValues(second.get(), second_values + offset), "cusparseDnMatSetValues");
  }

  HeadMatrices matrices;
  float* first_values;
  float* second_values;
  cuda::Cusparse handle;
  cuda::SparseMatrix sparse;
  DenseMatrix first;
  DenseMatrix second;
  Buffer<std::byte> buffer;
};

/// `call(routine, last_argument)` passes the arguments that the three routines share.
Action prepare(cuda::CudaEngine& backend, const std::shared_ptr<Operands>& operands,
               const char* name, const auto& call, auto size, auto preprocess, auto product) {
  std::size_t bytes = 0;
  check(call(size, &bytes), name);
  operands->buffer = backend.allocate<std::byte>(std::max<std::size_t>(bytes, 1));
  check(call(preprocess, operands->buffer.data()), name);
  return [=] {
    for (Index head = 0; head < operands->matrices.shape.heads; ++head) {
      operands->point_at(head);
      check(call(product, operands->buffer.data()), name);
    }
  };
}

Action multiply_by(cusparseSpMMAlg_t algorithm, cuda::CudaEngine& backend,
                   const HeadMatrices& matrices, float* dense, float* product) {
  const auto operands = std::make_shared<Operands>(backend, matrices, dense, product);
  const auto call = [operands, algorithm](auto routine, auto last) {
    return routine(operands->handle.get(), kPlain, kPlain, &kOne, operands->sparse.get(),
                   operands->first.get(), &kZero, operands->second.get(), CUDA_R_32F, algorithm,
                   last);
  };
  Action spmm = prepare(backend, operands, "cusparseSpMM", call, cusparseSpMM_bufferSize,
                        cusparseSpMM_preprocess, cusparseSpMM);

  // Results are verified on outputs that start as NaN, and SpMM does not promise to ignore those
  // when beta is 0. Only an algorithm that keeps them pays for clearing its output first.
  const std::size_t head_size = std::size_t{1} * matrices.pattern.rows() * matrices.shape.width;
  const auto fill = [product, bytes = matrices.shape.heads * head_size * sizeof(float),
                     stream = backend.stream()](int byte) {
    check(cudaMemsetAsync(product, byte, bytes, stream), "cudaMemsetAsync");
  };
  fill(0xFF);
  spmm();
  const auto is_nan = [](float value) { return std::isnan(value); };
  if (std::ranges::none_of(backend.download(product, head_size), is_nan)) return spmm;
  return [fill, spmm] {
    fill(0);
    spmm();
  };
}

}  // namespace

Action multiply(cuda::CudaEngine& backend, const HeadMatrices& matrices, float* dense,
                float* product) {
  Action fastest;
  double least = INFINITY;
  for (const auto algorithm :
       {CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3, CUSPARSE_SPMM_CSR_ALG1}) {
    try {
      const Action action = multiply_by(algorithm, backend, matrices, dense, product);
      const cuda::CapturedGraph graph(backend.stream(), action);
      const auto time = [&] { return device_seconds(backend, [&] { graph.launch(); }); };
      if (const double seconds = std::min(time(), time()); seconds < least) {
        least = seconds;
        fastest = action;
      }
    } catch (const Error&) {
      // The first is the one for row-major arrays. Another may refuse a size, or a capture.
      if (!fastest) throw;
    }
  }
  return fastest;
}

Action sample_products(cuda::CudaEngine& backend, const HeadMatrices& matrices, float* left,
                       float* right) {
  const auto operands = std::make_shared<Operands>(backend, matrices, left, right);
  const auto call = [operands](auto routine, auto last) {
    return routine(operands->handle.get(), kPlain, CUSPARSE_OPERATION_TRANSPOSE, &kOne,
                   operands->first.get(), operands->second.get(), &kZero, operands->sparse.get(),
                   CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT, last);
  };
  return prepare(backend, operands, "cusparseSDDMM", call, cusparseSDDMM_bufferSize,
                 cusparseSDDMM_preprocess, cusparseSDDMM);
}

}  // namespace cugat::bench::gpu
