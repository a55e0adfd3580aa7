// cuSPARSE: the product of two sparse matrices, with its calls in the one order that is allowed.
#include <algorithm>
#include <vector>

#include "tests/emulator/cusparse_descriptors.h"

using namespace cugat::emulator;

struct cusparseSpGEMMDescr {
  enum Step { size_estimate, estimate, size_compute, compute, copy, done };

  Step next = size_estimate;
  void* estimate_buffer = nullptr;
  void* compute_buffer = nullptr;
  std::int64_t intermediate_products = 0;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<float> values;

  void count_products(const cusparseSpMatDescr& a, const cusparseSpMatDescr& b) {
    for (std::int64_t left = 0; left < a.entries; ++left) {
      intermediate_products += b.offset(a.index(left) + 1) - b.offset(a.index(left));
    }
  }

  void multiply(const cusparseSpMatDescr& a, const cusparseSpMatDescr& b, float alpha) {
    std::vector<float> sums(b.columns);
    std::vector<std::int64_t> last_row(b.columns, -1);
    for (std::int64_t row = 0; row < a.rows; ++row) {
      for (std::int64_t left = a.offset(row); left < a.offset(row + 1); ++left) {
        const std::int64_t middle = a.index(left);
        for (std::int64_t right = b.offset(middle); right < b.offset(middle + 1); ++right) {
          const std::int64_t column = b.index(right);
          if (std::exchange(last_row[column], row) != row) indices.push_back(column);
          sums[column] += a.values[left] * b.values[right];
        }
      }
      std::sort(indices.begin() + offsets.back(), indices.end());
      while (values.size() < indices.size()) {
        values.push_back(alpha * std::exchange(sums[indices[values.size()]], 0.0F));
      }
      offsets.push_back(std::ssize(indices));
    }
  }
};

namespace {

using Product = cusparseSpGEMMDescr;

/// The default algorithm holds every intermediate product at once: a row, a column and a value.
constexpr std::size_t kBytesPerProduct = 12;

/// The arguments that every step takes.
struct Call {
  cusparseHandle_t handle;
  cusparseOperation_t a_operation;
  cusparseOperation_t b_operation;
  const cusparseSpMatDescr* a;
  const cusparseSpMatDescr* b;
  const void* beta;
  const cusparseSpMatDescr* c;
  cudaDataType compute_type;
  cusparseSpGEMMAlg_t algorithm;
  Product* product;

  void take_step(Machine& self, Product::Step step) const {
    self.refuse_in_capture("SpGEMM", self.stream(handle->stream));
    require(product->next == step,
            "SpGEMM's order is workEstimation twice, compute twice, then copy");
    require(a_operation == CUSPARSE_OPERATION_NON_TRANSPOSE && b_operation == a_operation,
            "SpGEMM cannot transpose");
    require(compute_type == CUDA_R_32F && algorithm == CUSPARSE_SPGEMM_DEFAULT &&
                *static_cast<const float*>(beta) == 0,
            "SpGEMM: only fp32, the default algorithm and a beta of 0 are emulated");
    require(a->rows == c->rows && a->columns == b->rows && b->columns == c->columns,
            "SpGEMM: the shapes do not match");
    require(a->index_bytes == b->index_bytes && b->index_bytes == c->index_bytes,
            "SpGEMM: the indices differ in width");
    require(step == Product::copy || c->entries == 0, "SpGEMM: C must start with no entries");
    a->check_arrays(self, "SpGEMM's A");
    b->check_arrays(self, "SpGEMM's B");
    if (step == Product::copy) c->check_arrays(self, "SpGEMM's C");
    product->next = static_cast<Product::Step>(step + 1);
  }

  /// One of a pair of calls. Returns false from the first, which only gives the buffer's size.
  bool take_buffered_step(Machine& self, Product::Step sizing, std::size_t* bytes,
                          void* buffer) const {
    take_step(self, buffer == nullptr ? sizing : static_cast<Product::Step>(sizing + 1));
    const std::size_t needed =
        kSparseBufferBytes + kBytesPerProduct * product->intermediate_products;
    if (buffer == nullptr) {
      *bytes = needed;
      return false;
    }
    require(*bytes >= needed, "SpGEMM's buffer is smaller than it asked for");
    self.require_device("SpGEMM's buffer", buffer, *bytes, kSparseAlignment);
    self.submit(handle->stream, cudaGraphNodeTypeKernel, [=] { stamp(buffer); });
    return true;
  }
};

}  // namespace

