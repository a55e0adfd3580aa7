// An edge is packed into one 64-bit key, target above source. Sorting the keys puts the edges in
// CSR order and duplicates side by side.
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>

#include "kernels/base/limits.h"
#include "kernels/cuda/sparse_library.h"
#include "kernels/cuda/thrust.cuh"

namespace cugat::cuda {
namespace {

using EdgeKey = std::uint64_t;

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

/// The pattern of the product, with its rows in no promised order.
Adjacency spgemm(CudaEngine& engine, cusparseHandle_t cusparse, const Adjacency& left,
                 const Adjacency& right) {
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
  const auto call = [&](auto step, auto... buffer) {
    check(step(cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
               a.get(), b.get(), &zero, c.get(), CUDA_R_32F, CUSPARSE_SPGEMM_DEFAULT, descriptor,
               buffer...),
          "the k-hop expansion (cusparseSpGEMM)");
  };
  // A step is called once for its buffer's size and once to run. The buffers outlive the copy.
  const auto size_and_run = [&](auto step) {
    std::size_t bytes = 0;
    call(step, &bytes, nullptr);
    require_memory("the k-hop expansion", static_cast<double>(bytes), engine.free_bytes());
    Buffer<std::byte> buffer = engine.allocate<std::byte>(std::max<std::size_t>(bytes, 1));
    call(step, &bytes, buffer.data());
    return buffer;
  };
  const Buffer<std::byte> estimation = size_and_run(cusparseSpGEMM_workEstimation);
  const Buffer<std::byte> computation = size_and_run(cusparseSpGEMM_compute);

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  check(cusparseSpMatGetSize(c.get(), &rows, &columns, &entries), "cusparseSpMatGetSize");
  product.neighbours = engine.allocate<Index>(checked_index(entries, "edges"));
  const Buffer<float> values = engine.allocate<float>(entries);
  check(cusparseCsrSetPointers(c.get(), product.row_offsets.data(), product.neighbours.data(),
                               values.data()),
        "cusparseCsrSetPointers");
  call(cusparseSpGEMM_copy);
  engine.synchronize();
  return product;
}

}  // namespace

Adjacency CudaEngine::build_graph(const Coo& edges, bool both_ways, bool loops) {
  const Buffer<EdgeKey> keys = make_keys(*this, upload(edges.sources), upload(edges.targets),
                                         both_ways, loops ? edges.nodes : 0);
  return compress(*this, open_cusparse(stream_).get(), keys, edges.nodes);
}

Adjacency CudaEngine::multiply_patterns(const Adjacency& left, const Adjacency& right) {
  const Cusparse cusparse = open_cusparse(stream_);
  const Adjacency product = spgemm(*this, cusparse.get(), left, right);
  const Buffer<EdgeKey> keys = make_keys(*this, product.neighbours, entry_rows(product), false, 0);
  return compress(*this, cusparse.get(), keys, product.rows());
}

}  // namespace cugat::cuda
