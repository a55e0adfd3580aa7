// A ranker's training step against the definitions of docs/links.md in float64: what it draws and
// hides, its two losses, and the gradient of every tensor.
#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/tasks/links/link_graph.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "tests/model/first_batch.h"
#include "tests/model/stepped.h"
#include "tests/model/tape.h"
#include "tests/ops/link_reference.h"

namespace cugat::test {
namespace {

struct RankerCase {
  Decoder decoder = Decoder::both;
  Index nodes = 24;
  Index edges = 90;
  Index sources = 0;  ///< Of a two-sided graph.
  bool directed = false;
  bool timed = false;
  Index batch_size = 0;  ///< Of sampled steps.
  float hidden_links = 0.2F;
};

Dataset data_of(const RankerCase& kind) {
  Dataset data = as_links(make_toy({.nodes = kind.nodes, .edges = kind.edges}));
  if (kind.sources > 0)
    data = with_sides(std::move(data), kind.sources, kind.nodes - kind.sources - 1);
  for (Index edge = 0; kind.timed && edge < kind.edges; ++edge)
    data.edge_times.push_back(edge - edge % 3);
  return data;
}

TrainOptions ranker_options(const RankerCase& kind, const Dataset& data, Device device) {
  TrainOptions options{.recipe = general_recipe(data), .seed = 3, .execution = {device}};
  Recipe& recipe = options.recipe;
  recipe.blocks = {.depth = 2, .heads = 2, .width = 3};
  recipe.decoder = kind.decoder;
  recipe.walk_steps = 5;
  recipe.hidden_links = kind.hidden_links;
  recipe.input_dropout = recipe.block_dropout = 0;
  recipe.preprocessing.node_vectors = false;
  recipe.preprocessing.directed = kind.directed;
  if (kind.batch_size > 0) recipe.fanout = {3, 2};
  recipe.batch_size = kind.batch_size;
  return options;
}

/// With the same score for every pair, a pair's slope is half its weight: below 0 for a link.
std::vector<double> signed_weights(Engine& engine, ScorerLoss op) {
  const std::size_t size = std::size_t{kWidthMultiple} * op.visits();
  const auto scores = engine.upload(std::vector(size, std::log(256.0F)));
  const auto slopes = engine.allocate<float>(size);
  const auto state = engine.upload(std::vector<RunState>(1));
  op.scores = scores.data();
  op.gradient = slopes.data();
  op.schedule = {state.data(), nullptr, 1, 1};
  const auto workspace = engine.allocate<std::byte>(engine.workspace_bytes(op));
  engine.enqueue(op, workspace.data());
  const std::vector<float> found = engine.download(slopes.data(), size);
  std::vector<double> weights;
  for (std::size_t at = 0; at < size; at += kWidthMultiple) weights.push_back(2.0 * found[at]);
  return weights;
}

/// The first step's draws, and what follows from them by the definitions. Nodes are places here.
class DrawnStep {
 public:
  struct Link {
    Index source, target;
    bool reserved;
    bool both_ways = false, predicted = false, hidden = false;
    double time = 0;
  };

  DrawnStep(const Job& job, const Dataset& data, const RankingStep& step)
      : nodes(step.nodes),
        places(job.engine->download(step.places, nodes.size())),
        rows(job.engine->download(step.rows, nodes.size())) {
    const Model& model = job.prepared.model;
    const bool timed = model.readout.timed;
    const Index group = model.readout.decoder == Decoder::both ? 5 : 1;
    const Links trained = Links(data, model.preprocessing.directed).only(Split::train);
    const std::vector<Index> order = training_order(trained, timed), positions = places_in(order);
    const LinkGraph graph(*job.engine, trained, order, timed);
    const BatchRange range = job.engine->download(step.graph.hidden.range, 1).front();
    targets = graph.targets;
    trained.for_each([&](Index low, Index high, Index link) {
      if (trained.ways[link] == kHighToLow) std::swap(low, high);
      const Index after = positions[link] / group - range.first;
      links_[std::minmax(graph.place_of[low], graph.place_of[high])] = {
          .source = graph.place_of[low],
          .target = graph.place_of[high],
          .reserved = positions[link] % group == 0,
          .both_ways = trained.ways[link] == kBothWays,
          .predicted = timed && after >= 0 && after < step.graph.hidden.window,
          .hidden = timed && after >= 0,
          .time = timed ? trained.times[link] : 0};
    });

    const std::vector<Index> keys = job.engine->download(step.keys, nodes.links);
    std::set<const Link*> taken;
    for (Index slot = 0; slot < nodes.links; ++slot) {
      if (keys[slot] == StepEnds::key(graph.places(), false, 0)) continue;
      const Index source = places[slot], target = places[nodes.links + slot];
      Link& link = links_.at(std::minmax(source, target));
      EXPECT_TRUE(taken.insert(&link).second && (link.both_ways || link.source == source));
      EXPECT_EQ(link.predicted, timed);
      link.predicted = link.hidden = true;
      if (group == 1 || !link.reserved) for_vectors.push_back(slot);
    }
    EXPECT_GT(std::ssize(taken), (range.count - 1) * group);
    EXPECT_LE(std::ssize(taken), range.count * group);
    vector_terms = nodes.links * (group == 1 ? 1 : 0.8);

    std::vector<LinkReference::Link> shown;
    double newest_shown = 0, oldest_hidden = INFINITY;
    for (const auto& [ends, link] : links_) {
      if (link.hidden) {
        oldest_hidden = std::min(oldest_hidden, link.time);
      } else {
        newest_shown = std::max(newest_shown, link.time);
        shown.push_back({link.source, link.target, link.time});
      }
    }
    EXPECT_LE(newest_shown, oldest_hidden);
    visible.emplace(graph.places(), targets.begin, shown);
  }

