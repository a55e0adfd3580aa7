#include "bench/native/cache_model.h"

#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "bench/native/inputs.h"
#include "bench/native/power_law.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

/// A queue of uses, oldest first. One whose source has been used again since holds nothing.
class LruCache {
 public:
  LruCache(const CacheModel& model, Index nodes) : model_(model), last_use_(nodes, kNever) {}

  bool has_seen(Index source) const { return last_use_[source] != kNever; }

  /// Returns whether it hit.
  bool gather(Index source) {
    const bool hit = last_use_[source] >= oldest_;
    last_use_[source] = oldest_ + std::ssize(uses_);
    push(source, hit ? 0 : model_.source_bytes);
    return hit;
  }

  /// Bytes that are never used again.
  void stream(Index bytes) { push(-bytes, bytes); }

 private:
  static constexpr std::int64_t kNever = -1;

  void push(Index use, Index bytes) {
    uses_.push_back(use);
    for (held_ += bytes; held_ > model_.capacity; ++oldest_, uses_.pop_front()) {
      const Index old = uses_.front();
      held_ -= old < 0 ? -old : last_use_[old] == oldest_ ? model_.source_bytes : 0;
    }
  }

  CacheModel model_;
  std::deque<Index> uses_;  ///< A source, or streamed bytes negated.
  std::vector<std::int64_t> last_use_;
  std::int64_t oldest_ = 0;  ///< The number of the queue's first use.
  std::int64_t held_ = 0;
};

/// With `by_length`, of the same list without its windows.
nlohmann::json planned_traffic(Engine& engine, const Csr& graph, bool by_length) {
  const Index nodes = graph.nodes();
  const auto topology = engine.make_topology(
      {nodes, engine.upload(graph.row_offsets), engine.upload(graph.sources)}, false);
  const GraphPlan plan = engine.plan_prefix(topology, nodes, nodes);
  const WorkList& work = plan.data().view.incoming.work;
  const std::vector<WorkItem> items = engine.download(work.items + (by_length ? work.by_length : 0),
                                                      std::size_t{0} + work.chunks + work.packed);
  const Traffic traffic = replay({}, items, graph.sources, nodes);
  return {{"hits", traffic.hits}, {"bytes", traffic.bytes}, {"least_bytes", traffic.least_bytes}};
}

}  // namespace

Traffic replay(const CacheModel& model, std::span<const WorkItem> items,
               std::span<const Index> neighbours, Index nodes) {
  LruCache cache(model, nodes);
  double edges = 0, hits = 0, sources = 0, streamed = 0;
  for (const WorkItem& item : items) {
    const Index length = item.end - item.begin;
    for (const Index source : neighbours.subspan(item.begin, length)) {
      sources += cache.has_seen(source) ? 0 : 1;
      hits += cache.gather(source) ? 1 : 0;
    }
    const Index bytes = model.item_bytes + length * static_cast<Index>(sizeof(Index));
    cache.stream(bytes);
    streamed += bytes;
    edges += length;
  }
  return {hits / edges, (streamed + (edges - hits) * model.source_bytes) / edges,
          (streamed + sources * model.source_bytes) / edges};
}

void print_cache_model(const Rig& rig, const std::vector<std::string>& sources) {
  if (!rig.on_gpu())
    fail("--cache-model replays a GPU's work lists; without one, use cugat-bench-emulated");
  nlohmann::json record{{"cache_bytes", CacheModel().capacity}};
  for (const std::string& source : sources) {
    Input input(source);
    const Csr graph = input.graph();
    nlohmann::json row{{"name", input.name()},
                       {"generated", input.generated()},
                       {"nodes", graph.nodes()},
                       {"edges", graph.sources.size()},
                       {"by_length", planned_traffic(rig.engine(), graph, true)},
                       {"given", planned_traffic(rig.engine(), graph, false)}};
    // Every back end finds this order, and the CPU is quicker than an emulated GPU.
    const std::vector<Index> order = better_order(*cpu_engine(rig.execution()), to_coo(graph));
    if (!order.empty())
      row["renumbered"] = planned_traffic(rig.engine(), renumbered(graph, order), false);
    record["cases"].push_back(std::move(row));
  }
  fmt::print("{}\n", record.dump(1));
}

}  // namespace cugat::bench
