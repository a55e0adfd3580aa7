// The two losses of the ranker of links. The nodes' vectors learn from a softmax over negatives
// that a step's links share. The scorer learns the odds that a pair is a hidden link.
#pragma once

#include "kernels/base/links/pair_features.h"
#include "kernels/base/links/ranking_step.h"

namespace cugat {

/// unit = input / sqrt(input . input + kEpsilon), for each of a row's vectors.
struct UnitVectors {
  static constexpr float kEpsilon = 1e-12F;

  RowCount rows;
  Index heads = 0;
  Index width = 0;
  const float* input = nullptr;  ///< [rows, heads, width]
  float* unit = nullptr;
  float* inverse_lengths = nullptr;  ///< [rows, heads]
};

/// grad input = (grad unit - unit x (grad unit . unit)) / length
struct UnitVectorsBackward {
  UnitVectors forward;
  const float* grad_unit = nullptr;
  float* grad_input = nullptr;  ///< It may be `grad_unit`.
};

/// What both losses read of a step.
struct RankingStep {
  StepNodes nodes;
  const Index* places = nullptr;  ///< [nodes.size()], as is `rows`.
  const Index* rows = nullptr;    ///< Of the batch.
  const Index* keys = nullptr;    ///< As PickRankingStep leaves them.
  StepEnds ends;
  LinkRows graph;
  GraphMeasures measures;
  Index sources = 0, targets = 0;  ///< How many places can be each.

  /// Whether the link in this slot is one for the vectors.
  CUGAT_PORTABLE bool trains_vectors(Index slot) const {
    return keys[slot] == StepEnds::key(places[slot], graph.group == 1, 0);
  }
};

/// The vectors' loss, for each of a step's links from u to v that is one for them:
///   log(mean over the negatives n of exp(kScale u . n)) - kScale u . v
/// The first term is taken once for each of the *softmax rows*: the step's links, or all sources if
/// those are fewer. A negative that u is visibly linked to, or that is u, counts as 0.
struct SoftmaxLoss {
  static constexpr float kScale = 8.0F;

  RankingStep step;
  bool by_source = false;
  const Index* rows = nullptr;  ///< [count()]: the batch's row of each softmax row.
  float* losses = nullptr;      ///< [count()]

  CUGAT_PORTABLE Index count() const { return by_source ? step.sources : step.nodes.links; }
  CUGAT_PORTABLE Index place(Index row) const { return by_source ? row : step.places[row]; }
  /// What the mean over the step multiplies one link's loss by.
  CUGAT_PORTABLE float share() const {
    const Index group = step.graph.group, links = step.nodes.links / group * larger(group - 1, 1);
    return 1.0F / static_cast<float>(links);
  }
  CUGAT_PORTABLE float row_share(Index row) const {
    if (!by_source) return step.trains_vectors(row) ? share() : 0.0F;
    return share() * static_cast<float>(step.ends.count(row, step.graph.group == 1, 0));
  }
};

/// Turns one tile of cosines, in place, into the gradient of the softmax's first term. A back end
/// calls `strike`, sums the terms of the row, and multiplies each by what `finish` returns.
struct SoftmaxTile {
  SoftmaxLoss loss;
  Index first = 0;  ///< Among the softmax rows.
  Index rows = 0;
  float* tile = nullptr;  ///< [rows, negatives]

  CUGAT_PORTABLE Index columns() const { return loss.step.nodes.negatives; }
  CUGAT_PORTABLE float* cosines(Index row) const { return tile + std::int64_t{row} * columns(); }

