// The worst mistakes, by name, so that they can be looked up.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cugat/database.h"
#include "cugat/molecules.h"
#include "host/io/strings.h"
#include "host/model/readout.h"
#include "host/report/page/cards.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxMistakes = 10;
constexpr std::string_view kMistakesTitle = "Worst mistakes";

struct Mistake {
  double size = 0;
  Index item = 0, output = 0;
};

/// Keeps the largest that it is given, largest first, and counts them all.
struct WorstMistakes {
  void add(const Mistake& mistake) {
    ++count;
    if (kept.size() == most && mistake.size <= kept.back().size) return;
    kept.insert(std::ranges::upper_bound(kept, mistake.size, std::greater(), &Mistake::size),
                mistake);
    kept.resize(std::min(kept.size(), most));
  }

  std::size_t most = kMaxMistakes;
  std::vector<Mistake> kept;
  std::int64_t count = 0;
};

/// A node's name or a molecule's SMILES; or empty.
std::string name_of_item(const Dataset& dataset, Index item) {
  if (const MoleculeRows* rows = dataset.molecules.get())
    return rows->smiles[std::ranges::find(rows->graphs, item) - rows->graphs.begin()];
  return dataset.level == Level::nodes && !dataset.names.empty() ? dataset.names[item] : "";
}

/// The key of each mistake's item, after its name if it has one.
std::vector<Html> item_headings(const Dataset& dataset, const std::vector<Mistake>& mistakes) {
  std::vector<std::string> ids;
  ids.reserve(mistakes.size());
  for (const Mistake& mistake : mistakes) ids.push_back(item_key(dataset, mistake.item));
  std::vector<Html> headings;
  for (const std::string& brief : shorten(ids, kLongNameCharacters)) {
    const std::size_t at = headings.size();
    const std::string name = name_of_item(dataset, mistakes[at].item);
    headings.push_back(name.empty()
                           ? html(R"(<th class="item" title="{}"><b>{}</b></th>)", ids[at], brief)
                           : html(R"(<th class="item" title="{}"><b title="{}">{}</b> {}</th>)",
                                  ids[at], name, shorten(name, kLongNameCharacters), brief));
  }
  return headings;
}

Html plain_cell(const std::string& value) { return html(R"(<td class="mixed">{}</td>)", value); }

Html wrong_cell(const std::string& value, double share) {
  return html(R"(<td class="wrong" style="--share:{:.2f}">{}</td>)", 0.6 * share, value);
}

/// `cells_of(mistake)` gives the cells under `head`, which follow the item's name.
Html mistakes_card(const Report& report, const WorstMistakes& worst, const std::string& caption,
                   std::vector<std::string> head, const auto& cells_of) {
  if (worst.kept.empty()) return {};
  const std::vector<Html> headings = item_headings(report.dataset, worst.kept);
  Html rows;
  for (std::size_t at = 0; at < headings.size(); ++at)
    rows += html("<tr>{}{}</tr>", headings[at], cells_of(worst.kept[at]));
  const auto& database = report.dataset.database;
  head.insert(head.begin(), database ? fmt::format("{}", fmt::join(database->item_columns, ", "))
                                     : report.task->words.noun);
  return table_card(kMistakesTitle,
                    text(caption, " predict --explain ID gives the reasons for one",
                         pools(report.model) ? ", and --report-graph ID draws it." : "."),
                    head, rows);
}

Html class_mistakes(const Report& report, const Examples& examples,
                    const std::vector<std::string>& names) {
  const Prediction& prediction = report.prediction;
  // Each of two classes has its own list, or the misses of the rarer would fill the table.
  const std::size_t lists = prediction.outputs == 2 ? 2 : 1;
  std::vector<WorstMistakes> of_class(lists, {kMaxMistakes / lists});
  for (const Index item : examples.items) {
    const Index label = prediction.labels[item];
    if (predicted_class(prediction, item) != label)
      of_class[label % lists].add({-class_probabilities(prediction, item)[label], item, label});
  }
  WorstMistakes worst;
  for (const WorstMistakes& list : of_class) {
    extend(worst.kept, list.kept);
    worst.count += list.count;
  }
  return mistakes_card(
      report, worst,
      text("The model is wrong about ", worst.count, " of ", examples.description, '.'),
      {"predicted", "true", "its probability"}, [&](const Mistake& mistake) {
        return html("{}{}{}", plain_cell(names[predicted_class(prediction, mistake.item)]),
                    plain_cell(names[mistake.output]),
                    wrong_cell(fmt::format("{:.2g}", -mistake.size), 1 + mistake.size));
      });
}

