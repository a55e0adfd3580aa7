// The stand-ins for NVIDIA's libraries compute what the manuals say, and enforce their rules.
#include <cublas_v2.h>
#include <cusparse.h>
#include <thrust/find.h>
#include <thrust/reduce.h>

#include <thread>

#include "tests/emulator/fixture.h"
#include "tests/emulator/thrust_policy.h"
#include "tests/support/files.h"

namespace cugat::emulator {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

constexpr float kOne = 1;
constexpr float kZero = 0;

class Cublas : public EmulatorTest {
 protected:
  Cublas() {
    cublasCreate(&handle);
    cublasSetStream(handle, stream);
  }
  ~Cublas() override { cublasDestroy(handle); }

  cublasStatus_t gemm(cublasOperation_t a_operation, cublasOperation_t b_operation, int k = 2,
                      int ld = 2) const {
    return cublasSgemm(handle, a_operation, b_operation, 2, 2, k, &kOne, a, ld, b, 2, &kZero, c, 2);
  }

  cublasHandle_t handle = nullptr;
  float* a = upload<float>({1, 2, 3, 4});
  float* b = upload<float>({5, 6, 0, 8});
  float* c = allocate<float>(4);
};

TEST_F(Cublas, MultipliesColumnMajorMatrices) {
  gemm(CUBLAS_OP_N, CUBLAS_OP_N);
  EXPECT_THAT(download(c, 4), ElementsAre(23, 34, 24, 32));
  gemm(CUBLAS_OP_T, CUBLAS_OP_N);
  EXPECT_THAT(download(c, 4), ElementsAre(17, 39, 16, 32));
  gemm(CUBLAS_OP_N, CUBLAS_OP_T);
  EXPECT_THAT(download(c, 4), ElementsAre(5, 10, 30, 44));
}

TEST_F(Cublas, PoisonSurvivesMultiplicationByZero) {
  cudaMemsetAsync(a, 0xFF, sizeof(float), stream);
  gemm(CUBLAS_OP_N, CUBLAS_OP_N);
  EXPECT_THAT(download(c, 4), ElementsAre(IsNan(), 34, IsNan(), 32));
}

TEST_F(Cublas, Tf32RoundsTheOperands) {
  a = upload<float>({1 + 0x1p-12F, 1 + 0x1p-10F, 0, 0});
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  gemm(CUBLAS_OP_N, CUBLAS_OP_N);
  EXPECT_THAT(download(c, 2), ElementsAre(5, 5 + 0x5p-10F));
}

TEST_F(Cublas, BadShapesAreRefused) {
  constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE;
  EXPECT_FAULT(gemm(CUBLAS_OP_N, CUBLAS_OP_N, 2, 1), kInvalid, "ld of A is 1, less than 2");
  EXPECT_FAULT(gemm(CUBLAS_OP_T, CUBLAS_OP_N, 0, 0), kInvalid, "ld of A is 0, less than 1");
  EXPECT_FAULT(gemm(CUBLAS_OP_N, CUBLAS_OP_N, 2, 3), kInvalid, "A is not 20 bytes");
  EXPECT_FAULT(gemm(CUBLAS_OP_N, CUBLAS_OP_N, 0), kInvalid, "k = 0");
}

TEST_F(Cublas, AMatrixOf2To31ElementsFails) {
  EXPECT_FAULT(gemm(CUBLAS_OP_N, CUBLAS_OP_N, 2, 1 << 30), CUBLAS_STATUS_EXECUTION_FAILED,
               "A spans 2^31 elements");
}

TEST_F(Cublas, Bf16NeedsSm80) {
  const auto in_bf16 = [&](int architecture) {
    const ScopedSettings scope({.architecture = architecture});
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &kOne, a, CUDA_R_32F, 2, b,
                        CUDA_R_32F, 2, &kZero, c, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F_FAST_16BF,
                        CUBLAS_GEMM_DEFAULT);
  };
  EXPECT_EQ(in_bf16(80), CUBLAS_STATUS_SUCCESS);
  EXPECT_FAULT(in_bf16(75), CUBLAS_STATUS_NOT_SUPPORTED, "below sm_80");
}

