#include "host/infer/table_inference.h"

#include "host/batches/neighbourhood.h"
#include "host/batches/tables/tree_sampler.h"
#include "host/batches/tables/whole_database.h"
#include "host/model/live_pass.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// The rows of a batch of trees. Its size follows from the model alone, and so no row's bits depend
/// on how many others there are.
constexpr std::int64_t kInferredTreeRows = 1 << 14;

Buffer<std::byte> prediction_scratch(Engine& engine, std::size_t bytes) {
  require_memory("the prediction", static_cast<double>(bytes), engine.free_bytes());
  return engine.allocate<std::byte>(bytes);
}

/// Appends the edges of a pass to a prediction, each with its weights in every layer.
class EdgeRecorder {
 public:
  /// `slots` is the batch's graph of all source and target slots.
  EdgeRecorder(Engine& engine, const TableTensors& tensors, const TablePlan& plan, const Pass& pass,
               Csr slots)
      : tensors_(tensors), plan_(plan), slots_(std::move(slots)) {
    for (const TablePlan::Layer& layer : plan.layers) {
      const std::size_t edges = slots_.row_offsets[layer.target_slots];
      weights_.push_back(
          engine.download(pass.attention_weights(weights_.size()), edges * tensors.heads.count));
    }
  }

  /// Those into the places [begin, end) of a bundle's target set. `row_at` gives a table's row for
  /// a set and a place in it.
  void add(Index item, std::size_t bundle, Index begin, Index end, const auto& row_at,
           Prediction& prediction) const {
    const TableLayout& layout = tensors_.layout;
    const TableLayout::Edges& sets = layout.bundles[bundle];
    const Direction& direction = layout.directions[sets.direction];
    const Bundle& first = plan_.bundles[bundle];
    const int layers = layout.depth - layout.sets[sets.target_set].hop;
    const std::size_t heads = tensors_.heads.count;
    prediction.attention.resize(layout.depth);
    for (Index place = begin; place < end; ++place) {
      for (const Index edge : edges_of(slots_, first.first_target + place)) {
        append(prediction.table_edges,
               {item, direction.relation(), direction.reverse(),
                row_at(sets.source_set, slots_.sources[edge] - first.first_source),
                row_at(sets.target_set, place), layers});
        for (int layer = 0; layer < layout.depth; ++layer) {
          for (std::size_t head = 0; head < heads; ++head)
            append(prediction.attention[layer],
                   layer < layers ? weights_[layer][edge * heads + head] : 0);
        }
      }
    }
  }

 private:
  const TableTensors& tensors_;
  const TablePlan& plan_;
  Csr slots_;
  std::vector<std::vector<float>> weights_;
};

void record_trees(Engine& engine, const StoredDatabase& stored, const TablePlan& plan,
                  const TreeSampler::Trees& trees, const Pass& pass, std::span<const Index> items,
                  Prediction& prediction) {
  const TableLayout& layout = stored.tensors.layout;
  Csr slots{engine.download(trees.edges.target_offsets, trees.edges.targets + 1)};
  slots.sources = engine.download(trees.edges.edge_sources, slots.row_offsets.back());
  const EdgeRecorder recorder(engine, stored.tensors, plan, pass, std::move(slots));
  const std::vector<Index> nodes = engine.download(trees.nodes, plan.rows());
  const auto row_at = [&](Index set, Index place) {
    return nodes[plan.sets[set].first_row + place] - stored.first_node(layout.sets[set].table);
  };
  for (Index seed = 0; seed < std::ssize(items); ++seed) {
    for (std::size_t bundle = 0; bundle < layout.bundles.size(); ++bundle) {
      const Index own = plan.sets[layout.bundles[bundle].target_set].per_seed;
      recorder.add(items[seed], bundle, seed * own, (seed + 1) * own, row_at, prediction);
    }
  }
}

}  // namespace

TableInference::TableInference(Engine& engine, const PreparedData& prepared, const Network& network)
    : tensors_(network.tables),
      stored_(engine, *prepared.dataset.database, *prepared.model.schema, *tensors_) {}

