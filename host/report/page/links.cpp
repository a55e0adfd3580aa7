#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "host/io/strings.h"
#include "host/report/page/chart.h"
#include "host/report/page/report.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kBins = 40;
constexpr std::size_t kSuggestions = 5;

/// The logits of the plan's pairs.
std::span<const float> planned_logits(const Report& report) {
  return std::span(report.prediction.pair_logits).last(report.plan.pairs.sources.size());
}

std::string held_out_links(const ReportPlan& plan) {
  return counted(plan.links, plan.split == Split::test ? "test link" : "validation link");
}

const std::optional<Metrics>& own_metrics(const Report& report) {
  return report.plan.split == Split::test ? report.prediction.test : report.prediction.validation;
}

Html recall_curves(const Report& report) {
  constexpr double kLeft = 52, kRight = kPictureWidth - 22, kTop = 26, kBottom = 190;
  const std::optional<Metrics>& own = own_metrics(report);
  if (!own || own->lists == 0) return {};
  std::vector<std::pair<std::string, const Metrics*>> methods{{"this model", &*own}};
  for (const Baseline& baseline : report.baselines)
    methods.emplace_back(baseline.name, &baseline.metrics);
  double highest = 0;
  for (const auto& [name, metrics] : methods)
    highest = std::max(highest, metrics->recall.rbegin()->second);
  const Axis x(0, own->recall.rbegin()->first, kLeft, kRight), y(0, highest, kBottom, kTop);

  Html picture = axes(x, y, "K", "recall"), legend;
  for (std::size_t colour = 0; const auto& [name, metrics] : methods) {
    Html path;
    for (const auto& [ranks, recall] : metrics->recall)
      path += html("{:.1f} {:.1f} ", x(ranks), y(recall));
    picture += html(R"(<path class="curve" stroke="{}" d="M{}"/>)", kColours[colour], path);
    legend += legend_entry(kColours[colour++], name);
  }
  return picture_card("Recall against K",
                      text("The share of a node's held-out links that are among its first K of all "
                           "candidates, as a mean over ",
                           counted(own->lists, "node"), '.'),
                      kBottom + 44, picture, legend);
}

Html comparison(const Report& report) {
  const std::optional<Metrics>& own = own_metrics(report);
  if (!own || !own->roc_auc) return {};
  std::vector<const Metrics*> columns{&*own};
  Html head = html("<th>this model</th>"), body;
  for (const Baseline& baseline : report.baselines) {
    columns.push_back(&baseline.metrics);
    head += html("<th>{}</th>", baseline.name);
  }
  const auto add = [&](const std::string& name, const auto& metric_of) {
    const auto value_of = [&](const Metrics* metrics) {
      return std::optional(std::invoke(metric_of, *metrics)).value_or(0);
    };
    const double best = value_of(std::ranges::max(columns, {}, value_of));
    Html cells;
    for (const Metrics* metrics : columns) {
      cells += html(R"(<td class="{}" style="--share:0.5">{:.3f}</td>)",
                    value_of(metrics) == best ? "right" : "mixed", value_of(metrics));
    }
    body += html("<tr><th>{}</th>{}</tr>", name, cells);
  };
  add("Recall@20", report.task->headline().of);
  add("NDCG@20", &Metrics::ndcg);
  add("ROC-AUC", &Metrics::roc_auc);
  add("AP", &Metrics::average_precision);
  add("MRR", &Metrics::mrr);
  for (const auto& hits : own->hits) {
    add(text("Hits@", hits.first),
        [&](const Metrics& metrics) { return metrics.hits.at(hits.first); });
  }
  return card(
      "Ranking of held-out links",
      text("The first two rows judge each node's list. In the others, each of ",
           held_out_links(report.plan), " is ranked among ",
           counted(report.plan.scored - report.plan.links, "unlinked pair"),
           ". Higher is better, and chance has a ROC-AUC of 0.5."),
      html("<table><thead><tr><td></td>{}</tr></thead><tbody>{}</tbody></table>", head, body));
}

using Histogram = std::array<double, kBins>;

/// Each bin's share of the logits, in percent.
Histogram histogram(std::span<const float> logits, const Axis& x) {
  Histogram shares{};
  for (const float logit : logits) {
    const double place = kBins * (logit - x.low) / (x.high - x.low);
    shares[static_cast<std::size_t>(std::clamp(place, 0.0, kBins - 1.0))] +=
        100.0 / static_cast<double>(logits.size());
  }
  return shares;
}

Html distributions(const Report& report) {
  constexpr double kLeft = 42, kRight = kPictureWidth - 22, kTop = 26, kBottom = 190;
  const ReportPlan& plan = report.plan;
  const std::span<const float> logits = planned_logits(report).first(plan.scored);
  const auto finite = [](float logit) { return std::isfinite(logit); };
  if (logits.empty() || !std::ranges::all_of(logits, finite)) return {};
  const auto [low, high] = std::ranges::minmax(logits);
  const Axis x(low, high, kLeft, kRight);
  const Histogram links = histogram(logits.first(plan.links), x);
  const Histogram others = histogram(logits.subspan(plan.links), x);
  const Axis y(0, std::max(std::ranges::max(links), std::ranges::max(others)), kBottom, kTop);

  Html picture = axes(x, y, "score", "% of pairs"), legend;
  const auto draw = [&](const Histogram& shares, const char* colour, const char* name) {
    Html steps;
    for (const double share : shares) {
      steps += html("V{:.1f}h{:.2f}", y(share), (kRight - kLeft) / kBins);
    }
    picture += html(R"(<path class="area" style="fill:{0}" stroke="{0}" d="M{1} {2}{3}V{2}"/>)",
                    colour, kLeft, kBottom, steps);
    legend += legend_entry(colour, name);
  };
  draw(others, kColours[1], "unlinked pairs");
  draw(links, kColours[0], "held-out links");
  return picture_card("Scores of links and of unlinked pairs",
                      text("The model never saw these ", held_out_links(plan),
                           ". The less the two overlap, the better it tells them apart."),
                      kBottom + 44, picture, legend);
}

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

Html suggestions(const Report& report) {
  const Coo& pairs = report.plan.pairs;
  const std::span<const float> logits = planned_logits(report);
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
  return card("Suggested links",
              text("For a few nodes, the best partners that no training edge gives, with their "
                   "scores.",
                   held_out.empty() ? "" : " Blue ones are true links that were held out."),
              html("<table><tbody>{}</tbody></table>", body));
}

}  // namespace

Html link_outcomes(const Report& report) {
  return html("{}{}{}{}", recall_curves(report), comparison(report), distributions(report),
              suggestions(report));
}

}  // namespace cugat
