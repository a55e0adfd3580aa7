#include "host/tasks/links/evaluation_lists.h"

#include <algorithm>
#include <array>

#include "host/model/lists.h"
#include "host/model/preprocess/id_order.h"
#include "kernels/base/links/lists.h"

namespace cugat {
namespace {

/// The standard error of their mean recall is about 0.005 and 0.004.
constexpr Index kValidationLists = 2048, kTestLists = 4096;
constexpr std::array kRecallRanks{1, 5, 10, kJudgedRanks, 50, EvaluationLists::kRanks};

}  // namespace

NodeSets partners_of(const Links& links, std::span<const Index> nodes,
                     const std::function<bool(Split, bool)>& takes) {
  std::vector<Index> set_of(links.offsets.size() - 1, -1);
  for (Index set = 0; const Index node : nodes) set_of[node] = set++;
  NodeSets sets{{}};
  group_by_key(static_cast<Index>(nodes.size()), sets.offsets, sets.nodes, [&](const auto& put) {
    links.for_each([&](Index low, Index high, Index link) {
      const Ways ways = links.ways[link];
      if (set_of[low] >= 0 && takes(links.split[link], (ways & kLowToHigh) != 0))
        put(set_of[low], high);
      if (set_of[high] >= 0 && takes(links.split[link], (ways & kHighToLow) != 0))
        put(set_of[high], low);
    });
  });
  for (std::size_t set = 0; set < nodes.size(); ++set)
    std::sort(sets.nodes.begin() + sets.offsets[set], sets.nodes.begin() + sets.offsets[set + 1]);
  return sets;
}

EvaluationLists::EvaluationLists(const Dataset& dataset, const Links& links, Split part,
                                 bool seen) {
  const std::vector<bool> trained = links.seen();
  std::vector<bool> has_link(dataset.nodes());
  links.for_each([&](Index low, Index high, Index link) {
    if (links.split[link] != part) return;
    if ((links.ways[link] & kLowToHigh) != 0) has_link[low] = true;
    if ((links.ways[link] & kHighToLow) != 0) has_link[high] = true;
  });
  nodes = nodes_by_id(dataset);
  std::erase_if(nodes, [&](Index node) { return !has_link[node] || trained[node] != seen; });
  if (const Index most = part == Split::test ? kTestLists : kValidationLists;
      std::ssize(nodes) > most) {
    const Shuffle order(0, static_cast<Index>(nodes.size()));
    std::vector<Index> drawn(most);
    for (Index at = 0; at < most; ++at) drawn[at] = order.item_at(at);
    std::ranges::sort(drawn);
    nodes = rows_of(nodes, 1, drawn);
  }
  barred = partners_of(links, nodes, [&](Split of, bool /*outward*/) { return of < part; });
  held_out =
      partners_of(links, nodes, [&](Split of, bool outward) { return of == part && outward; });
}

void EvaluationLists::judge(std::span<const Index> lists, Metrics& metrics) const {
  if (nodes.empty()) return;
  metrics.lists = static_cast<Index>(nodes.size());
  for (const Index ranks : kRecallRanks) {
    const JudgeLists op{
        metrics.lists, 1, kRanks, lists.data(), {held_out.offsets.data(), held_out.nodes.data()},
        ranks};
    TwoSums sums;
    for (Index node = 0; node < op.visits(); ++node) sums.merge(op.visit(node));
    metrics.recall[ranks] = sums.first / metrics.lists;
    if (ranks == kJudgedRanks) metrics.ndcg = sums.second / metrics.lists;
  }
}

}  // namespace cugat
