#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "host/io/strings.h"
#include "host/model/preprocess/labels.h"
#include "host/model/readout.h"
#include "host/report/page/chart.h"
#include "host/report/page/report.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxRows = 12;
constexpr Index kMaxScatters = 3;
constexpr std::size_t kMaxDots = 1000;

/// The nodes or graphs of the test, or failing those of validation or training.
struct Examples {
  std::vector<Index> items;
  std::string description;
  Labels labels;

  double target(Index item, Index output) const {
    return labels.targets[static_cast<std::size_t>(item) * labels.outputs + output];
  }
};

Examples labelled_examples(const Report& report) {
  const Prediction& prediction = report.prediction;
  if (!prediction.test && !prediction.validation && !prediction.train) return {};
  const auto [part, kind] = prediction.test         ? std::pair(Split::test, "test ")
                            : prediction.validation ? std::pair(Split::validation, "validation ")
                                                    : std::pair(Split::train, "training ");
  const std::vector<Index> items = items_in(report.dataset, part);
  return {items, counted(std::ssize(items), kind + report.task->words.noun),
          report.task->labels(report.model)};
}

/// The commonest classes or labels, which are all that a table has room for.
struct Commonest {
  Commonest(const Prediction& prediction, const std::vector<std::int64_t>& counts, std::size_t most)
      : outputs(ordered_by(prediction.outputs, [&](Index output) { return -counts[output]; })) {
    outputs.resize(std::min(outputs.size(), most));
    std::ranges::sort(outputs);
    const std::vector<std::string> names = rows_of(prediction.class_names, 1, outputs);
    for (std::size_t at = 0; const std::string& brief : shorten(names, 22))
      headings.push_back(html(R"(<th title="{}"><span>{}</span></th>)", names[at++], brief));
    if (most < counts.size())
      remark = text(" The ", most, " commonest of ", counts.size(), " are named.");
  }

  std::vector<Index> outputs;  ///< In rising order.
  std::vector<Html> headings;
  std::string remark;  ///< For the caption, if some are left out.
};

/// A cell shaded by `count`'s share of `total`.
Html shaded(std::int64_t count, std::int64_t total, const char* kind) {
  if (count == 0) return html(R"(<td class="zero">0</td>)");
  const double share = static_cast<double>(count) / static_cast<double>(total);
  return html(R"(<td class="{}" style="--share:{:.2f}" title="{:.1f}%">{}</td>)", kind, share,
              100 * share, count);
}

Html confusion_matrix(const Prediction& prediction, const Examples& examples) {
  std::vector<std::int64_t> sizes(prediction.outputs);
  for (const Index item : examples.items) ++sizes[prediction.labels[item]];
  const bool all = sizes.size() <= kMaxRows;
  const Commonest commonest(prediction, sizes, all ? kMaxRows : kMaxRows - 1);
  const std::vector<Index>& shown = commonest.outputs;
  std::vector<Html> names = commonest.headings;
  if (!all) names.push_back(html("<th><span>(all others)</span></th>"));

  std::vector counts(names.size(), std::vector<std::int64_t>(names.size()));
  const auto place = [&](Index label) { return std::ranges::find(shown, label) - shown.begin(); };
  for (const Index item : examples.items) {
    ++counts[place(prediction.labels[item])][place(predicted_class(prediction, item))];
  }

  Html head, body;
  for (std::size_t row = 0; row < names.size(); ++row) {
    const std::int64_t total = std::reduce(counts[row].begin(), counts[row].end());
    Html cells;
    for (std::size_t column = 0; column < names.size(); ++column) {
      const char* kind = row != column ? "wrong" : row < shown.size() ? "right" : "mixed";
      cells += shaded(counts[row][column], total, kind);
    }
    head += names[row];
    body += html("<tr>{}{}</tr>", names[row], cells);
  }
  const auto length = [&](Index label) { return prediction.class_names[label].size(); };
  const bool cramped = names.size() * (length(std::ranges::max(shown, {}, length)) + 2) > 56;
  return card(
      "Confusion matrix",
      text("Of ", examples.description, ": a row is the true class, a column the predicted.",
           commonest.remark),
      html(R"(<table class="{}"><thead><tr><td></td>{}</tr></thead><tbody>{}</tbody></table>)",
           cramped ? "confusion turned" : "confusion", head, body));
}

/// The graphs whose true class got the least probability, by name, so that one can be looked at.
Html worst_mistakes(const Report& report, const Examples& examples) {
  constexpr std::size_t kMaxMistakes = 8;
  const Prediction& prediction = report.prediction;
  std::vector<std::pair<double, Index>> mistakes;
  for (const Index item : examples.items) {
    const Index label = prediction.labels[item];
    if (predicted_class(prediction, item) == label) continue;
    mistakes.emplace_back(class_probabilities(prediction, item)[label], item);
  }
  if (mistakes.empty()) return {};
  const std::size_t all = mistakes.size();
  std::ranges::sort(mistakes);
  mistakes.resize(std::min(all, kMaxMistakes));
  const std::vector<std::string> names = shorten(prediction.class_names, 22);
  Html body;
  for (const auto& [probability, item] : mistakes) {
    const std::string id = report.dataset.item_id(item);
    body += html(R"(<tr><th title="{}">{}</th><td class="mixed">{}</td><td class="mixed">{}</td>)"
                 R"(<td class="wrong" style="--share:{:.2f}">{:.3f}</td></tr>)",
                 id, shorten(id, 22), names[prediction.labels[item]],
                 names[predicted_class(prediction, item)], 0.6 * (1 - probability), probability);
  }
  return card("Worst mistakes",
              text("The model is wrong about ", all, " of ", examples.description,
                   ". --report-graph ID draws one."),
              html("<table><thead><tr><th>graph</th><th>true</th><th>predicted</th>"
                   "<th>probability of the true class</th></tr></thead><tbody>{}</tbody></table>",
                   body));
}

