#include <algorithm>

#include "host/batches/stored_matrix.h"
#include "host/model/stages/stages.h"
#include "host/tasks/links/decoder.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr Index kPairsAtOnce = 1 << 18;

/// The nodes, and the candidates, that one product scores. The CPU's scores must fit in its caches.
constexpr Index kCpuTile = 512, kGpuTile = 4096;

/// The nodes' vectors on the device.
class Decoder {
 public:
  Decoder(Engine& engine, const Model& model, const std::vector<float>& vectors)
      : engine_(engine),
        sides_(model.readout.two_vectors ? 2 : 1),
        pitch_(padded(model.blocks->outputs)),
        threshold_(model.tensors.at(kThresholdTensor).front()),
        device_threshold_(engine.upload(std::vector{threshold_})) {
    const Index width = model.blocks->outputs;
    std::vector<float> rows(vectors.size() / width * pitch_);
    for (std::size_t at = 0; at < vectors.size(); ++at)
      rows[at / width * pitch_ + at % width] = vectors[at];
    vectors_ = {engine, rows, pitch_};
  }

  std::vector<float> logits(const Coo& pairs) const {
    std::vector<float> all;
    while (all.size() < pairs.sources.size()) {
      const auto count = static_cast<Index>(
          std::min<std::size_t>(pairs.sources.size() - all.size(), kPairsAtOnce));
      const Buffer<Index> device_ends = engine_.upload(ends_of(pairs, all.size(), count));
      const Buffer<float> both = engine_.allocate<float>(std::size_t{ScorePairs::kPitch} * count);
      engine_.enqueue(ScorePairs{count, sides_, pitch_, device_ends.data(),
                                 static_cast<const float*>(vectors_.store().rows),
                                 device_threshold_.data(), both.data()},
                      nullptr);
      const std::vector<float> scored = engine_.download(both.data(), both.size());
      for (std::size_t at = 0; at < scored.size(); at += ScorePairs::kPitch)
        all.push_back(scored[at + 1] - scored[at]);
    }
    return all;
  }

  /// Some nodes, with their vectors as sources (`end` 0) or as targets (1).
  struct Ends {
    Buffer<Index> nodes;
    Buffer<float> vectors;
  };

  Ends ends(std::vector<Index> nodes, Index end) const {
    const auto count = static_cast<Index>(nodes.size());
    Ends ends{engine_.upload(nodes), engine_.allocate<float>(nodes.size() * pitch_)};
    for (Index& node : nodes) node = node * sides_ + end * (sides_ - 1);
    const Buffer<Index> rows = engine_.upload(nodes);
    engine_.enqueue(
        GatherRows{{count}, rows.data(), vectors_.store(), ends.vectors.data(), pitch_, 0, pitch_},
        nullptr);
    engine_.synchronize();
    return ends;
  }

  /// What rules a candidate out: an existing edge, or being in another graph.
  struct Exclusions {
    Adjacency edges;
    std::span<const Index> graph_of;  ///< Empty for one graph.
    Buffer<Index> device_graph_of;
  };

  /// Fills in the best of `others` for each of `nodes`, which stand at `end` of their links.
  void suggest(const std::vector<Index>& nodes, Index end, const std::vector<Index>& others,
               const Exclusions& excluded, Index top, Prediction& prediction,
               const std::function<void(Index)>& on_rows) const {
    const Ends candidates = ends(others, 1 - end);
    const Index tile = engine_.on_cpu() ? kCpuTile : kGpuTile;
    const Index most_rows = std::min(tile, static_cast<Index>(nodes.size()));
    Multiply product{most_rows, std::min(tile, static_cast<Index>(others.size())), pitch_};
    product.transpose_right = true;
    const auto scores =
        engine_.allocate<float>(static_cast<std::size_t>(most_rows) * product.columns);
    const auto workspace = engine_.allocate<std::byte>(engine_.workspace_bytes(product));
    const auto top_scores = engine_.allocate<float>(static_cast<std::size_t>(most_rows) * top);
    const auto top_nodes = engine_.allocate<Index>(top_scores.size());

    for (auto first = nodes.begin(); first != nodes.end(); first += product.rows) {
      product.rows = static_cast<Index>(std::min<std::int64_t>(most_rows, nodes.end() - first));
      const Ends own = ends({first, first + product.rows}, end);
      // The candidates come graph by graph, and only those of these nodes' graphs are scored.
      const auto graph = [&](Index node) { return graph_id(excluded.graph_of, node); };
      const auto begin = static_cast<Index>(
          std::ranges::lower_bound(others, graph(*first), {}, graph) - others.begin());
      const auto stop = static_cast<Index>(
          std::ranges::upper_bound(others, graph(first[product.rows - 1]), {}, graph) -
          others.begin());
      if (begin == stop) continue;
      for (Index column = begin; column < stop; column += product.columns) {
        product.columns = std::min(tile, stop - column);
        product.left = own.vectors.data();
        product.right = candidates.vectors.data() + std::int64_t{column} * pitch_;
        product.product = scores.data();
        engine_.enqueue(product, workspace.data());
        engine_.enqueue(KeepTop{product.rows, product.columns, scores.data(), own.nodes.data(),
                                candidates.nodes.data() + column, excluded.edges.row_offsets.data(),
                                excluded.edges.neighbours.data(), excluded.device_graph_of.data(),
                                top, column == begin, top_scores.data(), top_nodes.data()},
                        nullptr);
      }
      const std::size_t count = static_cast<std::size_t>(product.rows) * top;
      const std::vector<float> kept_scores = engine_.download(top_scores.data(), count);
      const std::vector<Index> kept_nodes = engine_.download(top_nodes.data(), count);
      for (std::size_t at = 0; at < count; ++at) {
        const std::size_t place =
            static_cast<std::size_t>(first[static_cast<Index>(at / top)]) * top + at % top;
        prediction.top_logits[place] = kept_scores[at] - threshold_;
        prediction.top_nodes[place] = kept_nodes[at];
      }
      on_rows(product.rows);
    }
  }

