#include "host/report/page/plan.h"

#include <fmt/format.h>
#include <algorithm>

#include "cugat/database.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/links/links.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Beyond this, a weight for every edge and head takes gigabytes.
constexpr std::size_t kMaxEdgesWithAttention = 10'000'000;
constexpr std::size_t kExamples = 5;
constexpr Index kAttendedTrees = 2000;

std::size_t edges_in(const Dataset& dataset) {
  std::size_t edges = dataset.edges.sources.size();
  if (!dataset.database) return edges;
  for (const Relation& relation : dataset.database->relations) edges += relation.from_rows.size();
  return edges;
}

/// The nodes to suggest links for: the focus, then evenly spaced sources of held-out links.
std::vector<Index> choose_examples(const Dataset& dataset, const ReportPlan& plan) {
  std::vector<Index> examples;
  if (plan.focus) examples.push_back(*plan.focus);
  const std::span<const Index> sources =
      plan.judged.links > 0 ? std::span(plan.pairs.sources).first(plan.judged.links)
                            : dataset.edges.sources;
  for (std::size_t turn = 0; turn < kExamples && examples.size() < kExamples && !sources.empty();
       ++turn) {
    const Index node = sources[turn * sources.size() / kExamples];
    if (std::ranges::count(examples, node) == 0) examples.push_back(node);
  }
  return examples;
}

/// Pairs `node` with each node that it could be linked to, and to which no training edge links it.
void add_candidates(const Dataset& dataset, bool one_way, Index node, Coo& pairs) {
  const bool two_sided = !dataset.sides.empty();
  std::vector<bool> known(dataset.nodes());
  known[node] = true;
  const Coo& edges = dataset.edges;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    if (dataset.edge_split[edge] != Split::train) continue;
    if (edges.sources[edge] == node) known[edges.targets[edge]] = true;
    if (edges.targets[edge] == node && (two_sided || !one_way)) known[edges.sources[edge]] = true;
  }
  const bool as_target = two_sided && dataset.sides[node] == Side::target;
  for (Index other = 0; other < dataset.nodes(); ++other) {
    if (known[other] || graph_id(dataset.graph_ids, other) != graph_id(dataset.graph_ids, node))
      continue;
    if (two_sided && dataset.sides[other] != (as_target ? Side::source : Side::target)) continue;
    add_edge(pairs, as_target ? other : node, as_target ? node : other);
  }
}

void plan_links(const Dataset& dataset, const Model& model, ReportPlan& plan) {
  const bool directed = model.preprocessing.directed;
  const auto has = [&](Split part) { return std::ranges::count(dataset.edge_split, part) > 0; };
  if ((has(Split::test) || has(Split::validation)) && holds_out(dataset, model)) {
    const Links links(dataset, directed);
    const EvaluationPairs evaluation(dataset, links, model.draws_by_id);
    const auto add = [&](Split part) {
      LabelledPairs scored = evaluation.seen(part);
      const ReportPlan::Judged added{
          part, static_cast<Index>(plan.pairs.sources.size()), scored.links,
          static_cast<Index>(scored.pairs.sources.size()) - scored.links};
      extend(plan.pairs.sources, std::move(scored.pairs.sources));
      extend(plan.pairs.targets, std::move(scored.pairs.targets));
      return added;
    };
    if (has(Split::test)) plan.judged = add(Split::test);
    if (has(Split::validation))
      (plan.judged.links > 0 ? plan.validation : plan.judged) = add(Split::validation);
  }
  for (const Index node : choose_examples(dataset, plan)) {
    const std::size_t first = plan.pairs.sources.size();
    add_candidates(dataset, directed && !is_ranker(model), node, plan.pairs);
    plan.examples.push_back({node, first, plan.pairs.sources.size()});
  }
}

}  // namespace

std::string item_key(const Dataset& dataset, Index item) {
  if (!dataset.database) return dataset.item_id(item);
  const std::size_t count = dataset.database->item_columns.size();
  const auto cells = std::span(dataset.database->item_cells).subspan(item * count, count);
  return fmt::format("{}", fmt::join(cells, ","));
}

Index find_item(const Dataset& dataset, const std::string& given, const std::string& flag,
                const std::string& noun) {
  for (const std::string_view id : {trim(given), without_zero_fraction(trim(given))}) {
    for (Index item = 0; item < dataset.items(); ++item) {
      if (dataset.item_id(item) == id || (dataset.database && item_key(dataset, item) == id))
        return item;
    }
  }
  fail(flag, ": no ", noun, " has the id ", quote(given), "; the first has ",
       quote(dataset.item_id(0)));
}

std::string ReportPlan::Judged::describe_links() const {
  return counted(links, part == Split::test ? "test link" : "validation link");
}

std::optional<Index> find_focus(const Dataset& dataset, const std::string& given,
                                const std::string& noun) {
  if (given.empty()) return std::nullopt;
  if (dataset.database)
    fail("--report-", noun, " is for one graph; --attention lists each row's edges");
  return find_item(dataset, given, "--report-" + noun, noun);
}

Prediction predict_for_report(const Model& model, const Dataset& dataset, PredictOptions options,
                              ReportPlan& plan) {
  if (decodes_pairs(model)) {
    plan_links(dataset, model, plan);
    Coo& pairs = options.pairs;
    pairs.nodes = dataset.nodes();
    pairs.sources.insert(pairs.sources.end(), plan.pairs.sources.begin(), plan.pairs.sources.end());
    pairs.targets.insert(pairs.targets.end(), plan.pairs.targets.begin(), plan.pairs.targets.end());
  }
  const bool asked = options.attention;
  const bool trees = model.schema && !model.schema->fanout.empty();
  const bool small = trees || (!plan.sampled && edges_in(dataset) <= kMaxEdgesWithAttention);
  if (!asked) options.attended_items = kAttendedTrees;
  plan.has_attention = options.attention = asked || small;
  try {
    return predict(model, dataset, options);
  } catch (const OutOfMemory&) {
    if (asked || !small) throw;
  }
  plan.has_attention = options.attention = false;
  return predict(model, dataset, options);
}

}  // namespace cugat
