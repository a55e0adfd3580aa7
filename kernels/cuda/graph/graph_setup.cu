// An edge is packed into one 64-bit key, target above source. Sorting the keys puts the edges in
// CSR order and duplicates side by side.
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "kernels/base/runtime/limits.h"
#include "kernels/cuda/runtime/sparse_library.h"
#include "kernels/cuda/runtime/thrust.cuh"

namespace cugat::cuda {
namespace {

using EdgeKey = std::uint64_t;

/// SpGEMM holds all of its intermediate products at once, and fails past 2^31 of them. So it gets
/// the rows in slices of at most this many products, which take a few gigabytes.
constexpr std::int64_t kMaxSliceProducts = std::int64_t{1} << 28;

CUGAT_PORTABLE EdgeKey edge_key(Index source, Index target) {
  return static_cast<EdgeKey>(target) << 32 | static_cast<EdgeKey>(source);
}

/// The keys of the edges, of their reverses if `both_ways`, and of `loops` self loops.
Buffer<EdgeKey> make_keys(CudaEngine& engine, const Buffer<Index>& source_buffer,
                          const Buffer<Index>& target_buffer, bool both_ways, Index loops) {
  const auto edges = static_cast<Index>(source_buffer.size());
  const Index count = checked_index(std::int64_t{edges} * (both_ways ? 2 : 1) + loops, "edges");
  Buffer<EdgeKey> buffer = engine.allocate<EdgeKey>(count);
  EdgeKey* keys = buffer.data();
  const Index* sources = source_buffer.data();
  const Index* targets = target_buffer.data();
  for_each_index(engine, count, [=] __host__ __device__(Index i) {
    const Index edge = i - loops;
    keys[i] = edge < 0       ? edge_key(i, i)
              : edge < edges ? edge_key(sources[edge], targets[edge])
                             : edge_key(targets[edge - edges], sources[edge - edges]);
  });
  return buffer;
}

Adjacency compress(CudaEngine& engine, cusparseHandle_t cusparse, const Buffer<EdgeKey>& key_buffer,
                   Index nodes) {
  // cuSPARSE writes no offsets for an empty matrix.
  if (key_buffer.size() == 0) return {nodes, engine.upload(std::vector<Index>(nodes + 1UL))};
  EdgeKey* keys = key_buffer.data();
  EdgeKey* end = keys + key_buffer.size();
  thrust::sort(*On(engine), keys, end);
  const auto edges = static_cast<Index>(thrust::unique(*On(engine), keys, end) - keys);

  Adjacency graph{nodes, engine.allocate<Index>(static_cast<std::size_t>(nodes) + 1),
                  engine.allocate<Index>(edges)};
  const Buffer<Index> target_buffer = engine.allocate<Index>(edges);
  Index* sources = graph.neighbours.data();
  Index* targets = target_buffer.data();
  for_each_index(engine, edges, [=] __host__ __device__(Index edge) {
    sources[edge] = static_cast<Index>(keys[edge] & 0xFFFFFFFFU);
    targets[edge] = static_cast<Index>(keys[edge] >> 32);
  });
  check(cusparseXcoo2csr(cusparse, targets, edges, nodes, graph.row_offsets.data(),
                         CUSPARSE_INDEX_BASE_ZERO),
        "cusparseXcoo2csr");
  engine.synchronize();
  return graph;
}

/// cuSPARSE multiplies values, so each pattern gets ones.
Buffer<float> ones_for(CudaEngine& engine, const Adjacency& pattern) {
  Buffer<float> buffer = engine.allocate<float>(pattern.entries());
  float* ones = buffer.data();
  for_each_index(engine, pattern.entries(), [=] __host__ __device__(Index i) { ones[i] = 1.0F; });
  return buffer;
}

SparseMatrix describe(const Adjacency& pattern, const Buffer<float>& values) {
  return describe_csr(pattern.rows(), pattern.columns, pattern.entries(),
                      pattern.row_offsets.data(), pattern.neighbours.data(), values.data());
}

/// The pattern of the product, with its rows in no promised order. It is empty if cuSPARSE or the
/// free memory cannot take this many rows at once; for a single row, that is an Error.
std::optional<Adjacency> spgemm(CudaEngine& engine, cusparseHandle_t cusparse,
                                const Adjacency& left, const Adjacency& right) {
  const Buffer<float> left_ones = ones_for(engine, left);
  const Buffer<float> right_ones = ones_for(engine, right);
  Adjacency product{right.columns, engine.allocate<Index>(left.row_offsets.size())};
  const SparseMatrix a = describe(left, left_ones);
  const SparseMatrix b = describe(right, right_ones);
  const SparseMatrix c = describe(product, {});
  cusparseSpGEMMDescr_t descriptor = nullptr;
  check(cusparseSpGEMM_createDescr(&descriptor), "cusparseSpGEMM_createDescr");
  const Owned<cusparseSpGEMMDescr_t, cusparseSpGEMM_destroyDescr> owned(descriptor);

  const float one = 1.0F;
  const float zero = 0.0F;
  const char* const name = "the k-hop expansion (cusparseSpGEMM)";
  const auto call = [&](auto step, auto... buffer) {
    return step(cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                a.get(), b.get(), &zero, c.get(), CUDA_R_32F, CUSPARSE_SPGEMM_DEFAULT, descriptor,
                buffer...);
  };
  const bool divisible = left.rows() > 1;
  const auto accepted = [&](cusparseStatus_t status) {
    if (divisible && status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) return false;
    check(status, name);
    return true;
  };
  // A step is called once for its buffer's size and once to run.
  const auto size_and_run = [&](auto step, Buffer<std::byte>& buffer) {
    std::size_t bytes = 0;
    if (!accepted(call(step, &bytes, nullptr))) return false;
    if (divisible && bytes > engine.free_bytes() / 2) return false;  // Leaves room for the result.
    require_memory("the k-hop expansion", static_cast<double>(bytes), engine.free_bytes());
    buffer = engine.allocate<std::byte>(std::max<std::size_t>(bytes, 1));
    return accepted(call(step, &bytes, buffer.data()));
  };
  Buffer<std::byte> estimation;  // Both buffers must outlive the copy.
  Buffer<std::byte> computation;
  if (!size_and_run(cusparseSpGEMM_workEstimation, estimation) ||
      !size_and_run(cusparseSpGEMM_compute, computation)) {
    engine.synchronize();
    return std::nullopt;
  }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  check(cusparseSpMatGetSize(c.get(), &rows, &columns, &entries), "cusparseSpMatGetSize");
  product.neighbours = engine.allocate<Index>(checked_index(entries, "edges"));
  const Buffer<float> values = engine.allocate<float>(entries);
  check(cusparseCsrSetPointers(c.get(), product.row_offsets.data(), product.neighbours.data(),
                               values.data()),
        "cusparseCsrSetPointers");
  check(call(cusparseSpGEMM_copy), name);
  engine.synchronize();
  return product;
}

/// [rows + 1], on the host: the intermediate products that the rows before each one form.
std::vector<std::int64_t> count_products(CudaEngine& engine, const Adjacency& left,
                                         const Adjacency& right) {
  const Buffer<std::int64_t> buffer = engine.allocate<std::int64_t>(left.rows());
  std::int64_t* counts = buffer.data();
  const Index* offsets = left.row_offsets.data();
  const Index* middles = left.neighbours.data();
  const Index* right_offsets = right.row_offsets.data();
  for_each_index(engine, left.rows(), [=] __host__ __device__(Index row) {
    std::int64_t count = 0;
    for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry) {
      count += right_offsets[middles[entry] + 1] - right_offsets[middles[entry]];
    }
    counts[row] = count;
  });
  std::vector<std::int64_t> sums(buffer.size() + 1);
  engine.copy_to_host(sums.data() + 1, counts, buffer.size() * sizeof(std::int64_t));
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return sums;
}

/// The rows from `first` up to `end`. It is a copy because cuSPARSE needs offsets that start at 0
/// and arrays that are 16-byte aligned.
Adjacency copy_rows(CudaEngine& engine, const Adjacency& pattern, Index first, Index end) {
  std::vector<Index> offsets =
      engine.download(pattern.row_offsets.data() + first, end - first + 1UL);
  const Index start = offsets.front();
  for (Index& offset : offsets) offset -= start;
  Adjacency rows{pattern.columns, engine.upload(offsets), engine.allocate<Index>(offsets.back())};
  engine.copy_on_device(rows.neighbours.data(), pattern.neighbours.data() + start,
                        rows.neighbours.size() * sizeof(Index));
  return rows;
}

/// The slices' rows, one slice after another.
Adjacency stack_rows(CudaEngine& engine, const std::vector<Adjacency>& slices, Index columns) {
  std::vector<Index> offsets{0};
  for (const Adjacency& slice : slices) {
    const std::int64_t start = offsets.back();
    checked_index(start + slice.entries(), "edges");
    for (const Index end : engine.download(slice.row_offsets.data() + 1, slice.rows())) {
      offsets.push_back(static_cast<Index>(start + end));
    }
  }
  Adjacency whole{columns, engine.upload(offsets), engine.allocate<Index>(offsets.back())};
  Index* next = whole.neighbours.data();
  for (const Adjacency& slice : slices) {
    engine.copy_on_device(next, slice.neighbours.data(), slice.neighbours.size() * sizeof(Index));
    next += slice.entries();
  }
  return whole;
}

}  // namespace