  /// -1 if the scorer takes the pair as a link, 1 as noise, and 0 not at all.
  int sign_of(Index source, Index target) const {
    if (source == target || visible->degree(target) == 0) return 0;
    const auto found = links_.find(std::minmax(source, target));
    if (found == links_.end()) return 1;
    const Link& link = found->second;
    if (!link.reserved || !link.predicted) return 0;
    return link.both_ways || link.source == source ? -1 : 1;
  }

  StepNodes nodes;
  std::vector<Index> places, rows;
  LinkGraph::Range targets;
  std::vector<Index> for_vectors;  ///< The slots of the links that the vectors learn from.
  double vector_terms;             ///< As many as a full step has.
  std::optional<LinkReference> visible;

 private:
  std::map<std::pair<Index, Index>, Link> links_;
};

class TapedRanker {
 public:
  using Number = Tape::Number;
  using Row = std::vector<Number>;

  TapedRanker(const Job& job, const HostBatch& batch) : model_(job.prepared.model) {
    const Tensors values = job.first_tensors(job.options.seed);
    for (std::size_t at = 0; const TensorSpec& spec : job.network.tensors.specs()) {
      for (const float value : values[at++]) tensors[spec.name].push_back(tape.input(value));
    }
    std::vector<Row> rows;
    for (std::size_t row = 0; row < std::size_t{1} * batch.rows; ++row) {
      Row inputs;
      for (Index column = 0; column < input_count(model_); ++column)
        inputs.push_back({batch.inputs[row * padded(input_count(model_)) + column]});
      rows.push_back(linear("encoder", inputs));
    }
    for (std::size_t layer = 0; layer < 2; ++layer) {
      rows = block(text("blocks.", layer), rows, batch.layers.at(layer), batch.edge_inputs);
    }
    for (const Row& row : rows) {
      const Row both = linear("head", row);
      const auto width = static_cast<std::size_t>(model_.blocks->outputs);
      sources_.push_back(unit(both.data(), width));
      targets_.push_back(unit(both.data() + both.size() - width, width));
    }
  }

  Number vectors_loss(const DrawnStep& step) {
    const StepNodes& nodes = step.nodes;
    std::map<Index, Number> first_terms;
    Number sum;
    for (const Index slot : step.for_vectors) {
      const Index source = step.places[slot];
      if (!first_terms.contains(source)) {
        Number mean;
        for (Index at = nodes.first_negative(); at < nodes.size(); ++at) {
          if (step.places[at] != source && !step.visible->linked(source, step.places[at]))
            mean = tape.add(mean, tape.exp(cosine(step, slot, at), 8), 1.0 / nodes.negatives);
        }
        first_terms[source] = tape.log(mean);
      }
      sum =
          tape.add(tape.add(sum, first_terms[source]), cosine(step, slot, nodes.links + slot), -8);
    }
    return tape.add({}, sum, 1 / step.vector_terms);
  }

