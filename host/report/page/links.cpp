#include <algorithm>
#include <numeric>
#include <set>

#include "host/io/strings.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kSuggestions = 5;

/// The held-out edges at a node, as (source, target), and in reverse if the graph is undirected.
std::set<std::pair<Index, Index>> held_out_at(const Report& report, Index node) {
  const Dataset& dataset = report.dataset;
  std::set<std::pair<Index, Index>> held_out;
  for (std::size_t edge = 0; edge < dataset.edge_split.size(); ++edge) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    if (dataset.edge_split[edge] <= Split::train || (source != node && target != node)) continue;
    held_out.emplace(source, target);
    if (!report.model.preprocessing.directed) held_out.emplace(target, source);
  }
  return held_out;
}

}  // namespace

Html recall_curves(const Report& report) {
  const std::optional<Metrics> own = score_on(report, judged_part(report));
  if (!own || own->lists == 0) return {};
  std::vector<std::pair<std::string, const Metrics*>> methods{{"this model", &*own}};
  for (const Baseline& baseline : report.baselines)
    methods.emplace_back(baseline.name, &baseline.metrics);
  Point most{static_cast<double>(own->recall.rbegin()->first), 0};
  for (const auto& [name, metrics] : methods)
    most.y = std::max(most.y, metrics->recall.rbegin()->second);

  Plot plot({0, 0}, most, "K", "recall");
  for (std::size_t colour = 0; const auto& [name, metrics] : methods) {
    std::vector<Point> points;
    points.reserve(metrics->recall.size());
    for (const auto& [ranks, recall] : metrics->recall)
      points.push_back({static_cast<double>(ranks), recall});
    plot.line(points, kColours[colour++], name);
  }
  return plot.card("Recall against K",
                   text("The share of a node's held-out links that are among its first K of all "
                        "candidates, as a mean over ",
                        counted(own->lists, "node"), '.'));
}

Html link_distributions(const Report& report) {
  const ReportPlan::Judged& judged = report.plan.judged;
  const std::span<const float> logits = report.planned_logits().subspan(judged.first);
  const std::optional<Plot> plot =
      histograms({{logits.first(judged.links), "held-out links"},
                  {logits.subspan(judged.links, judged.unlinked), "unlinked pairs"}},
                 "score", "% of pairs");
  if (!plot) return {};
  return plot->card("Scores of links and of unlinked pairs",
                    text("The model never saw these ", judged.describe_links(),
                         ". The less the two overlap, the better it tells them apart. A score "
                         "ranks pairs, and is no probability."));
}

Html suggestions(const Report& report) {
  const Coo& pairs = report.plan.pairs;
  const std::span<const float> logits = report.planned_logits();
  std::set<std::pair<Index, Index>> held_out;
  Html body;
  for (const auto& [node, first, end] : report.plan.examples) {
    held_out.merge(held_out_at(report, node));
    std::vector<std::size_t> best(end - first);
    std::iota(best.begin(), best.end(), first);
    const std::size_t shown = std::min(best.size(), kSuggestions);
    std::ranges::partial_sort(best, best.begin() + static_cast<std::ptrdiff_t>(shown), {},
                              [&](std::size_t pair) { return std::pair(-logits[pair], pair); });
    best.resize(shown);
    std::vector<std::string> ids{report.name_of_node(node)};
    for (const std::size_t pair : best) {
      ids.push_back(report.name_of_node(pairs.sources[pair] == node ? pairs.targets[pair]
                                                                    : pairs.sources[pair]));
    }
    const std::vector<std::string> brief = shorten(ids, report.dataset.names.empty() ? 10 : 28);
    Html cells;
    for (std::size_t rank = 0; rank < shown; ++rank) {
      const std::size_t pair = best[rank];
      const bool hit = held_out.contains({pairs.sources[pair], pairs.targets[pair]});
      cells += html(R"(<td class="{}" style="--share:1" title="{}">{}<br>{:.2f}</td>)",
                    hit ? "right" : "mixed", ids[rank + 1], brief[rank + 1], logits[pair]);
    }
    body += html(R"(<tr><th title="{}">{}</th>{}</tr>)", ids.front(), brief.front(), cells);
  }
  if (body.markup.empty()) return {};
  return table_card(
      "Suggested links",
      text("For a few nodes, the best partners that no training edge gives, with their "
           "scores.",
           held_out.empty() ? "" : " Blue ones are true links that were held out."),
      {}, body);
}

}  // namespace cugat