cusparseStatus_t cusparseSpGEMM_createDescr(cusparseSpGEMMDescr_t* product) {
  *product = new Product;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpGEMM_destroyDescr(cusparseSpGEMMDescr_t product) {
  delete product;
  return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpGEMM_workEstimation(
    cusparseHandle_t handle, cusparseOperation_t a_operation, cusparseOperation_t b_operation,
    const void* /*alpha*/, cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
    const void* beta, cusparseSpMatDescr_t c, cudaDataType type, cusparseSpGEMMAlg_t algorithm,
    cusparseSpGEMMDescr_t product, std::size_t* bytes, void* buffer) {
  const Call call{handle, a_operation, b_operation, a, b, beta, c, type, algorithm, product};
  return cusparse_call([&](Machine& self) {
    if (!call.take_buffered_step(self, Product::size_estimate, bytes, buffer)) return;
    product->estimate_buffer = buffer;
    self.enqueue(self.stream(handle->stream), [&] {
      a->check_pattern("SpGEMM's A", /*sorted=*/true);
      b->check_pattern("SpGEMM's B", /*sorted=*/true);
      product->count_products(*a, *b);
    });
    self.synchronize("SpGEMM", handle->stream);  // The count comes back to the host.
    if (product->intermediate_products > self.settings.max_spgemm_products) {
      violate(cudaErrorLaunchOutOfResources, "");  // Breaks no rule.
    }
  });
}

cusparseStatus_t cusparseSpGEMM_compute(cusparseHandle_t handle, cusparseOperation_t a_operation,
                                        cusparseOperation_t b_operation, const void* alpha,
                                        cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                        const void* beta, cusparseSpMatDescr_t c, cudaDataType type,
                                        cusparseSpGEMMAlg_t algorithm,
                                        cusparseSpGEMMDescr_t product, std::size_t* bytes,
                                        void* buffer) {
  const Call call{handle, a_operation, b_operation, a, b, beta, c, type, algorithm, product};
  return cusparse_call([&](Machine& self) {
    if (!call.take_buffered_step(self, Product::size_compute, bytes, buffer)) return;
    product->compute_buffer = buffer;
    self.enqueue(self.stream(handle->stream),
                 [&] { product->multiply(*a, *b, *static_cast<const float*>(alpha)); });
    self.synchronize("SpGEMM", handle->stream);  // The size comes back to the host.
    c->entries = std::ssize(product->indices);
  });
}

cusparseStatus_t cusparseSpGEMM_copy(cusparseHandle_t handle, cusparseOperation_t a_operation,
                                     cusparseOperation_t b_operation, const void* /*alpha*/,
                                     cusparseConstSpMatDescr_t a, cusparseConstSpMatDescr_t b,
                                     const void* beta, cusparseSpMatDescr_t c, cudaDataType type,
                                     cusparseSpGEMMAlg_t algorithm, cusparseSpGEMMDescr_t product) {
  const Call call{handle, a_operation, b_operation, a, b, beta, c, type, algorithm, product};
  return cusparse_call([&](Machine& self) {
    call.take_step(self, Product::copy);
    self.submit(handle->stream, cudaGraphNodeTypeKernel,
                [&self, from = std::move(*product), to = *c] {
                  check_stamp(self, "SpGEMM's first buffer", from.estimate_buffer);
                  check_stamp(self, "SpGEMM's second buffer", from.compute_buffer);
                  for (std::int64_t i = 0; i <= to.rows; ++i) {
                    to.write(to.offsets, i, from.offsets[i]);
                  }
                  for (std::int64_t i = 0; i < to.entries; ++i) {
                    to.write(to.indices, i, from.indices[i]);
                  }
                  std::ranges::copy(from.values, to.values);
                });
  });
}