  /// Only the sizes of `weights` are the product's, and another test finds those unbiased.
  Number scorer_loss(const DrawnStep& step, const std::vector<double>& weights) {
    const StepNodes& nodes = step.nodes;
    const PairLayout layout = pair_layout(model_);
    std::map<std::pair<Index, Index>, Number> terms;
    std::map<int, int> signs;
    Number sum;
    for (Index query = 0; query < nodes.queries; ++query) {
      const Index from = nodes.first_query() + query, source = step.places[from];
      const LinkReference::Powers walks = step.visible->walks(source, layout.walk_steps);
      for (Index other = 0; other < nodes.others; ++other) {
        const Index to = nodes.first_other() + other, target = step.places[to];
        const int sign = step.sign_of(source, target);
        const double weight = weights[other * nodes.queries + query];
        EXPECT_EQ((weight > 0) - (weight < 0), sign) << source << " to " << target;
        ++signs[sign];
        if (sign == 0) continue;
        const auto [term, is_new] = terms.try_emplace({source, target});
        if (is_new) {
          const Number odds = tape.add(score(step.visible->features(layout, source, target, walks,
                                                                    cosine(step, from, to).value)),
                                       {-std::log(256.0)});
          term->second = tape.log(tape.add({1}, tape.exp(odds, sign)));
        }
        sum = tape.add(sum, term->second, std::abs(weight));
      }
    }
    EXPECT_EQ(signs.size(), 3);
    return sum;
  }

  Tape tape;
  std::map<std::string, Row> tensors;

 private:
  Row product(const std::string& name, const Row& input) {
    const Row& weights = tensors.at(name + ".weight");
    Row output;
    for (std::size_t first = 0; first < weights.size(); first += input.size())
      output.push_back(tape.dot(&weights[first], input.data(), input.size(), {}));
    return output;
  }
  Row plus_bias(const std::string& name, Row row) {
    for (std::size_t at = 0; at < row.size(); ++at)
      row[at] = tape.add(row[at], tensors.at(name + ".bias")[at]);
    return row;
  }
  Row linear(const std::string& name, const Row& input) {
    return plus_bias(name, product(name, input));
  }

  std::vector<Row> block(const std::string& name, const std::vector<Row>& input,
                         const HostBatch::Graph& graph, const std::vector<float>& edge_inputs) {
    const std::size_t width = model_.blocks->width, columns = edge_input_count(model_);
    std::vector<Row> values, output;
    for (const Row& row : input) values.push_back(product(name + ".lin", row));
    for (Index row = 0; row < graph.targets; ++row)
      output.push_back(plus_bias(name, product(name + ".res", input[row])));
    for (std::size_t head = 0; head * width < values.front().size(); ++head) {
      const auto score_of = [&](const char* end, Index row) {
        return tape.dot(&tensors.at(name + end)[head * width], &values[row][head * width], width,
                        tensors.at(name + end + "_bias")[head]);
      };
      Row terms, sums(graph.targets);
      for (std::size_t edge = 0; edge < graph.to.size(); ++edge) {
        Number logit =
            tape.add(score_of(".att_src", graph.from[edge]), score_of(".att_dst", graph.to[edge]));
        for (std::size_t at = 0; at < columns; ++at) {
          logit = tape.add(logit, tensors.at(name + ".att_edge")[at * model_.blocks->heads + head],
                           edge_inputs[graph.ids[edge] * columns + at]);
        }
        terms.push_back(tape.exp(tape.leaky_relu(logit, 0.2)));
        sums[graph.to[edge]] = tape.add(sums[graph.to[edge]], terms.back());
      }
      for (std::size_t edge = 0; edge < graph.to.size(); ++edge) {
        const Number share = tape.times(terms[edge], tape.power(sums[graph.to[edge]], -1));
        Row& into = output[graph.to[edge]];
        for (std::size_t at = head * width; at < (head + 1) * width; ++at)
          into[at] = tape.add(into[at], tape.times(share, values[graph.from[edge]][at]));
      }
    }
    return output;
  }

  Row unit(const Number* vector, std::size_t width) {
    const Number factor = tape.power(tape.dot(vector, vector, width, {1e-12}), -0.5);
    Row scaled;
    for (std::size_t at = 0; at < width; ++at) scaled.push_back(tape.times(vector[at], factor));
    return scaled;
  }

  /// Of two of the step's nodes, by their slots.
  Number cosine(const DrawnStep& step, Index source, Index target) {
    const Row &one = sources_.at(step.rows[source]), &other = targets_.at(step.rows[target]);
    return tape.dot(one.data(), other.data(), one.size(), {});
  }

