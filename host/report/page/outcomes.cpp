// Counts of what is predicted, against the labels where there are any.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "host/io/strings.h"
#include "host/report/page/cards.h"
#include "host/report/page/chart.h"
#include "host/report/statistics.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr const char* kNothingToCompare = "; there are no held-out labels to compare with.";

/// The commonest classes or labels, which are all that a table has room for.
struct Commonest {
  Commonest(const Prediction& prediction, const std::vector<std::int64_t>& counts, std::size_t most)
      : outputs(commonest(counts, most)),
        remark(remark_on_commonest(outputs.size(), counts.size())) {
    const std::vector<std::string> names = rows_of(prediction.class_names, 1, outputs);
    for (std::size_t at = 0; const std::string& brief : shorten(names, kNameCharacters))
      headings.push_back(html(R"(<th title="{}"><span>{}</span></th>)", names[at++], brief));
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
  const std::vector<std::int64_t> sizes = count_outputs(examples);
  const bool all = sizes.size() <= kMaxRows;
  const Commonest named(prediction, sizes, all ? kMaxRows : kMaxRows - 1);
  const std::vector<Index>& shown = named.outputs;
  std::vector<Html> names = named.headings;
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
           named.remark),
      html(R"(<table class="{}"><thead><tr><td></td>{}</tr></thead><tbody>{}</tbody></table>)",
           cramped ? "confusion turned" : "confusion", head, body));
}

Html label_matrices(const Prediction& prediction, const Examples& examples) {
  const std::vector<std::int64_t> sizes = count_outputs(examples);
  using Matrix = std::array<std::array<std::int64_t, 2>, 2>;  // [true][predicted]
  std::vector<Matrix> counts(sizes.size());
  for (Index label = 0; label < prediction.outputs; ++label) {
    for (const Index item : examples.items) {
      if (std::isnan(examples.target(item, label))) continue;
      ++counts[label][examples.target(item, label) > 0 ? 1 : 0]
              [has_label(prediction, item, label) ? 1 : 0];
    }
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
  return table_card("Confusion matrix of each label",
                    text("Of ", examples.description, '.', remark),
                    {"", "true yes", "false no", "false yes", "true no"}, body);
}

/// How often each class or label is predicted.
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
      if (has_label(prediction, item, label)) ++counts[label];
    }
  }
  const auto [shown, names, remark] = Commonest(prediction, counts, kMaxRows);
  Html body;
  for (std::size_t row = 0; row < shown.size(); ++row) {
    body += html("<tr>{}{}</tr>", names[row], shaded(counts[shown[row]], items, "right"));
  }
  return table_card("Predictions",
                    text("How many ", report.task->words.noun, "s get each prediction",
                         kNothingToCompare, remark),
                    {}, body);
}

/// The histogram of `value_of(item)`.
Html distribution(const Report& report, const std::string& title, const std::string& caption,
                  std::string_view x_name, const auto& value_of) {
  std::vector<float> values(report.dataset.items());
  for (Index item = 0; item < std::ssize(values); ++item)
    values[item] = static_cast<float>(value_of(item));
  const std::optional<Plot> plot =
      histograms({{values}}, x_name, text("% of ", report.task->words.noun, 's'));
  return plot ? plot->card(title, caption) : Html{};
}

}  // namespace

Html confusion(const Report& report, const Examples& examples) {
  return (report.model.task == Task::classes ? confusion_matrix : label_matrices)(report.prediction,
                                                                                  examples);
}

Html predictions(const Report& report) {
  const Prediction& prediction = report.prediction;
  if (report.model.task == Task::multilabel) return predicted_counts(report);
  if (report.model.task == Task::classes) {
    return predicted_counts(report) += distribution(
               report, "Confidence", "How sure the model is of the classes that it predicts.",
               "probability of the predicted class", [&](Index item) {
                 return class_probabilities(prediction, item)[predicted_class(prediction, item)];
               });
  }
  Html cards;
  for (Index output = 0; output < std::min(prediction.outputs, kMaxDrawnTargets); ++output) {
    cards += distribution(
        report, "Predictions: " + shorten(prediction.class_names[output], kLongNameCharacters),
        text("Of ", counted(report.dataset.items(), report.task->words.noun), kNothingToCompare),
        "predicted", [&](Index item) { return report.value(item, output); });
  }
  return cards;
}

}  // namespace cugat