Html label_matrices(const Prediction& prediction, const Examples& examples) {
  std::vector<std::int64_t> sizes(prediction.outputs);
  using Matrix = std::array<std::array<std::int64_t, 2>, 2>;  // [true][predicted]
  std::vector<Matrix> counts(sizes.size());
  for (Index label = 0; label < prediction.outputs; ++label) {
    for (const Index item : examples.items) {
      if (std::isnan(examples.target(item, label))) continue;
      ++counts[label][examples.target(item, label) > 0 ? 1 : 0]
              [logits_of(prediction, item)[label] > 0 ? 1 : 0];
    }
    sizes[label] = counts[label][1][0] + counts[label][1][1];
  }
  const auto [shown, names, remark] = Commonest(prediction, sizes, kMaxRows);
  Html body;
  for (std::size_t row = 0; row < shown.size(); ++row) {
    const Index label = shown[row];
    const auto& [no, yes] = counts[label];
    body += html("<tr>{}{}{}{}{}</tr>", names[row], shaded(yes[1], sizes[label], "right"),
                 shaded(yes[0], sizes[label], "wrong"), shaded(no[1], no[0] + no[1], "wrong"),
                 shaded(no[0], no[0] + no[1], "right"));
  }
  return card("Confusion matrix of each label", text("Of ", examples.description, '.', remark),
              html(R"(<table class="confusion"><thead><tr><td></td><th>true yes</th>)"
                   "<th>false no</th><th>false yes</th><th>true no</th></tr></thead>"
                   "<tbody>{}</tbody></table>",
                   body));
}

Html scatter(const Prediction& prediction, const Examples& examples, Index output) {
  constexpr double kLeft = 62, kRight = kPictureWidth - 26, kTop = 26, kBottom = 246;
  const std::size_t stride = (examples.items.size() + kMaxDots - 1) / kMaxDots;
  std::vector<std::pair<double, double>> dots;
  double low = std::numeric_limits<double>::max(), high = -low;
  for (std::size_t i = 0; i < examples.items.size(); i += stride) {
    const Index item = examples.items[i];
    if (std::isnan(examples.target(item, output))) continue;
    const std::size_t cell = static_cast<std::size_t>(item) * prediction.outputs + output;
    const auto [actual, predicted] =
        dots.emplace_back(examples.target(item, output), prediction.values[cell]);
    low = std::min({low, actual, predicted});
    high = std::max({high, actual, predicted});
  }
  if (dots.empty()) return {};
  const Axis x(low, high, kLeft, kRight), y(low, high, kBottom, kTop);
  Html picture = axes(x, y, "actual", "predicted");
  picture += html(R"(<path class="mark" d="M{} {}L{} {}"/>)", kLeft, kBottom, kRight, kTop);
  for (const auto& [actual, predicted] : dots) {
    picture +=
        html(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="2.6"/>)", x(actual), y(predicted));
  }
  return picture_card(
      "Predicted against actual: " + shorten(prediction.class_names[output], 30),
      text(stride > 1 ? text(dots.size(), " of ") : "", examples.description,
           ". A perfect prediction lies on the diagonal.",
           prediction.outputs > 1 ? text(" Target ", output + 1, " of ", prediction.outputs, '.')
                                  : ""),
      kBottom + 44, picture);
}

/// How often each class or label is predicted, for data with no labels.
Html predicted_counts(const Report& report) {
  const Prediction& prediction = report.prediction;
  const Index items = report.dataset.items();
  std::vector<std::int64_t> counts(prediction.outputs);
  for (Index item = 0; item < items; ++item) {
    if (report.model.task == Task::classes) {
      ++counts[predicted_class(prediction, item)];
      continue;
    }
    for (Index label = 0; label < prediction.outputs; ++label) {
      if (logits_of(prediction, item)[label] > 0) ++counts[label];
    }
  }
  const auto [shown, names, remark] = Commonest(prediction, counts, kMaxRows);
  Html body;
  for (std::size_t row = 0; row < shown.size(); ++row) {
    body += html("<tr>{}{}</tr>", names[row], shaded(counts[shown[row]], items, "right"));
  }
  return card("Predictions",
              "How many " + report.task->words.noun +
                  "s get each prediction; there are no labels to compare with." + remark,
              html("<table><tbody>{}</tbody></table>", body));
}

}  // namespace

Html outcomes(const Report& report) {
  const Task task = report.model.task;
  const Examples examples = labelled_examples(report);
  if (examples.items.empty()) return task == Task::regression ? Html{} : predicted_counts(report);
  if (task == Task::classes) {
    return html("{}{}", confusion_matrix(report.prediction, examples),
                pools(report.model) ? worst_mistakes(report, examples) : Html{});
  }
  if (task == Task::multilabel) return label_matrices(report.prediction, examples);
  Html cards;
  for (Index output = 0; output < std::min(report.prediction.outputs, kMaxScatters); ++output)
    cards += scatter(report.prediction, examples, output);
  return cards;
}

}  // namespace cugat
