// Where attention goes among related tables.
#include <cmath>
#include <map>
#include <tuple>

#include "cugat/database.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/report/page/cards.h"

namespace cugat {
namespace {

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

Html relations(const Report& report) {
  const Schema& schema = *report.model.schema;
  Html body;
  for (std::size_t listed = 0; const auto& [direction, sums] : sum_directions(report)) {
    if (listed++ == kMaxLongRows) break;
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
  return table_card(
      "Attention by relation",
      "Each direction has its own softmax. Its entropy is a share of that of equal weights, "
      "in its last block: the lower, the fewer rows it favours.",
      {"relation", "read by", "rows", "entropy"}, body);
}

}  // namespace cugat