void TableInference::infer(const Inference& inference, std::span<const Index> items,
                           Prediction& prediction) const {
  if (stored_.schema.fanout.empty()) return infer_whole(inference, items, prediction);
  infer_trees(inference, items, prediction);
}

void TableInference::infer_whole(const Inference& inference, std::span<const Index> items,
                                 Prediction& prediction) const {
  const auto& [engine, prepared, network, options, pass_options, slice_size] = inference;
  WholeDatabase whole(engine, stored_, false);
  whole.show_labels(engine, prepared);
  const Buffer<std::byte> scratch = prediction_scratch(
      engine, Pass(engine, network, whole.batch, pass_options, nullptr).scratch_bytes());
  const Pass pass(engine, network, whole.batch, pass_options, scratch.data());
  engine.annotate("predict", [&] { pass.enqueue(); });

  const std::vector<Index> rows = rows_of(stored_.database.item_rows, 1, items);
  prediction.logits = rows_of(pass.logits(), prepared.model.blocks->outputs, rows);
  if (options.embeddings)
    prediction.embeddings = rows_of(pass.embeddings(), tensors_->heads.columns(), rows);
  if (!options.attention || !whole.slots) return;
  const TableLayout& layout = tensors_->layout;
  const EdgeRecorder recorder(engine, *tensors_, whole.plan, pass,
                              download(engine, whole.slots->incoming));
  for (std::size_t bundle = 0; bundle < layout.bundles.size(); ++bundle) {
    const Index table = layout.sets[layout.bundles[bundle].target_set].table;
    recorder.add(
        -1, bundle, 0, stored_.database.tables[table].rows,
        [](Index /*set*/, Index place) { return place; }, prediction);
  }
}

void TableInference::infer_trees(const Inference& inference, std::span<const Index> items,
                                 Prediction& prediction) const {
  const auto& [engine, prepared, network, options, pass_options, slice_size] = inference;
  const auto seeds = static_cast<Index>(ceil_div(kInferredTreeRows, tensors_->layout.tree_rows));
  const TreeSampler sampler(engine, stored_, seeds);
  const Buffer<Index> chosen = engine.allocate<Index>(seeds);
  BatchBuilder sizing(engine, nullptr);
  const BatchView sized = sampler.sample(sizing, nullptr, false).batch;
  Arena sizes;
  const auto lay_out = [&,
                        pass = Pass(engine, network, sized, pass_options, nullptr)](Arena& arena) {
    return std::array{arena.take_bytes(sizing.bytes()), arena.take_bytes(sizing.workspace_bytes()),
                      arena.take_bytes(pass.scratch_bytes())};
  };
  lay_out(sizes);
  const Buffer<std::byte> memory = prediction_scratch(engine, sizes.bytes());
  Arena arena(memory.data());
  const auto [block, workspace, scratch] = lay_out(arena);
  BatchBuilder builder(engine, block);
  const TreeSampler::Trees trees = sampler.sample(builder, chosen.data(), false);
  LivePass live(engine, network, trees.batch, pass_options, scratch);

  for (std::int64_t first = 0; first < std::ssize(items); first += seeds) {
    const auto count = static_cast<Index>(std::min<std::int64_t>(seeds, std::ssize(items) - first));
    const std::span<const Index> own = items.subspan(first, count);
    std::vector<Index> filled(seeds, own.front());
    std::ranges::copy(own, filled.begin());
    engine.copy_to_device(chosen.data(), filled.data(), filled.size() * sizeof(Index));
    for (const Operation& op : builder.operations()) engine.enqueue(op, workspace);
    const Pass& pass = live.enqueue();
    extend(prediction.logits, pass.logits(count));
    if (options.embeddings) extend(prediction.embeddings, pass.embeddings(count));
    if (const std::int64_t left = options.attended_items - first;
        options.attention && left > 0 && trees.edges.sources > 0) {
      record_trees(engine, stored_, sampler.plan(), trees, pass,
                   own.first(std::min<std::int64_t>(count, left)), prediction);
    }
    if (options.on_progress) options.on_progress(first + count, std::ssize(items));
  }
}

}  // namespace cugat