 private:
  Engine& engine_;
  Index sides_, pitch_;  ///< The vectors of each node, and their padded width.
  float threshold_;
  Buffer<float> device_threshold_;
  StoredMatrix vectors_;
};

void suggest_links(const NetworkOutput& output, const Dataset& given, const Links& links,
                   const Decoder& decoder, Prediction& prediction) {
  const Index top = output.options.top;
  const std::size_t cells = static_cast<std::size_t>(given.nodes()) * top;
  require_memory("holding the suggestions", 8.0 * static_cast<double>(cells), free_host_bytes());
  prediction.top_nodes.assign(cells, -1);
  prediction.top_logits.assign(cells, -INFINITY);

  // A row lists sources, so the edges are turned round to list each node's targets.
  const Decoder::Exclusions excluded{
      output.engine.build_graph({given.nodes(), given.edges.targets, given.edges.sources},
                                links.two_sided || !links.directed, true),
      links.graph_of, output.engine.upload(links.graph_of)};
  std::int64_t done = 0;
  const auto on_rows = [&](Index rows) {
    if (output.options.on_progress) output.options.on_progress(done += rows, given.nodes());
  };
  if (links.sources.empty() || links.targets.empty()) return;
  decoder.suggest(links.sources, 0, links.targets, excluded, top, prediction, on_rows);
  if (links.two_sided)
    decoder.suggest(links.targets, 1, links.sources, excluded, top, prediction, on_rows);
}

/// In a two-sided graph a pair may come either way round, and one within a side is never linked.
std::vector<float> logits_of_given(const Decoder& decoder, Coo pairs,
                                   const std::vector<Side>& sides) {
  if (sides.empty()) return decoder.logits(pairs);
  for (std::size_t pair = 0; pair < pairs.sources.size(); ++pair) {
    Index &source = pairs.sources[pair], &target = pairs.targets[pair];
    if (sides[source] == Side::target || sides[target] == Side::source) std::swap(source, target);
  }
  std::vector<float> logits = decoder.logits(pairs);
  for (std::size_t pair = 0; pair < logits.size(); ++pair) {
    const Side side = sides[pairs.sources[pair]];
    if (side != Side::none && side == sides[pairs.targets[pair]]) logits[pair] = -INFINITY;
  }
  return logits;
}

}  // namespace

void decode_links(const NetworkOutput& output, const Dataset& given, const Links& links,
                  Prediction& prediction) {
  const Model& model = output.model;
  const Decoder decoder(output.engine, model, prediction.logits);
  prediction.embeddings = std::exchange(prediction.logits, {});
  if (!output.options.embeddings) prediction.embeddings = {};
  if (holds_out(given, model)) {
    const EvaluationPairs held_out(given, links, model.draws_by_id);
    const auto score = [&](const LabelledPairs& scored) -> std::optional<Metrics> {
      if (scored.links == 0) return std::nullopt;
      return link_metrics(decoder.logits(scored.pairs), scored.links);
    };
    prediction.validation = score(held_out.seen(Split::validation));
    prediction.test = score(held_out.seen(Split::test));
    prediction.validation_unseen = score(held_out.unseen(Split::validation));
    prediction.test_unseen = score(held_out.unseen(Split::test));
  }
  prediction.pair_logits = logits_of_given(decoder, output.options.pairs, given.sides);
  if (output.options.top > 0) suggest_links(output, given, links, decoder, prediction);
}

}  // namespace cugat