TEST_F(Cublas, ItsHandlesAndCodeTakeDeviceMemory) {
  const ScopedSettings scope(
      {.total_memory = 1048, .cublas_handle_bytes = 400, .cublas_code_bytes = 300});
  cublasHandle_t second = nullptr;
  ASSERT_EQ(cublasCreate(&second), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(gemm(CUBLAS_OP_N, CUBLAS_OP_N), CUBLAS_STATUS_EXECUTION_FAILED);
  cublasDestroy(second);
  EXPECT_EQ(gemm(CUBLAS_OP_N, CUBLAS_OP_N), CUBLAS_STATUS_SUCCESS);
  std::size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  EXPECT_EQ(free, 300);
  EXPECT_EQ(cublasCreate(&second), CUBLAS_STATUS_ALLOC_FAILED);
}

TEST_F(Cublas, CaptureNeedsAWorkspaceSetAfterTheStream) {
  char* const workspace = allocate<char>(1024);
  EXPECT_FAULT(cublasSetWorkspace(handle, workspace + 16, 512), CUBLAS_STATUS_INVALID_VALUE,
               "256-byte aligned");
  cublasSetWorkspace(handle, workspace, 1024);
  begin_capture();
  EXPECT_EQ(gemm(CUBLAS_OP_N, CUBLAS_OP_N), CUBLAS_STATUS_SUCCESS);
  cublasSetStream(handle, stream);
  EXPECT_FAULT(gemm(CUBLAS_OP_N, CUBLAS_OP_N), CUBLAS_STATUS_EXECUTION_FAILED,
               "without a workspace");
  expect_spoiled_capture();
}

constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr cusparseStatus_t kInvalid = CUSPARSE_STATUS_INVALID_VALUE;

/// Every matrix is 2 x 2.
class Cusparse : public EmulatorTest {
 protected:
  Cusparse() {
    cusparseCreate(&handle);
    cusparseSetStream(handle, stream);
  }
  ~Cusparse() override {
    for (cusparseSpMatDescr_t matrix : sparse_) cusparseDestroySpMat(matrix);
    for (cusparseDnMatDescr_t matrix : dense_) cusparseDestroyDnMat(matrix);
    cusparseDestroy(handle);
  }

  cusparseStatus_t create(int entries, int* offsets, int* indices) {
    return cusparseCreateCsr(&sparse_.emplace_back(), 2, 2, entries, offsets, indices, values,
                             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                             CUDA_R_32F);
  }

  /// Two entries in the first row, and the rest in the second.
  cusparseSpMatDescr_t sparse(const std::vector<int>& indices = {0, 1, 0}) {
    const int entries = static_cast<int>(indices.size());
    create(entries, upload<int>({0, 2, entries}), upload(indices));
    return sparse_.back();
  }

  cusparseDnMatDescr_t dense(float* data) {
    cusparseCreateDnMat(&dense_.emplace_back(), 2, 2, 2, data, CUDA_R_32F, CUSPARSE_ORDER_ROW);
    return dense_.back();
  }

  template <class Function>
  cusparseStatus_t spmm(Function function, cusparseSpMatDescr_t a, float* c) {
    return function(handle, kPlain, kPlain, &kOne, a, dense(input), &kZero, dense(c), CUDA_R_32F,
                    CUSPARSE_SPMM_CSR_ALG2, buffer);
  }

  cusparseHandle_t handle = nullptr;
  float* values = upload<float>({1, 2, 3});
  float* input = upload<float>({5, 6, 7, 8});
  float* output = allocate<float>(8);
  char* buffer = allocate<char>(1024);

 private:
  std::vector<cusparseSpMatDescr_t> sparse_;
  std::vector<cusparseDnMatDescr_t> dense_;
};

TEST_F(Cusparse, CooToCsrNeedsSortedRows) {
  int* const offsets = allocate<int>(4);
  cusparseXcoo2csr(handle, upload<int>({0, 0, 2}), 3, 3, offsets, CUSPARSE_INDEX_BASE_ZERO);
  EXPECT_THAT(download(offsets, 4), ElementsAre(0, 2, 2, 3));
  cusparseXcoo2csr(handle, upload<int>({2, 0, 0}), 3, 3, offsets, CUSPARSE_INDEX_BASE_ZERO);
  EXPECT_FAULT(synchronize(), cudaErrorInvalidValue, "not sorted");
}

TEST_F(Cusparse, SpmmKeepsNanThoughBetaIsZero) {
  spmm(cusparseSpMM, sparse(), output);
  EXPECT_THAT(download(output, 4), ::testing::Each(IsNan()));
}

TEST_F(Cusparse, AHandleOnAnotherThreadSpoilsACapture) {
  cusparseHandle_t other = nullptr;
  cusparseCreate(&other);
  begin_capture();
  std::thread([&] {
    EXPECT_FAULT(cusparseDestroy(other), CUSPARSE_STATUS_EXECUTION_FAILED, "during a capture");
  }).join();
  expect_spoiled_capture();
}

TEST_F(Cusparse, SpmmAndSddmmMultiply) {
  cudaMemsetAsync(output, 0, 4 * sizeof(float), stream);
  spmm(cusparseSpMM, sparse(), output);
  EXPECT_THAT(download(output, 4), ElementsAre(19, 22, 15, 18));
  cusparseSDDMM(handle, kPlain, CUSPARSE_OPERATION_TRANSPOSE, &kOne, dense(output), dense(input),
                &kZero, sparse(), CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT, buffer);
  EXPECT_THAT(download(values, 3), ElementsAre(227, 309, 183));
}

TEST_F(Cusparse, BrokenRulesAreCaught) {
  EXPECT_FAULT(create(5, nullptr, nullptr), kInvalid, "5 entries in 2 x 2");
  EXPECT_FAULT(spmm(cusparseSpMM, sparse(), output + 2), kInvalid, "16-byte aligned");
  spmm(cusparseSpMM, sparse({0, 2}), output);
  EXPECT_FAULT(synchronize(), cudaErrorInvalidValue, "index 2 out of range");
  spmm(cusparseSpMM, sparse({1, 1}), output);
  EXPECT_FAULT(synchronize(), cudaErrorInvalidValue, "duplicate entry");

  cusparseSpMatDescr_t matrix = sparse();
  spmm(cusparseSpMM_preprocess, matrix, output);
  cudaMemsetAsync(buffer, 0, 1, stream);
  spmm(cusparseSpMM, matrix, output);
  EXPECT_FAULT(synchronize(), cudaErrorInvalidValue, "preprocessed buffer was overwritten");
}

TEST_F(Cusparse, SpgemmMultipliesInTheDocumentedOrderOnly) {
  cusparseSpMatDescr_t a = sparse();
  cusparseSpMatDescr_t c = nullptr;
  cusparseCreateCsr(&c, 2, 2, 0, nullptr, nullptr, nullptr, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseSpGEMMDescr_t product = nullptr;
  cusparseSpGEMM_createDescr(&product);
  const auto step = [&](auto function, auto... rest) {
    return function(handle, kPlain, kPlain, &kOne, a, a, &kZero, c, CUDA_R_32F,
                    CUSPARSE_SPGEMM_DEFAULT, product, rest...);
  };
  std::size_t bytes = 0;
  for (const auto function : {cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute}) {
    step(function, &bytes, nullptr);
    EXPECT_FAULT(step(cusparseSpGEMM_copy), kInvalid, "order");
    step(function, &bytes, allocate<char>(bytes));
  }
  std::int64_t size[3] = {};
  cusparseSpMatGetSize(c, &size[0], &size[1], &size[2]);
  EXPECT_THAT(size, ElementsAre(2, 2, 4));
  EXPECT_FAULT(step(cusparseSpGEMM_copy), kInvalid, "C's offsets");

  int* const offsets = allocate<int>(3);
  int* const indices = allocate<int>(4);
  cusparseCsrSetPointers(c, offsets, indices, output);
  step(cusparseSpGEMM_copy);
  EXPECT_THAT(download(offsets, 3), ElementsAre(0, 2, 4));
  EXPECT_THAT(download(indices, 4), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(download(output, 4), ElementsAre(7, 2, 3, 6));
  cusparseSpGEMM_destroyDescr(product);
  cusparseDestroySpMat(c);
}

TEST_F(Cusparse, SpgemmRefusesTooManyIntermediateProducts) {
  cusparseSpMatDescr_t a = sparse();  // Its square has five.
  const auto estimate = [&](std::int64_t max_products) {
    const ScopedSettings scope({.max_spgemm_products = max_products});
    cusparseSpMatDescr_t c = nullptr;
    cusparseCreateCsr(&c, 2, 2, 0, nullptr, nullptr, nullptr, CUSPARSE_INDEX_32I,
                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    cusparseSpGEMMDescr_t product = nullptr;
    cusparseSpGEMM_createDescr(&product);
    std::size_t bytes = 0;
    cusparseStatus_t status = CUSPARSE_STATUS_SUCCESS;
    for (char* scratch : {static_cast<char*>(nullptr), buffer}) {
      status =
          cusparseSpGEMM_workEstimation(handle, kPlain, kPlain, &kOne, a, a, &kZero, c, CUDA_R_32F,
                                        CUSPARSE_SPGEMM_DEFAULT, product, &bytes, scratch);
    }
    cusparseSpGEMM_destroyDescr(product);
    cusparseDestroySpMat(c);
    return status;
  };
  EXPECT_EQ(estimate(5), CUSPARSE_STATUS_SUCCESS);
  EXPECT_EQ(estimate(4), CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
}

TEST(Thrust, SearchesAreRefused) {
  const int numbers[] = {1, 2, 3};
  EXPECT_EQ(thrust::reduce(ThrustPolicy{}, numbers, numbers + 3), 6);
  EXPECT_ERROR(thrust::find_if(ThrustPolicy{}, numbers, numbers + 3, [](int n) { return n > 1; }),
               "uninitialised padding");
  EXPECT_ERROR(thrust::find(ThrustPolicy{}, numbers, numbers + 3, 2), "uninitialised padding");
}

}  // namespace
}  // namespace cugat::emulator
