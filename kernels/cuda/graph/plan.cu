// Building a plan on the device with Thrust: sorting edges into rows, and rows into a work list.
#include <thrust/count.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <limits>

#include "kernels/base/runtime/limits.h"
#include "kernels/cuda/runtime/thrust.cuh"

namespace cugat::cuda {
namespace {

constexpr Index kLongest = std::numeric_limits<Index>::max();

struct Outside {
  Index begin;
  Index end;
  CUGAT_PORTABLE bool operator()(Index value) const { return value < begin || value >= end; }
};

struct Below {
  Index limit;
  CUGAT_PORTABLE bool operator()(Index value) const { return value < limit; }
};

/// Gives a position itself if its index is outside the range, and else `none`.
struct PositionIfOutside {
  const Index* indices;
  Outside outside;
  Index none;
  CUGAT_PORTABLE Index operator()(Index i) const { return outside(indices[i]) ? i : none; }
};

struct Earlier {
  CUGAT_PORTABLE Index operator()(Index a, Index b) const { return b < a ? b : a; }
};

/// Sorts `keys`, keeping equal ones in order, and returns where each came from.
Buffer<Index> sort_order(CudaEngine& engine, Index* keys, Index count) {
  Buffer<Index> buffer = engine.allocate<Index>(count);
  Index* order = buffer.data();
  for_each_index(engine, count, [=] __host__ __device__(Index i) { order[i] = i; });
  if (count > 0) thrust::stable_sort_by_key(*On(engine), keys, keys + count, order);
  return buffer;
}

/// A key that rises as rows get shorter. It is never negative, because Thrust's sort on the host,
/// which the emulated device uses, has put negative keys after the others.
CUGAT_PORTABLE constexpr Index shortness(Index length) { return kLongest - length; }

/// One item for each row, longest first.
struct SortedRows {
  Buffer<WorkItem> items;
  Buffer<Index> keys;
};

SortedRows sort_rows(CudaEngine& engine, const Adjacency& adjacency, Index rows, Index columns) {
  SortedRows sorted{engine.allocate<WorkItem>(rows), engine.allocate<Index>(rows)};
  const Index* offsets = adjacency.row_offsets.data();
  const Index* neighbours = adjacency.neighbours.data();
  const bool trimmed = columns < adjacency.columns;
  Index* keys = sorted.keys.data();
  for_each_index(engine, rows, [=] __host__ __device__(Index row) {
    const Index end = trimmed ? first_at_least(neighbours, offsets[row], offsets[row + 1], columns)
                              : offsets[row + 1];
    keys[row] = shortness(end - offsets[row]);
  });
  const Buffer<Index> order_buffer = sort_order(engine, keys, rows);
  const Index* order = order_buffer.data();
  WorkItem* items = sorted.items.data();
  for_each_index(engine, rows, [=] __host__ __device__(Index i) {
    const Index row = order[i];
    items[i] = {row, offsets[row], offsets[row] + (kLongest - keys[i]), WorkItem::kWholeRow};
  });
  return sorted;
}

Index count_longer(CudaEngine& engine, const SortedRows& sorted, Index length) {
  const Index* keys = sorted.keys.data();
  const std::size_t rows = sorted.keys.size();
  if (rows == 0) return 0;
  return static_cast<Index>(
      thrust::count_if(*On(engine), keys, keys + rows, Below{shortness(length)}));
}

/// [split_rows + 1]: the number of each split row's first chunk, then the total.
Buffer<Index> number_chunks(CudaEngine& engine, const WorkItem* rows, Index split_rows,
                            Index chunk_edges) {
  Buffer<Index> buffer = engine.allocate<Index>(split_rows + 1);
  Index* first = buffer.data();
  for_each_index(engine, split_rows + 1, [=] __host__ __device__(Index i) {
    first[i] = i < split_rows ? ceil_div(rows[i].end - rows[i].begin, chunk_edges) : 0;
  });
  thrust::exclusive_scan(*On(engine), first, first + split_rows + 1, first);
  return buffer;
}

/// Fills `items` as WorkList describes, with no windows. A split row's chunks are of equal length.
void write_items(CudaEngine& engine, const WorkList& work, const WorkItem* rows,
                 const Index* first_chunks, WorkItem* items) {
  const Index split_rows = work.split_rows;
  const Index partials = work.partials;
  const Index merges = work.chunks + work.packed;
  for_each_index(engine, merges + split_rows, [=] __host__ __device__(Index i) {
    if (i < partials) {
      const Index split = first_at_least(first_chunks, 0, split_rows, i + 1) - 1;
      const WorkItem row = rows[split];
      const std::int64_t length = row.end - row.begin;
      const Index chunks = first_chunks[split + 1] - first_chunks[split];
      const Index chunk = i - first_chunks[split];
      items[i] = {row.row, row.begin + static_cast<Index>(length * chunk / chunks),
                  row.begin + static_cast<Index>(length * (chunk + 1) / chunks), i};
    } else if (i < merges) {
      items[i] = rows[split_rows + (i - partials)];
    } else {
      const Index split = i - merges;
      items[i] = {rows[split].row, first_chunks[split], first_chunks[split + 1],
                  WorkItem::kWholeRow};
    }
  });
}

/// Copies the list at `work.by_length` to the start of `items`, with each part in windows. The
/// merges of split rows stay as they are.
void write_windows(CudaEngine& engine, const WorkList& work, Index rows, WorkItem* items) {
  const WorkItem* by_length = items + work.by_length;
  const Index partials = work.partials;
  const Index chunks = work.chunks;
  const Index walked = work.chunks + work.packed;
  const Index windows = ceil_div(rows, kWindowRows);
  const Index first_windowed = rows > kMaxCachedRows ? 0 : chunks;
  const Buffer<Index> key_buffer = engine.allocate<Index>(walked);
  Index* keys = key_buffer.data();
  for_each_index(engine, walked, [=] __host__ __device__(Index i) {
    const Index part = i < partials ? 0 : i < chunks ? 1 : 2;
    keys[i] = part * windows + (i < first_windowed ? 0 : by_length[i].row / kWindowRows);
  });
  const Buffer<Index> order_buffer = sort_order(engine, keys, walked);
  const Index* order = order_buffer.data();
  for_each_index(engine, work.by_length, [=] __host__ __device__(Index i) {
    items[i] = by_length[i < walked ? order[i] : i];
  });
}

}  // namespace

Adjacency CudaEngine::group(Index rows, Index entries, const Index* entry_rows,
                            const Index* neighbours, const Index* edge_ids) {
  const Buffer<Index> key_buffer = allocate<Index>(entries);
  Index* keys = key_buffer.data();
  copy_on_device(keys, entry_rows, entries * sizeof(Index));
  Adjacency grouped;
  grouped.edge_ids = sort_order(*this, keys, entries);
  grouped.row_offsets = allocate<Index>(static_cast<std::size_t>(rows) + 1);
  grouped.neighbours = allocate<Index>(entries);

  Index* offsets = grouped.row_offsets.data();
  Index* sorted_neighbours = grouped.neighbours.data();
  Index* order = grouped.edge_ids.data();
  for_each_index(*this, rows, [=] __host__ __device__(Index row) {
    offsets[row] = first_at_least(keys, 0, entries, row);
  });
  copy_to_device(offsets + rows, &entries, sizeof entries);
  for_each_index(*this, entries, [=] __host__ __device__(Index entry) {
    sorted_neighbours[entry] = neighbours[order[entry]];
    if (edge_ids != nullptr) order[entry] = edge_ids[order[entry]];
  });
  return grouped;
}

Buffer<Index> CudaEngine::entry_rows(const Adjacency& adjacency) {
  Buffer<Index> buffer = allocate<Index>(adjacency.entries());
  Index* result = buffer.data();
  const Index* offsets = adjacency.row_offsets.data();
  const Index rows = adjacency.rows();
  for_each_index(*this, adjacency.entries(), [=] __host__ __device__(Index entry) {
    result[entry] = first_at_least(offsets, 0, rows, entry + 1) - 1;
  });
  return buffer;
}

Work CudaEngine::divide(const Adjacency& adjacency, Index rows, Index columns) {
  const LaunchShape& shape = launch_shape(tuning_.shapes, adjacency.entries());
  const SortedRows sorted = sort_rows(*this, adjacency, rows, columns);
  const Index long_rows = count_longer(*this, sorted, shape.packed_edges);
  const Index split_rows = count_longer(*this, sorted, shape.chunk_edges);
  const Buffer<Index> first_chunks =
      number_chunks(*this, sorted.items.data(), split_rows, shape.chunk_edges);
  const Index partials = download(first_chunks.data() + split_rows, 1).front();

  const Index count = checked_index(std::int64_t{rows} + partials, "rows and chunks of rows");
  const Index by_length = rows > kWindowRows ? count : 0;

  Work work;
  work.items = allocate<WorkItem>(static_cast<std::size_t>(by_length) + count);
  work.list = {.items = work.items.data(),
               .chunks = partials + long_rows - split_rows,
               .partials = partials,
               .packed = rows - long_rows,
               .split_rows = split_rows,
               .block_threads = shape.block_threads,
               .by_length = by_length};
  write_items(*this, work.list, sorted.items.data(), first_chunks.data(),
              work.items.data() + by_length);
  if (by_length > 0) write_windows(*this, work.list, rows, work.items.data());
  return work;
}

Index CudaEngine::find_outside(const Index* indices, Index count, Index limit) {
  if (count == 0) return 0;
  // Not thrust::find_if, which reads uninitialised padding and so fails compute-sanitizer.
  const thrust::counting_iterator<Index> first(0);
  return thrust::transform_reduce(*On(*this), first, first + count,
                                  PositionIfOutside{indices, {0, limit}, count}, count, Earlier{});
}

}  // namespace cugat::cuda
