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

Html comparison(const Report& report) {
  const Prediction& prediction = report.prediction;
  const std::optional<Metrics>& own =
      report.plan.split == Split::test ? prediction.test : prediction.validation;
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
  add("ROC-AUC", &Metrics::roc_auc);
  add("AP", &Metrics::average_precision);
  add("MRR", &Metrics::mrr);
  for (const auto& hits : own->hits) {
    add(text("Hits@", hits.first),
        [&](const Metrics& metrics) { return metrics.hits.at(hits.first); });
  }
  return card(
      "Ranking of held-out links",
      text("Of ", held_out_links(report.plan), ", each ranked among ",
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
    if (dataset.edge_split[edge] == Split::train || (source != node && target != node)) continue;
    held_out.emplace(source, target);
    if (!report.model.preprocessing.directed) held_out.emplace(target, source);
  }
  return held_out;
}

Html suggestions(const Report& report) {
  const Dataset& dataset = report.dataset;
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
    std::vector<std::string> ids{dataset.id(node)};
    for (const std::size_t pair : best) {
      ids.push_back(
          dataset.id(pairs.sources[pair] == node ? pairs.targets[pair] : pairs.sources[pair]));
    }
    const std::vector<std::string> brief = shorten(ids, 10);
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
  return html("{}{}{}", comparison(report), distributions(report), suggestions(report));
}

}  // namespace cugat