  Number score(const std::vector<double>& features) {
    Row inputs;
    for (const double feature : features) inputs.push_back({feature});
    Row hidden = linear("scorer.hidden", inputs);
    for (Number& each : hidden) each = tape.leaky_relu(each, 0);
    return linear("scorer.head", hidden).front();
  }

  const Model& model_;
  std::vector<Row> sources_, targets_;
};

class RankerSteps : public DeviceTest {
 protected:
  void expect_right_step(const RankerCase& kind, bool by_source) const {
    const Dataset data = data_of(kind);
    TrainOptions options = ranker_options(kind, data, GetParam());
    options.initial = with_random_tensors(Job(data, options));
    const Job job(data, options);
    Engine& engine = *job.engine;
    const FirstBatch first(job);
    const RankingBatch& ranking = first.view().ranking.value();
    EXPECT_EQ(ranking.softmax.by_source, by_source);
    const DrawnStep step(job, data, ranking.scorer.step);
    const HostBatch batch = first.download();
    expect_distinct_negatives(step);
    expect_only_visible_messages(step, batch, kind);

    // Each loss goes to a state of its own.
    const auto states = engine.upload(std::vector<RunState>(2));
    const FirstStep found = first.step(engine, first.view(), [&](Sequence& steps) {
      for (Step& each : steps) {
        if (auto* op = std::get_if<SoftmaxEdges>(&each.op)) op->schedule.state = states.data();
        if (auto* op = std::get_if<ScorerLoss>(&each.op)) op->schedule.state = states.data() + 1;
      }
    });
    const std::vector<RunState> losses = engine.download(states.data(), 2);

    TapedRanker reference(job, batch);
    const Tape::Number of_vectors = reference.vectors_loss(step);
    const Tape::Number of_scorer =
        reference.scorer_loss(step, signed_weights(engine, ranking.scorer));
    EXPECT_NEAR(losses[0].train_loss, of_vectors.value, 1e-5);
    EXPECT_NEAR(losses[1].train_loss / of_scorer.value, 1, 1e-5);
    const std::vector<double> slopes =
        reference.tape.slopes_of(reference.tape.add(of_vectors, of_scorer));
    const auto slopes_by = [&](const std::string& name) {
      std::vector<double> own;
      for (const Tape::Number& each : reference.tensors.at(name)) own.push_back(slopes[each.id]);
      return own;
    };
    for (std::size_t at = 0; const TensorSpec& spec : job.network.tensors.specs()) {
      // The gradient of an attention score is what is left of terms as large as the values'.
      const std::size_t attention = spec.name.find(".att_");
      const std::vector<double> terms = attention == std::string::npos
                                            ? std::vector<double>()
                                            : slopes_by(spec.name.substr(0, attention) + ".bias");
      EXPECT_LE(relative_error(
                    found.gradients[at++], slopes_by(spec.name),
                    std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0))),
                1e-5)
          << spec.name;
    }
  }

 private:
  /// No identity or zero may hide a fault.
  static Model with_random_tensors(const Job& job) {
    std::mt19937 random(5);
    Tensors tensors = job.first_tensors(0);
    for (std::vector<float>& tensor : tensors) {
      for (float& value : tensor) value = static_cast<float>(random() % 1001) / 1000 - 0.5F;
    }
    return job.model_with(tensors);
  }

  static void expect_distinct_negatives(const DrawnStep& step) {
    const std::set negatives(step.places.begin() + step.nodes.first_negative(), step.places.end());
    EXPECT_EQ(std::ssize(negatives), std::min(1088, step.targets.end - step.targets.begin));
    EXPECT_GE(*negatives.begin(), step.targets.begin);
    EXPECT_LT(*negatives.rbegin(), step.targets.end);
  }

  /// Of the edges between the rows that the step names.
  static void expect_only_visible_messages(const DrawnStep& step, const HostBatch& batch,
                                           const RankerCase& kind) {
    std::map<Index, Index> place_in;
    for (std::size_t at = 0; at < step.rows.size(); ++at)
      EXPECT_EQ(place_in.try_emplace(step.rows[at], step.places[at]).first->second,
                step.places[at]);
    const HostBatch::Graph& graph = batch.layers.front();
    int checked = 0;
    for (std::size_t edge = 0; edge < graph.to.size(); ++edge) {
      if (!place_in.contains(graph.from[edge]) || !place_in.contains(graph.to[edge])) continue;
      EXPECT_TRUE(step.visible->linked(place_in[graph.from[edge]], place_in[graph.to[edge]]));
      ++checked;
    }
    EXPECT_GT(checked, 0);
    if (kind.batch_size > 0 || kind.directed) return;
    std::size_t ends = 0;
    for (const std::set<Index>& row : step.visible->neighbours) ends += row.size();
    EXPECT_EQ(graph.to.size(), ends);
  }
};
CUGAT_ON_EACH_DEVICE(RankerSteps);

