#include "host/report/page/report.h"

#include "host/config/presets.h"
#include "host/model/readout.h"
#include "host/report/page/cards.h"
#include "host/report/page/style.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// How well the model does, and where it fails.
Html outcomes(const Report& report) {
  if (decodes_pairs(report.model)) {
    return html("{}{}{}{}{}{}", recall_curves(report), link_roc_curves(report),
                link_distributions(report), link_thresholds(report), worst_link_mistakes(report),
                suggestions(report));
  }
  const Examples examples = examples_in(report, judged_part(report));
  if (examples.items.empty()) return predictions(report);
  const Html mistakes = worst_mistakes(report, examples);
  if (report.model.task == Task::regression) return residuals(report, examples) += mistakes;
  // No threshold or probability should be trusted for how it does in training.
  if (examples.part == Split::train) return confusion(report, examples) += mistakes;
  return html("{}{}{}{}{}", roc_curves(report, examples), calibration_plot(report, examples),
              thresholds(report, examples), mistakes, confusion(report, examples));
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

Html warnings(const Report& report) {
  std::vector<std::string> all = report.warnings;
  if (report.training != nullptr && report.training->interrupted)
    all.emplace_back("training was interrupted");
  if (const Split part = judged_part(report); part == Split::validation || part == Split::train) {
    all.push_back(text("there is no test, so these figures are of the ", part_name(part), ' ',
                       report.task->words.noun, "s, and may flatter the model"));
  }
  Html lines;
  for (const std::string& line : all)
    lines += html(R"(<p class="warning"><b>Warning:</b> {}</p>)", line);
  return lines;
}

Html notes(const Report& report) {
  std::vector<std::string> all = report.dataset.notes;
  if (report.training != nullptr) extend(all, report.training->notes);
  Html lines;
  for (const std::string& note : all) lines += html("<p>Note: {}</p>", note);
  return lines;
}

}  // namespace

void write_report(std::ostream& stream, const Report& report) {
  const Html cards =
      html("{}{}{}{}{}{}", score_table(report), importances(report), table_scores(report),
           outcomes(report), attention(report), curves(report));
  const Html page = html(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0} · cugat</title><style>{1}</style></head>
<body><header><h1>{0}</h1><p>{2}<br>{3}; {4}</p></header>
<div class="figures">{5}</div>{6}
<main>
{7}</main>
<footer>{8}<p>Made by cugat on {9}.</p></footer></body></html>
)",
      report.dataset.name, Html{std::string(kStyle)}, describe_data(*report.task),
      describe_architecture(*report.task, recipe_of(report.model)),
      describe(report.model.preprocessing, report.model.edges.directions), figures(report),
      warnings(report), cards, notes(report), report.prediction.device.name);
  stream << page.markup;
}

}  // namespace cugat
