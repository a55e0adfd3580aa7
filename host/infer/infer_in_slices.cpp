// Inference in bounded memory.
// Each segment of the network goes over all nodes before the next begins. A slice is a range of
// targets with all their edges, so the result is exact. Between segments only one row for each node
// is kept, on the host if need be.
#include <algorithm>
#include <numeric>

#include "host/batches/stored_graph.h"
#include "host/infer/inference.h"
#include "host/model/live_pass.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr Index kMinSliceSize = 256;

/// What the host tells the device of a slice.
struct SliceBounds {
  Index first, count;
};

class Slicer {
 public:
  Slicer(const Inference& inference, Prediction& prediction)
      : inference_(inference),
        engine_(inference.engine),
        prediction_(prediction),
        edges_(engine_, inference.prepared),
        nodes_(std::in_place, engine_, inference.prepared, false),
        offsets_(engine_.download(edges_.graph().rows.row_offsets.data(),
                                  node_count() + std::size_t{1})),
        bounds_(engine_.allocate<SliceBounds>(1)) {}

  void run() {
    const std::vector<Segment>& segments = inference_.network.segments;
    for (const Segment& segment : segments) total_work_ += work(segment, 0, node_count());
    for (const Segment& segment : segments) {
      const std::size_t nodes = node_count();
      PlacedBytes next;
      if (&segment == &segments.back()) {
        prediction_.logits.reserve(nodes * output_count(inference_.prepared.model));
      } else {
        next = {engine_, sizeof(float) * nodes * (&segment + 1)->inputs.padded_columns()};
      }
      sweep(segment, reinterpret_cast<float*>(next.buffer.data()));
      nodes_.reset();
      state_ = std::move(next);
    }
  }

 private:
  /// One slice's memory and operations.
  struct Slice {
    BatchBuilder builder;
    Index* seeds = nullptr;
    std::optional<LivePass> pass;
    std::byte* workspace = nullptr;
  };

  Index node_count() const { return inference_.prepared.dataset.nodes(); }
  Index rows_in(Index size) const { return std::min(size / 4, node_count()); }
  std::int64_t work(const Segment& segment, Index first, Index end) const {
    return std::int64_t{end - first} + (segment.attends ? offsets_[end] - offsets_[first] : 0);
  }

  /// Lays a slice of `size` edges out in `memory`, which is null to find only its bytes.
  Slice plan(const Segment& segment, Index size, std::byte* memory) const {
    Slice slice{BatchBuilder(engine_, memory)};
    BatchBuilder& builder = slice.builder;
    slice.seeds = builder.take(rows_in(size));
    const StoredRows& stored = edges_.graph();
    SourceGraph graph = stored.source();
    graph.entries = std::min(graph.entries, std::max(size, stored.lengths.longest()));
    const std::vector<Index> fanout(segment.attends ? 1 : 0, kAllNeighbours);
    const Sample sample = builder.sample(graph, stored.lengths, slice.seeds,
                                         {rows_in(size), &bounds_.data()->count}, fanout, nullptr);
    BatchView batch{sample.rows.back()};
    edges_.attach(builder, sample, false, batch);
    if (segment.attends) {
      batch.layers.resize(attention_heads(inference_.prepared.model).size(),
                          LiveGraph(batch.layers.front()));
    }
    if (nodes_) {
      nodes_->attach(builder, sample.nodes, batch.input_rows, false, batch);
    } else {
      const RowStore state{segment.inputs.padded_columns(), false, state_.buffer.data()};
      batch.inputs = builder.gather({&state, 1}, sample.nodes, batch.input_rows, state.columns);
    }

    PassOptions options = inference_.pass;
    options.segment = segment;
    const Network& network = inference_.network;
    slice.workspace = builder.take_bytes(builder.workspace_bytes());
    slice.pass.emplace(
        engine_, network, batch, options,
        builder.take_bytes(Pass(engine_, network, batch, options, nullptr).scratch_bytes()));
    return slice;
  }

  void sweep(const Segment& segment, float* next) {
    Index size = inference_.slice_size;
    const auto bytes = [&] { return plan(segment, size, nullptr).builder.bytes(); };
    while (size > kMinSliceSize && bytes() + kLibraryBytes > engine_.free_bytes()) size /= 2;
    require_memory("a slice of the prediction", static_cast<double>(bytes()), engine_.free_bytes());
    const Buffer<std::byte> memory = engine_.allocate<std::byte>(bytes());
    Slice slice = plan(segment, size, memory.data());

    for (Index first = 0, end = 0; first < node_count(); first = end) {
      end = first + std::min(rows_in(size), node_count() - first);
      if (segment.attends && offsets_[end] - offsets_[first] > size) {
        end = std::max(first_at_least(offsets_.data(), first, end, offsets_[first] + size + 1) - 1,
                       first + 1);
      }
      run_slice(slice, {first, end - first}, next);
      done_work_ += work(segment, first, end);
      if (inference_.options.on_progress) inference_.options.on_progress(done_work_, total_work_);
    }
    engine_.synchronize();
  }

  void run_slice(Slice& slice, const SliceBounds& bounds, float* next) {
    std::vector<Index> seeds(bounds.count);
    std::iota(seeds.begin(), seeds.end(), bounds.first);
    engine_.copy_to_device(slice.seeds, seeds.data(), seeds.size() * sizeof(Index));
    engine_.copy_to_device(bounds_.data(), &bounds, sizeof bounds);
    for (const Operation& op : slice.builder.operations()) engine_.enqueue(op, slice.workspace);
    const Pass& pass = slice.pass->enqueue();
    if (const Activations& output = pass.output(); next != nullptr) {
      // A block's result joins the residual stream here, as the next normalisation would have it.
      const StoreRows store{{bounds.count}, output.columns(),       output.values,
                            output.stream,  &bounds_.data()->first, next};
      return engine_.enqueue(store, nullptr);
    }
    extend(prediction_.logits, pass.logits(bounds.count));
    if (inference_.options.embeddings)
      extend(prediction_.embeddings, pass.embeddings(bounds.count));
  }

  const Inference& inference_;
  Engine& engine_;
  Prediction& prediction_;
  StoredEdges edges_;
  std::optional<StoredNodes> nodes_;  ///< The inputs, until the first segment is done.
  PlacedBytes state_;                 ///< From then on, the rows that the last segment gave.
  std::vector<Index> offsets_;
  Buffer<SliceBounds> bounds_;
  std::int64_t done_work_ = 0, total_work_ = 0;
};

}  // namespace

void infer_in_slices(const Inference& inference, Prediction& prediction) {
  Slicer(inference, prediction).run();
}

}  // namespace cugat