Adjacency CudaEngine::build_graph(const Coo& edges, bool both_ways, bool loops) {
  const Buffer<EdgeKey> keys = make_keys(*this, upload(edges.sources), upload(edges.targets),
                                         both_ways, loops ? edges.nodes : 0);
  return compress(*this, open_cusparse(stream_).get(), keys, edges.nodes);
}

Adjacency CudaEngine::multiply_patterns(const Adjacency& left, const Adjacency& right) {
  const Cusparse cusparse = open_cusparse(stream_);
  const std::vector<std::int64_t> products = count_products(*this, left, right);
  std::vector<Adjacency> slices;
  std::int64_t max_products = kMaxSliceProducts;
  for (Index first = 0; first < left.rows();) {
    // As many rows as form at most `max_products`, but at least one.
    const auto past = std::ranges::upper_bound(products, products[first] + max_products);
    const Index end = std::max(first + 1, static_cast<Index>(past - products.begin()) - 1);
    const std::int64_t formed = products[end] - products[first];
    if (formed == 0) {
      slices.push_back(compress(*this, cusparse.get(), {}, end - first));
    } else if (const auto slice =
                   spgemm(*this, cusparse.get(), copy_rows(*this, left, first, end), right)) {
      const auto keys = make_keys(*this, slice->neighbours, entry_rows(*slice), false, 0);
      slices.push_back(compress(*this, cusparse.get(), keys, end - first));
    } else {
      max_products = formed / 2;
      continue;
    }
    first = end;
  }
  return stack_rows(*this, slices, right.columns);
}

}  // namespace cugat::cuda