  /// Goes through the node's row or through the negatives, whichever are fewer.
  CUGAT_PORTABLE void strike(Index row, Turn turn) const {
    const RankingStep& step = loss.step;
    const LinkRows& graph = step.graph;
    const Index place = loss.place(first + row), end = graph.offsets[place + 1];
    if (graph.length(place) >= columns()) {
      for (Index slot = turn.first; slot < columns(); slot += turn.stride) {
        const Index negative = step.places[step.nodes.first_negative() + slot];
        const Index entry = graph.find(place, negative);
        if (entry < 0 ? negative == place : graph.shows(entry)) cosines(row)[slot] = -INFINITY;
      }
      return;
    }
    const Shuffle negatives = negatives_of(*graph.hidden.range, step.targets);
    // One turn past the row's end is for the node itself.
    for (Index entry = graph.offsets[place] + turn.first; entry <= end; entry += turn.stride) {
      const Index target = (entry < end ? graph.neighbours[entry] : place) - graph.first_target;
      const Index slot = target >= 0 ? negatives.position_of(target) : columns();
      if (slot < columns() && (entry == end || graph.shows(entry))) cosines(row)[slot] = -INFINITY;
    }
  }
  /// The exponent of a term. A cosine is at most 1, so there is no maximum to look for.
  template <class Real>
  CUGAT_PORTABLE static Real exponent(Real cosine) {
    return (cosine - 1.0F) * SoftmaxLoss::kScale;
  }
  CUGAT_PORTABLE float finish(Index row, float share, float sum, bool writes) const {
    const float mean = sum / static_cast<float>(columns());
    if (writes) loss.losses[first + row] = sum > 0 ? share * (logf(mean) + SoftmaxLoss::kScale) : 0;
    return sum > 0 ? share * SoftmaxLoss::kScale / sum : 0.0F;
  }
};

/// Sums the vectors' loss, and writes its gradient as weighted edges into the vectors. An edge
/// comes from a link's other end, or from a row after the vectors that holds the gradient of a
/// softmax row or of a negative. Aggregating over those edges needs no atomics, and splits a hub as
/// any other.
struct SoftmaxEdges {
  static constexpr bool kUsesWorkspace = true;
  using Totals = Sum;

  SoftmaxLoss loss;
  Index vectors = 0;  ///< The batch's rows x sides.
  Index sides = 1;    ///< As in ScorePairs.
  Index width = 0;
  const float* values = nullptr;  ///< [vectors + softmax rows + negatives, width]
  Index* edge_targets = nullptr;  ///< [edges()], as are the next two.
  Index* edge_sources = nullptr;
  float* edge_weights = nullptr;
  Schedule schedule;

  CUGAT_PORTABLE Index extra_rows() const { return loss.count() + loss.step.nodes.negatives; }
  CUGAT_PORTABLE Index edges() const { return extra_rows() + 2 * loss.step.nodes.links; }
  CUGAT_PORTABLE Index visits() const { return extra_rows() + loss.step.nodes.links; }

  CUGAT_PORTABLE Sum visit(Index at) const {
    const RankingStep& step = loss.step;
    if (at < loss.count()) {
      write(at, loss.rows[at] * sides, vectors + at, 1.0F);
      return {loss.losses[at]};
    }
    if (at < extra_rows()) {
      write(at, as_target(step.nodes.first_negative() + at - loss.count()), vectors + at, 1.0F);
      return {};
    }
    const Index slot = at - extra_rows();
    const Index source = step.rows[slot] * sides, target = as_target(step.nodes.links + slot);
    const float slope = step.trains_vectors(slot) ? -SoftmaxLoss::kScale * loss.share() : 0.0F;
    write(at, source, target, slope);
    write(at + step.nodes.links, target, source, slope);
    const float *one = values + std::int64_t{source} * width,
                *other = values + std::int64_t{target} * width;
    float sums[4]{};
    for (Index column = 0; column < width; column += 4) {
      for (int i = 0; i < 4; ++i) sums[i] += one[column + i] * other[column + i];
    }
    return {slope * ((sums[0] + sums[1]) + (sums[2] + sums[3]))};
  }

  CUGAT_PORTABLE void finish(const Sum& sum) const {
    schedule.record_batch(0, static_cast<float>(sum.value));
  }

 private:
  CUGAT_PORTABLE Index as_target(Index node) const {
    return (loss.step.rows[node] + 1) * sides - 1;
  }
  CUGAT_PORTABLE void write(Index edge, Index into, Index from, float weight) const {
    edge_targets[edge] = into;
    edge_sources[edge] = from;
    edge_weights[edge] = weight;
  }
};

/// The scorer's loss: noise-contrastive estimation of the reserved hidden links against kNoise
/// uniform pairs each. Its optimum is the log of how much likelier a pair is than a uniform one.
/// Each pair is divided by the chance that the step drew it, so the draws bias nothing.
struct ScorerLoss {
  static constexpr bool kUsesWorkspace = true;
  static constexpr float kNoise = 256.0F;
  using Totals = Sum;

