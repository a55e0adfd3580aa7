#include "host/tasks/links/link_graph.h"

#include <algorithm>

#include "host/model/lists.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {

std::vector<Index> training_order(const Links& links, bool timed) {
  std::vector<std::pair<double, std::uint64_t>> keys(links.size());
  links.for_each([&](Index low, Index high, Index link) {
    keys[link] = {timed ? links.times[link] : 0.0, split_mix(split_mix(0, low), high)};
  });
  return ordered_by(links.size(), [&](Index link) { return keys[link]; });
}

LinkGraph::LinkGraph(Engine& engine, const Links& links, std::span<const Index> order, bool timed)
    : node_at(links.sources),
      sources{0, static_cast<Index>(links.sources.size())},
      targets(sources) {
  const auto nodes = static_cast<Index>(links.offsets.size() - 1);
  if (links.two_sided) {
    extend(node_at, links.targets);
    targets = {sources.end, static_cast<Index>(node_at.size())};
    std::vector<bool> placed(nodes);
    for (const Index node : node_at) placed[node] = true;
    for (Index node = 0; node < nodes; ++node) {
      if (!placed[node]) node_at.push_back(node);
    }
  }
  place_of = places_in(node_at);
  if (!links.graph_of.empty()) graph_at = rows_of(links.graph_of, 1, node_at);

  checked_index(std::int64_t{2} * links.size(), "ends of links");
  group_by_key(nodes, offsets, neighbours, [&](const auto& put) {
    links.for_each([&](Index low, Index high, Index /*link*/) {
      put(place_of[low], place_of[high]);
      put(place_of[high], place_of[low]);
    });
  });
  for (Index place = 0; place < nodes; ++place)
    std::sort(neighbours.begin() + offsets[place], neighbours.begin() + offsets[place + 1]);
  offsets_ = engine.upload(offsets);
  neighbours_ = engine.upload(neighbours);
  if (targets.begin > 0) halves_[0] = plan_half(engine, {0, targets.begin});
  halves_[1] = plan_half(engine, {targets.begin, nodes});
  if (timed) store_ages(engine, links, order);
}

LinkGraph::Half LinkGraph::plan_half(Engine& engine, Range range) const {
  Half half{range.begin, offsets[range.begin]};
  std::vector<Index> own(offsets.begin() + range.begin, offsets.begin() + range.end + 1);
  for (Index& offset : own) offset -= half.first_entry;
  half.offsets = engine.upload(own);
  const Index rows = range.end - range.begin, longest = RowLengths(own).longest();
  half.work = run_once(engine, [&](BatchBuilder& builder) {
    half.view = {places(), rows, own.back(),
                 builder.plan_rows(half.offsets.data(), neighbours_.data() + half.first_entry,
                                   {rows}, own.back(), longest)};
  });
  return half;
}

std::vector<Index> LinkGraph::links_of_entries(const Links& links) const {
  std::vector<Index> found(neighbours.size());
  for (Index place = 0; place < places(); ++place) {
    for (Index entry = offsets[place]; entry < offsets[place + 1]; ++entry)
      found[entry] = links.table().find(node_at[place], node_at[neighbours[entry]]);
  }
  return found;
}

void LinkGraph::store_ages(Engine& engine, const Links& links, std::span<const Index> order) {
  std::vector<Index> positions =
      rows_of(places_in({order.begin(), order.end()}), 1, links_of_entries(links));
  for (Index place = 0; place < places(); ++place)
    std::sort(positions.begin() + offsets[place], positions.begin() + offsets[place + 1]);
  std::vector<Index> firsts = in_order(links.size());
  for (Index at = 1; at < links.size(); ++at) {
    if (links.times[order[at]] == links.times[order[at - 1]]) firsts[at] = firsts[at - 1];
  }
  positions_ = engine.upload(positions);
  first_of_tie_ = engine.upload(firsts);
}

LinkGraph::Range LinkGraph::candidates(Index place, bool as_target) const {
  const Range side = as_target ? sources : targets;
  if (graph_at.empty()) return side;
  const auto [begin, end] =
      std::equal_range(graph_at.begin() + side.begin, graph_at.begin() + side.end, graph_at[place]);
  return {static_cast<Index>(begin - graph_at.begin()), static_cast<Index>(end - graph_at.begin())};
}

LinkGraph::Measured LinkGraph::measure(BatchBuilder& builder, const LinkRows& rows,
                                       const StepEnds& step, bool for_walks) const {
  Measured measured{rows, {builder.take<NodeCounts>(places()), builder.take<Spectrum>(1)}};
  const LinkAges ages{static_cast<Index>(first_of_tie_.size()),
                      positions_.size() > 0 ? positions_.data() : nullptr, first_of_tie_.data()};
  builder.add(CountLinks{rows, step, ages, measured.measures});
  builder.add(MeasureSpectrum{rows, measured.measures});
  if (!for_walks) return measured;
  measured.weights = builder.take<float>(std::ssize(neighbours));
  builder.add(WeighEntries{rows, measured.measures, measured.weights});
  return measured;
}

Walks LinkGraph::take_walks(BatchBuilder& builder, Index queries, Index steps) const {
  Walks walks{queries, steps, places(), targets.begin > 0};
  walks.values = builder.take<float>(std::int64_t{walks.matrices()} * places(), queries);
  return walks;
}

void LinkGraph::walk(BatchBuilder& builder, const Measured& measured, const Index* queries,
                     bool from_targets, const Walks& walks) const {
  const auto row = [&](Index step, Index place) {
    return walks.values != nullptr ? walks.row(step, place) : nullptr;
  };
  for (Index step = 1; step <= walks.steps; ++step) {
    const Half& half = halves_[walks.two_sided && (step % 2 == 1) == from_targets ? 0 : 1];
    if (step == 1) {
      builder.add(ClearRows{half.view.targets, walks.queries, row(1, half.first)});
      builder.add(StartWalks{measured.rows, measured.weights, queries, walks});
      continue;
    }
    builder.add(
        OnGraph{half.view, AggregateForward{.shape = {1, walks.queries},
                                            .weights = advanced(measured.weights, half.first_entry),
                                            .heads_share_weights = true,
                                            .values = row(step - 1, 0),
                                            .output = row(step, half.first)}});
  }
}

}  // namespace cugat
