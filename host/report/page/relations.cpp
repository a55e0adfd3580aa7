// The report's two cards for related tables: which tables count, and where attention goes.
#include <cmath>
#include <map>
#include <tuple>

#include "cugat/database.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/report/page/report.h"
#include "host/report/wording.h"

namespace cugat {
namespace {

constexpr std::size_t kMaxListedRelations = 40, kMaxRelationCharacters = 28;

Html name_cell(const std::string& name) {
  return html(R"(<th title="{}">{}</th>)", name, shorten(name, kMaxRelationCharacters));
}

/// One direction of a relation, over the softmaxes of the last layer that attends along it.
struct DirectionSums {
  double rows = 0, edges = 0;
  double weighed = 0, entropy = 0;  ///< The rows with a choice, and their shares of the most.
};

/// The mean over the heads of a softmax's entropy, as a share of that of equal weights.
double share_of_entropy(const Report& report, std::size_t layer, Index begin, Index end) {
  double bits = 0;
  for (Index edge = begin; edge < end; ++edge) {
    for (const float weight : report.head_weights(layer, edge))
      bits -= weight > 0 ? weight * std::log2(weight) : 0;
  }
  return bits / report.heads[layer] / std::log2(end - begin);
}

std::map<std::pair<Index, bool>, DirectionSums> sum_directions(const Report& report) {
  const std::vector<TableEdge>& edges = report.prediction.table_edges;
  std::map<std::pair<Index, bool>, DirectionSums> sums;
  for (Index begin = 0, end = 0; begin < std::ssize(edges); begin = end) {
    const TableEdge& first = edges[begin];
    const auto row_of = [](const TableEdge& edge) {
      return std::tuple(edge.item, edge.relation, edge.reverse, edge.target, edge.layers);
    };
    // A tree may hold a row twice, and a softmax's sources rise.
    for (end = begin + 1; end < std::ssize(edges) && row_of(edges[end]) == row_of(first) &&
                          (first.item < 0 || edges[end].source > edges[end - 1].source);)
      ++end;
    DirectionSums& own = sums[{first.relation, first.reverse}];
    ++own.rows;
    own.edges += end - begin;
    if (end - begin == 1) continue;
    ++own.weighed;
    own.entropy += share_of_entropy(report, first.layers - 1, begin, end);
  }
  return sums;
}

}  // namespace

Html table_scores(const Report& report) {
  const Prediction& prediction = report.prediction;
  const std::optional<Metrics>& whole = prediction.test ? prediction.test : prediction.validation;
  std::vector<Baseline> hidden = report.baselines;
  std::erase_if(hidden, [](const Baseline& baseline) { return baseline.table.empty(); });
  if (hidden.empty() || !whole) return {};
  const Metric metric =
      whole->roc_auc
          ? Metric{"roc_auc", "ROC-AUC", [](const Metrics& all) { return all.roc_auc.value_or(0); }}
          : report.task->headline();
  const auto loss = [&](const Baseline& each) {
    return metric.of(*whole) - metric.of(each.metrics);
  };
  std::ranges::stable_sort(hidden, std::greater(), loss);
  hidden.resize(std::min(hidden.size(), kMaxListedRelations));

  Html body;
  for (const Baseline& each : hidden) {
    body +=
        html(R"(<tr>{}<td class="{}" style="--share:{:.2f}">{}</td></tr>)", name_cell(each.table),
             loss(each) > 0 ? "wrong" : "zero", loss(each) > 0 ? loss(each) / loss(hidden[0]) : 0.0,
             format_metric(metric, metric.of(each.metrics)));
  }
  return card("Without each table",
              text("The trained model's ", metric.name,
                   " when one table is hidden from it. With all, it is ",
                   format_metric(metric, metric.of(*whole)), '.'),
              html("<table><tbody>{}</tbody></table>", body));
}

Html relations(const Report& report) {
  const Schema& schema = *report.model.schema;
  Html body;
  for (std::size_t listed = 0; const auto& [direction, sums] : sum_directions(report)) {
    if (listed++ == kMaxListedRelations) break;
    const RelationReading& relation = schema.relations[direction.first];
    const std::string& target = schema.tables[direction.second ? relation.to : relation.from].name;
    const double share = sums.weighed > 0 ? sums.entropy / sums.weighed : 1;
    body += html(
        R"(<tr>{}{}<td class="zero">{:.1f}</td><td class="{}" style="--share:{:.2f}">{}</td></tr>)",
        name_cell(relation.name), name_cell(target), sums.edges / sums.rows,
        sums.weighed > 0 ? "right" : "zero", std::clamp(2 * (1 - share), 0.0, 1.0),
        sums.weighed > 0 ? fmt::format("{:.2f}", share) : "");
  }
  if (body.markup.empty()) return card("Attention by relation", "No row has an edge to weigh.", {});
  return card(
      "Attention by relation",
      "Each direction has its own softmax. Its entropy is a share of that of equal weights, "
      "in its last block: the lower, the fewer rows it favours.",
      html("<table><thead><tr><th>relation</th><th>read by</th><th>rows</th>"
           "<th>entropy</th></tr></thead><tbody>{}</tbody></table>",
           body));
}

}  // namespace cugat