  RankingStep step;
  const std::uint8_t* roles = nullptr;  ///< [entries]
  const Index* graph_of = nullptr;      ///< [places]; null for one graph.
  float possible_pairs = 0.0F;
  const float* scores = nullptr;  ///< [others, queries, kWidthMultiple], of which the first counts.
  float* gradient = nullptr;
  Schedule schedule;

  CUGAT_PORTABLE Index visits() const { return step.nodes.queries * step.nodes.others; }

  CUGAT_PORTABLE Sum visit(Index pair) const {
    const StepNodes& nodes = step.nodes;
    const Index source = step.places[nodes.first_query() + pair % nodes.queries];
    const Index target = step.places[nodes.first_other() + pair / nodes.queries];
    float* slopes = gradient + std::int64_t{pair} * kWidthMultiple;
    for (Index at = 0; at < kWidthMultiple; ++at) slopes[at] = 0.0F;
    const float as_link = chance_as_link(source, target);
    // A target with no visible link is there only for the sake of its hidden ones.
    if (as_link < 0 || source == target || step.measures.nodes[target].degree == 0 ||
        (graph_of != nullptr && graph_of[source] != graph_of[target])) {
      return {};
    }
    const float as_noise = 1.0F / possible_pairs;
    const float draws = static_cast<float>(visits()) * chance_apart(source, target, as_link) +
                        0.5F * static_cast<float>(nodes.queries) * (as_link + as_noise);
    const float weight = (as_link > 0 ? as_link : kNoise * as_noise) / draws;
    const float odds = scores[std::int64_t{pair} * kWidthMultiple] - logf(kNoise);
    const OutputLoss term(Scored{Task::multilabel}, 0, odds, as_link > 0 ? 1.0F : 0.0F);
    slopes[0] = weight * term.slope;
    return {weight * term.loss};
  }

  CUGAT_PORTABLE void finish(const Sum& sum) const {
    schedule.record_batch(1, static_cast<float>(sum.value));
  }

 private:
  /// That one draw among the reserved links that the step predicts gives this pair: 0 if it is no
  /// link, and -1 if it is another link, which counts for nothing.
  CUGAT_PORTABLE float chance_as_link(Index source, Index target) const {
    const Index entry = step.graph.find(source, target);
    if (entry < 0) return 0.0F;
    const HiddenLinks& hidden = step.graph.hidden;
    if ((roles[entry] & kReserved) == 0 || !hidden.predicts(entry)) return -1.0F;
    if ((roles[entry] & kOutward) == 0) return 0.0F;
    return ((roles[entry] & kInward) != 0 ? 0.5F : 1.0F) / static_cast<float>(hidden.predicted());
  }

  /// That a query and another node, drawn apart, are this pair. A link adds to its own ends'
  /// chances only in the steps that take it, and this way round, so that part counts by its mean.
  CUGAT_PORTABLE float chance_apart(Index source, Index target, float as_link) const {
    const auto count = static_cast<float>(step.graph.hidden.range->count);
    const Index own = as_link > 0 && is_taken(source, target) ? 1 : 0;
    const float each = 0.5F / count;
    const float query = each * static_cast<float>(step.ends.count(source, true, 0) - own) +
                        0.5F / static_cast<float>(step.sources);
    const float other = each * static_cast<float>(step.ends.count(target, true, 1) - own) +
                        0.5F / static_cast<float>(step.targets);
    return query * other + 0.5F * as_link * (query + other + each);
  }

  /// Whether a reserved link that the step predicts is in one of its slots, this way round.
  CUGAT_PORTABLE bool is_taken(Index source, Index target) const {
    const HiddenLinks& hidden = step.graph.hidden;
    const BatchRange& range = *hidden.range;
    const Index group = hidden.link_of_entry[step.graph.find(source, target)];
    const Index position =
        hidden.window > 0 ? group : Shuffle(range.order_seed, hidden.links).position_of(group);
    const auto taken = static_cast<Index>(ceil_div<std::int64_t>(
        std::int64_t{position - range.first} * range.count, hidden.predicted()));
    const Index slot = taken * step.graph.group;
    return taken < range.count && step.places[slot] == source &&
           step.places[step.nodes.links + slot] == target;
  }
};

}  // namespace cugat
