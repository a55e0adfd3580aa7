// Predicting which pairs of nodes are linked.
#include <algorithm>
#include <cmath>

#include "host/config/presets.h"
#include "host/config/values.h"
#include "host/model/readout.h"
#include "host/tasks/links/decoder.h"
#include "host/tasks/links/heuristics.h"
#include "host/tasks/links/link_batches.h"
#include "host/tasks/links/link_recipe.h"
#include "host/tasks/links/ranker_batches.h"
#include "host/tasks/prediction_task.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr int kMaxTop = 1000;

class LinkTask final : public PredictionTask {
 public:
  explicit LinkTask(const Dataset& data)
      : PredictionTask(data, {"link", "id", " edges as given", "node_vectors"}) {}

  std::string name() const override { return "links"; }
  std::string describe_head(const Recipe& recipe) const override {
    const bool walks = recipe.decoder != Decoder::dot;
    return text(", decoder ", name_of(recipe.decoder),
                walks ? text(", walk steps ", recipe.walk_steps) : "");
  }
  std::string describe_outputs() const override {
    return dataset.sides.empty() ? "links to predict" : "links to predict between two sides";
  }
  void describe_data(Json& object) const override { object["two_sided"] = !dataset.sides.empty(); }
  std::string describe_batches(const Recipe& recipe) const override {
    return recipe.fanout.empty() ? text("hidden links ", recipe.hidden_links)
                                 : PredictionTask::describe_batches(recipe);
  }

  bool has_labels() const override { return true; }
  const std::vector<Split>& split() const override { return dataset.edge_split; }
  std::int64_t examples(Split part) const override {
    return std::ranges::count((links_ ? *links_ : links({})).split, part);
  }
  void drop_held_out(std::vector<Index>& edges) const override {
    std::erase_if(edges, [&](Index edge) { return dataset.edge_split[edge] != Split::train; });
  }

  void suit(Recipe& recipe) const override {
    recipe.blocks->depth = 2;
    recipe.preprocessing.degree = false;
    suit_decoder(recipe, usual_decoder(dataset, examples(Split::train)));
  }
  void suit_decoder(Recipe& recipe, Decoder decoder) const override {
    suit_links(recipe, decoder, dataset, examples(Split::train));
  }
  void vary(Recipe& recipe) const override {
    if (recipe.decoder == Decoder::walks) {
      recipe.decoder = Decoder::both;
    } else {
      recipe.preprocessing.node_vectors = !recipe.preprocessing.node_vectors;
    }
  }
  void name_outputs(Model& model) const override { model.task = Task::classes; }
  void fit_head(const Recipe& recipe, Model& model) const override {
    Blocks& blocks = *model.blocks;
    blocks.outputs = static_cast<Index>(
        std::min<std::int64_t>(std::int64_t{blocks.heads} * blocks.width, 1 << 20));
    model.readout.two_vectors = model.preprocessing.directed || !dataset.sides.empty();
    model.readout.decoder = recipe.decoder;
    if (!is_ranker(model)) return;
    model.readout.two_sided = !dataset.sides.empty();
    model.readout.timed = !dataset.edge_times.empty();
    // Between two sides a walk has an odd number of steps, and one step is the link itself.
    const int steps =
        recipe.walk_steps - (model.readout.two_sided && recipe.walk_steps % 2 == 0 ? 1 : 0);
    model.readout.walk_steps = steps > 1 ? steps : 0;
  }

  Labels labels(const Model& model) const override {
    if (is_ranker(model) && model.readout.two_sided == dataset.sides.empty()) {
      fail("the model was trained on a ", model.readout.two_sided ? "two" : "one",
           "-sided graph, and this data is not one");
    }
    if (model.readout.timed && dataset.edge_times.size() != dataset.edges.sources.size())
      fail("the model reads the times of the edges, and this data has none");
    return {Task::classes, 2};
  }
  std::vector<std::string> set_up_loss(const Recipe& recipe,
                                       PreparedData& prepared) const override {
    if (examples(Split::train) == 0) fail("the data has no training links");
    if (recipe.balanced_classes)
      fail("links are set against as many unlinked pairs, so they take no class weights");
    if (prepared.model.preprocessing.hops == 1) return {};
    return {
        "a link that a step hides still shapes its ends' wider neighbourhoods, so more depth "
        "learns better than more hops"};
  }

  std::unique_ptr<BatchSource> batches(Engine& engine, const PreparedData& prepared,
                                       const TrainOptions& options,
                                       Split validating) const override {
    const Recipe& recipe = options.recipe;
    const Links& all = links(prepared.model.preprocessing);
    const Links trained = all.only(Split::train);
    const LabelledPairs pairs =
        EvaluationPairs(dataset, all, prepared.model.draws_by_id).validation(validating);
    if (is_ranker(prepared.model)) {
      EvaluationLists lists(dataset, all, validating, true);
      if (lists.nodes.empty()) lists = {dataset, all, validating, false};
      return std::make_unique<RankerBatches>(engine, prepared, options, trained,
                                             RankerBatches::Validation{pairs, std::move(lists)});
    }
    const Index size =
        recipe.fanout.empty()
            ? static_cast<Index>(std::lround(double{recipe.hidden_links} * trained.size()))
            : batch_size_of(recipe, dataset.level);
    return std::make_unique<LinkBatches>(engine, prepared, options, trained, pairs,
                                         std::clamp(size, 1, trained.size()));
  }

  Metric headline() const override {
    return {"recall_at_20", "Recall@20", [](const Metrics& all) {
              return all.lists > 0 ? all.recall.at(kJudgedRanks) : std::nan("");
            }};
  }
  /// That of "linked" or "not".
  Metric epoch_metric() const override { return kAccuracy; }

  std::vector<Baseline> heuristics(const Model& model) const override {
    return link_heuristics(dataset, links(model.preprocessing), model.draws_by_id);
  }

  void check(const PredictOptions& options) const override {
    if (options.top < 0 || options.top > kMaxTop)
      fail("a node may have from 0 to ", kMaxTop, " suggestions, not ", options.top);
    cugat::check(Coo{dataset.nodes(), options.pairs.sources, options.pairs.targets});
    std::vector<bool> asked(dataset.nodes());
    for (const Index node : options.top_for) {
      if (node < 0 || node >= dataset.nodes())
        fail("suggestions are for nodes from 0 to ", dataset.nodes() - 1, ", not ", node);
      if (asked[node]) fail("suggestions are asked twice for ", quote(dataset.id(node)));
      asked[node] = true;
    }
  }

  void decode(const NetworkOutput& output, Prediction& prediction) const override {
    decode_links(output, dataset, links(output.model.preprocessing), prediction);
  }

 private:
  std::shared_ptr<const Dataset> visible(const Model& model) const override {
    return std::make_shared<Dataset>(with_training_links(dataset, links(model.preprocessing)));
  }

  /// The edges are sorted into links only once, unless the direction changes.
  const Links& links(const Preprocessing& reading) const {
    if (!links_ || links_->directed != reading.directed) links_.emplace(dataset, reading.directed);
    return *links_;
  }

  mutable std::optional<Links> links_;
};

}  // namespace

std::unique_ptr<PredictionTask> link_task(const Dataset& dataset) {
  return std::make_unique<LinkTask>(dataset);
}

}  // namespace cugat
