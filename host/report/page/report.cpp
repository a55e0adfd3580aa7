#include "host/report/page/report.h"

#include "host/config/presets.h"
#include "host/io/strings.h"
#include "host/model/readout.h"
#include "host/report/page/style.h"
#include "host/report/statistics.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

Html figure(const std::string& value, const std::string& meaning) {
  return html("<div><b>{}</b>{}</div>", value, meaning);
}

Html figures(const Report& report) {
  const Metric first = report.task->headline();
  const Prediction& prediction = report.prediction;
  Html row;
  const auto add = [&](const std::string& part, const std::optional<Metrics>& metrics) {
    if (!metrics) return;
    row += figure(format_metric(first, first.of(*metrics)),
                  text(part, ' ', first.name, ", ",
                       metrics->lists > 0 ? counted(metrics->lists, "list")
                                          : counted(metrics->nodes, report.task->words.noun)));
  };
  add("test", prediction.test);
  if (const std::optional<Metrics>& test = prediction.test) {
    if (test->ndcg) row += figure(fmt::format("{:.3f}", *test->ndcg), "test NDCG@20");
    if (test->roc_auc) row += figure(fmt::format("{:.3f}", *test->roc_auc), "test ROC-AUC");
    if (test->rmse) row += figure(fmt::format("{:.4g}", *test->rmse), "test RMSE");
  }
  add("validation", prediction.validation);
  // A model that is shown the training labels is not tested by them.
  if (label_columns(report.model) == 0) add("training", prediction.train);
  for (const Baseline& baseline : report.baselines) {
    if (!baseline.table.empty()) continue;
    const Metrics& metrics = baseline.metrics;
    row += metrics.roc_auc && metrics.lists == 0
               ? figure(fmt::format("{:.3f}", *metrics.roc_auc), "ROC-AUC " + baseline.description)
               : figure(format_metric(first, first.of(metrics)),
                        text(first.name, ' ', baseline.description));
  }
  if (report.training == nullptr || report.training->runs.size() < 2) return row;
  if (const std::optional<Spread> spread = spread_of(report.training->runs, first.of)) {
    row += figure(format_metric(first, spread->mean),
                  text("mean of ", report.training->runs.size(), " runs' tests, ± ",
                       format_metric(first, spread->deviation)));
  }
  return row;
}

Html attention(const Report& report) {
  if (!report.plan.has_attention) {
    return card("Attention",
                text("Left out, as it takes a weight for every edge and head, and the graph ",
                     report.plan.sampled ? "was sampled." : "is too large for that."),
                {});
  }
  if (report.model.schema) return relations(report);
  if (pools(report.model)) return html("{}{}", one_graph(report), entropy(report));
  return html("{}{}", entropy(report), neighbourhood(report));
}

Html notes(const Report& report) {
  Html lines;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& note : more) lines += html("<p>Note: {}</p>", note);
  };
  add(report.dataset.notes);
  if (report.training != nullptr) {
    add(report.training->notes);
    add(report.training->warnings);
    if (report.training->interrupted) add({"training was interrupted"});
  }
  return lines;
}

}  // namespace

void write_report(std::ostream& stream, const Report& report) {
  const Html page = html(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0} · cugat</title><style>{1}</style></head>
<body><header><h1>{0}</h1><p>{2}<br>{3}; {4}</p></header>
<div class="figures">{5}</div>
<main>
{6}{7}{11}{8}</main>
<footer>{9}<p>Made by cugat on {10}.</p></footer></body></html>
)",
      report.dataset.name, Html{std::string(kStyle)}, describe_data(*report.task),
      describe_architecture(*report.task, recipe_of(report.model)),
      describe(report.model.preprocessing, report.model.edges.directions), figures(report),
      curves(report), decodes_pairs(report.model) ? link_outcomes(report) : outcomes(report),
      attention(report), notes(report), report.prediction.device.name, table_scores(report));
  stream << page.markup;
}

}  // namespace cugat
