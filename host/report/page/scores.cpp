// The model's scores beside the baselines'.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/io/strings.h"
#include "host/model/readout.h"
#include "host/report/page/cards.h"
#include "host/report/statistics.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// Of two classes it is the ROC-AUC, since the majority has a high accuracy if one class is rare.
Metric leading_metric(const Report& report, const Metrics& metrics) {
  if (!metrics.roc_auc || metrics.lists > 0) return report.task->headline();
  return {"roc_auc", "ROC-AUC", [](const Metrics& all) { return all.roc_auc.value_or(NAN); }};
}

/// Those that are other methods, and not the model itself without a table.
std::vector<Baseline> other_methods(const Report& report) {
  std::vector<Baseline> methods = report.baselines;
  std::erase_if(methods, [](const Baseline& baseline) { return !baseline.table.empty(); });
  return methods;
}

/// A row for each figure that the first column has.
struct ScoreTable {
  enum class Best { highest, lowest, none };

  void add(const Metric& format, const auto& metric_of, Best best = Best::highest) {
    std::vector<std::string> shown;
    double leader = NAN;
    std::string leading;
    for (const Metrics& metrics : columns) {
      const double value = std::optional<double>(std::invoke(metric_of, metrics)).value_or(NAN);
      // An error has the units of its target, and so no fixed number of decimals.
      shown.push_back(!std::isfinite(value)   ? ""
                      : format.key == nullptr ? fmt::format("{:.4g}", value)
                                              : format_metric(format, value));
      if (shown.front().empty()) return;
      if (!std::isnan(leader) && !(best == Best::highest ? value > leader : value < leader))
        continue;
      leader = value;
      leading = shown.back();
    }
    Html cells;
    for (const std::string& value : shown) {
      const bool wins = compares && best != Best::none && value == leading;
      cells += html(R"(<td class="{}" style="--share:0.5">{}</td>)",
                    value.empty() ? "zero" : (wins ? "right" : "mixed"), value);
    }
    rows += html("<tr><th>{}</th>{}</tr>", format.name, cells);
  }

  std::vector<Metrics> columns;
  bool compares = false;  ///< The columns are methods, and the best of each row is marked.
  Html rows;
};

Html score_rows(const Report& report, ScoreTable table) {
  using enum ScoreTable::Best;
  const auto decimals = [](const char* name) { return Metric{"", name}; };
  const Metric first = report.task->headline();
  table.add(first, first.of);
  table.add(decimals("NDCG@20"), &Metrics::ndcg);
  table.add(decimals("ROC-AUC"), &Metrics::roc_auc);
  table.add(decimals("AP"), &Metrics::average_precision);
  table.add(decimals("MRR"), &Metrics::mrr);
  for (const auto& hits : table.columns.front().hits) {
    table.add(decimals(text("Hits@", hits.first).c_str()),
              [&](const Metrics& metrics) { return metrics.hits.at(hits.first); });
  }
  if (decodes_pairs(report.model)) return table.rows;
  table.add(decimals("macro-F1"), &Metrics::macro_f1);
  table.add({nullptr, "RMSE"}, &Metrics::rmse, lowest);
  if (report.model.task != Task::regression)
    table.add(decimals("log loss"), &Metrics::loss, lowest);
  table.add(decimals("calibration error"), &Metrics::calibration_error, none);
  table.add({"", "within the interval", nullptr, true}, &Metrics::coverage, none);
  return table.rows;
}

}  // namespace

Html figures(const Report& report) {
  const Split judged = judged_part(report);
  const std::optional<Metrics> own = score_on(report, judged);
  if (!own) return {};
  const Metric metric = leading_metric(report, *own);
  Html row;
  const auto add = [&](double value, const std::string& meaning, const char* kind = "") {
    if (std::isfinite(value))
      row +=
          html(R"(<div class="{}"><b>{}</b>{}</div>)", kind, format_metric(metric, value), meaning);
  };
  const auto add_part = [&](Split part) {
    const std::optional<Metrics> metrics = score_on(report, part);
    if (!metrics) return;
    add(metric.of(*metrics),
        text(part_name(part), ' ', metric.name, ", ",
             metrics->lists > 0 ? counted(metrics->lists, "list")
                                : counted(metrics->nodes, report.task->words.noun)),
        part == judged ? "own" : "");
  };
  add_part(judged);
  if (report.training != nullptr && report.training->runs.size() > 1) {
    if (const std::optional<Spread> spread = spread_of(report.training->runs, metric.of)) {
      add(spread->mean,
          text("mean of ", report.training->runs.size(), " runs' tests, ± ",
               format_metric(metric, spread->deviation)),
          "own");
    }
  }
  for (const Baseline& baseline : other_methods(report))
    add(metric.of(baseline.metrics), text(metric.name, ' ', baseline.description));
  for (const Split part : {Split::validation, Split::train}) {
    if (part != judged) add_part(part);
  }
  return row;
}

Html score_table(const Report& report) {
  const Split judged = judged_part(report);
  const std::optional<Metrics> own = score_on(report, judged);
  if (!own) return {};
  const std::vector<Baseline> methods = other_methods(report);
  ScoreTable table{{*own}, !methods.empty()};
  std::vector<std::string> head{"", table.compares ? "this model" : part_name(judged)};
  for (const Baseline& baseline : methods) {
    table.columns.push_back(baseline.metrics);
    head.push_back(baseline.name);
  }
  for (const Split part : {Split::validation, Split::train}) {
    const std::optional<Metrics> metrics = score_on(report, part);
    if (table.compares || part == judged || !metrics) continue;
    table.columns.push_back(*metrics);
    head.emplace_back(part_name(part));
  }
  const Html rows = score_rows(report, table);
  if (decodes_pairs(report.model)) {
    return table_card("Ranking of held-out links",
                      text("Recall and NDCG judge each node's list. For the others, each of ",
                           report.plan.judged.describe_links(), " is ranked among ",
                           counted(report.plan.judged.unlinked, "unlinked pair"),
                           ". Higher is better, and chance has a ROC-AUC of 0.5."),
                      head, rows);
  }
  if (!table.compares) return table_card("Scores", "On each part of the split.", head, rows);
  return table_card("Scores beside the baselines",
                    text("On the same ",
                         counted(own->nodes, text(part_name(judged), ' ', report.task->words.noun)),
                         ". The best of each row is blue."),
                    head, rows);
}

Html table_scores(const Report& report) {
  const std::optional<Metrics> whole = score_on(report, judged_part(report));
  std::vector<Baseline> hidden = report.baselines;
  std::erase_if(hidden, [](const Baseline& baseline) { return baseline.table.empty(); });
  if (hidden.empty() || !whole) return {};
  const Metric metric = leading_metric(report, *whole);
  const auto loss = [&](const Baseline& each) {
    return metric.of(*whole) - metric.of(each.metrics);
  };
  std::ranges::stable_sort(hidden, std::greater(), loss);
  hidden.resize(std::min(hidden.size(), kMaxLongRows));

  Html body;
  for (const Baseline& each : hidden) {
    body += html("<tr>{}{}</tr>", name_cell(each.table),
                 bar_cell(loss(each) > 0 ? loss(each) / loss(hidden[0]) : 0.0,
                          format_metric(metric, metric.of(each.metrics))));
  }
  return table_card("Without each table",
                    text("The trained model's ", metric.name,
                         " when one table is hidden from it. A bar is the fall from ",
                         format_metric(metric, metric.of(*whole)), ", which it has with all."),
                    {}, body);
}

}  // namespace cugat