Html label_mistakes(const Report& report, const Examples& examples,
                    const std::vector<std::string>& names) {
  WorstMistakes worst;
  for (const Index item : examples.items) {
    for (Index label = 0; const float logit : logits_of(report.prediction, item)) {
      const double target = examples.target(item, label);
      if (!std::isnan(target) && (target > 0) != has_label(report.prediction, item, label))
        worst.add({target > 0 ? -logit : logit, item, label});
      ++label;
    }
  }
  return mistakes_card(
      report, worst,
      text("The model is wrong about ", counted(worst.count, "label"), " of ", examples.description,
           '.'),
      {"label", "true", "its probability"}, [&](const Mistake& mistake) {
        return html("{}{}{}", plain_cell(names[mistake.output]),
                    plain_cell(examples.target(mistake.item, mistake.output) > 0 ? "yes" : "no"),
                    wrong_cell(fmt::format("{:.2g}", probability_of(-mistake.size)),
                               probability_of(mistake.size)));
      });
}

Html number_mistakes(const Report& report, const Examples& examples,
                     const std::vector<std::string>& names) {
  const bool several = names.size() > 1;
  const std::vector<Moments> moments = examples.labels.select(examples.items).moments();
  WorstMistakes worst;
  for (const Index item : examples.items) {
    for (Index output = 0; const Moments& target : moments) {
      const double error = report.value(item, output) - examples.target(item, output);
      const double unit = target.squares > 0 ? std::sqrt(target.squares / target.count) : 1;
      if (std::abs(error) > 0) worst.add({std::abs(error) / unit, item, output});
      ++output;
    }
  }
  std::vector<std::string> head{"actual", "predicted", "residual"};
  if (several) head.insert(head.begin(), "target");
  return mistakes_card(
      report, worst,
      text("The largest residuals of ", examples.description,
           several ? ", for their targets' deviations." : "."),
      head, [&](const Mistake& mistake) {
        const double actual = examples.target(mistake.item, mistake.output),
                     predicted = report.value(mistake.item, mistake.output);
        // Both are given to a hundredth of the residual, however large they are.
        const auto spelt = [&](double value) {
          const double digits = 3 + std::log10(std::abs(value / (actual - predicted)));
          return fmt::format("{:.{}g}", value, static_cast<int>(std::clamp(digits, 4.0, 15.0)));
        };
        return html("{}{}{}{}", several ? plain_cell(names[mistake.output]) : Html{},
                    plain_cell(spelt(actual)), plain_cell(spelt(predicted)),
                    wrong_cell(fmt::format("{:+.4g}", actual - predicted),
                               mistake.size / worst.kept.front().size));
      });
}

}  // namespace

Html worst_mistakes(const Report& report, const Examples& examples) {
  const std::vector<std::string> names = shorten(report.prediction.class_names, kNameCharacters);
  if (report.model.task == Task::classes) return class_mistakes(report, examples, names);
  if (report.model.task == Task::multilabel) return label_mistakes(report, examples, names);
  return number_mistakes(report, examples, names);
}

Html worst_link_mistakes(const Report& report) {
  const ReportPlan::Judged& judged = report.plan.judged;
  const std::span<const float> logits = report.planned_logits();
  WorstMistakes links{kMaxMistakes / 2}, unlinked{kMaxMistakes / 2};
  for (Index at = 0; at < judged.links + judged.unlinked; ++at) {
    const Index pair = judged.first + at;
    at < judged.links ? links.add({-logits[pair], pair}) : unlinked.add({logits[pair], pair});
  }
  Html rows;
  const auto end_cell = [&](Index node) {
    return html(R"(<td class="mixed" title="{}">{}</td>)", report.dataset.id(node),
                shorten(report.name_of_node(node), kLongNameCharacters));
  };
  for (const WorstMistakes* worst : {&links, &unlinked}) {
    for (const Mistake& mistake : worst->kept) {
      rows += html("<tr><th>{}</th>{}{}{}</tr>", worst == &links ? "link" : "no link",
                   end_cell(report.plan.pairs.sources[mistake.item]),
                   end_cell(report.plan.pairs.targets[mistake.item]),
                   wrong_cell(fmt::format("{:.2f}", logits[mistake.item]), 0.5));
    }
  }
  if (rows.markup.empty()) return {};
  return table_card(kMistakesTitle,
                    text("The lowest scores of ", judged.describe_links(), ", and the highest of ",
                         counted(judged.unlinked, "unlinked pair"), '.'),
                    {"", "source", "target", "score"}, rows);
}

}  // namespace cugat