TEST_P(RankerSteps, OneSided) {
  expect_right_step({}, false);
  expect_right_step({.decoder = Decoder::walks, .edges = 120, .hidden_links = 0.5F}, true);
}

TEST_P(RankerSteps, TwoSided) {
  expect_right_step({.sources = 8}, true);
  expect_right_step({.decoder = Decoder::walks, .sources = 14}, false);
}

TEST_P(RankerSteps, Directed) { expect_right_step({.edges = 130, .directed = true}, false); }

TEST_P(RankerSteps, Timed) {
  expect_right_step({.decoder = Decoder::walks, .timed = true}, false);
  expect_right_step({.sources = 8, .timed = true}, true);
}

TEST_P(RankerSteps, Sampled) {
  expect_right_step({.directed = true, .batch_size = 15}, false);
  expect_right_step({.nodes = 40, .edges = 200, .sources = 25, .timed = true, .batch_size = 10},
                    false);
}

TEST_P(RankerSteps, SeveralTilesAndFewerNegativesThanTargets) {
  if (emulated()) GTEST_SKIP() << "too slow to emulate";
  expect_right_step({.nodes = 1500, .edges = 3000, .sources = 4, .batch_size = 700}, false);
}

/// The mean over many steps of the summed weights of the scorer's links, and of its noise, each
/// divided by what it estimates: the share of the pairs that are not masked, x 256 for the noise.
std::pair<double, double> mean_weights(const RankerCase& kind) {
  const Dataset data = data_of(kind);
  TrainOptions options = ranker_options(kind, data, Device::cpu);
  options.recipe.walk_steps = 0;
  options.execution.threads = 1;
  const Job job(data, options);
  Engine& engine = *job.engine;
  RunState state{.seed = 1};
  BatchBuilder sizing(engine, nullptr);
  job.batches->batch(sizing, {});
  const auto memory = engine.allocate<std::byte>(sizing.bytes());
  const auto workspace = engine.allocate<std::byte>(sizing.workspace_bytes());
  BatchBuilder builder(engine, memory.data());
  const ScorerLoss op = job.batches->batch(builder, {.state = &state}).ranking.value().scorer;

  const LinkRows& graph = op.step.graph;
  double links = 0, noise = 0, wanted_links = 0, wanted_noise = 0;
  for (; state.epoch < 200; ++state.epoch) {
    for (const Operation& each : builder.operations()) engine.enqueue(each, workspace.data());
    for (const double weight : signed_weights(engine, op))
      (weight < 0 ? links : noise) += std::abs(weight);
    for (Index target = graph.first_target; target < graph.first_target + op.step.targets;
         ++target) {
      if (op.step.measures.nodes[target].degree == 0) continue;
      double unlinked = op.step.sources - (graph.two_sided() ? 0 : 1) - graph.length(target);
      for (Index entry = graph.offsets[target]; entry < graph.offsets[target + 1]; ++entry) {
        const int role = op.roles[entry];
        if ((role & kReserved) == 0 || !graph.hidden.predicts(entry)) continue;
        if ((role & kInward) == 0) {
          ++unlinked;
        } else {
          wanted_links += ((role & kOutward) != 0 ? 0.5 : 1.0) / graph.hidden.predicted();
        }
      }
      wanted_noise += 256 * unlinked / op.step.sources / op.step.targets;
    }
  }
  return {links / wanted_links, noise / wanted_noise};
}

TEST(RankerDraws, TheScorersWeightsAreUnbiased) {
  const std::map<std::string, RankerCase> cases{
      {"undirected", {}},
      {"directed", {.directed = true}},
      {"two-sided", {.sources = 200}},
      {"timed and sampled", {.sources = 200, .timed = true, .batch_size = 40}}};
  for (auto [name, kind] : cases) {
    kind.nodes = 300;
    kind.edges = 1500;
    kind.hidden_links = 0.1F;
    const auto [links, noise] = mean_weights(kind);
    EXPECT_NEAR(links, 1, 0.03) << name;
    EXPECT_NEAR(noise, 1, 0.03) << name;
  }
}

}  // namespace
}  // namespace cugat::test
