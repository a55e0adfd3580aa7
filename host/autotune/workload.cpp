#include "host/autotune/workload.h"

#include <algorithm>
#include <chrono>

#include "host/autotune/generated.h"
#include "host/train/run_group.h"
#include "kernels/base/runtime/half.h"

namespace cugat::autotune {
namespace {

/// Gives each tuning a `Run`, which has `replay`, and a `run` that waits for its work to end.
template <class Run, class... Arguments>
std::vector<Runner> runners_of(const std::vector<Tuning>& tunings, const Arguments&... arguments) {
  std::vector<Runner> runners;
  for (const Tuning& tuning : tunings) {
    const auto run = std::make_shared<Run>(variant_list(tuning), arguments...);
    runners.push_back(
        {[run](int seed, int steps) { return run->replay(seed, steps); },
         [run](int count) {
           const auto start = std::chrono::steady_clock::now();
           run->run(count);
           return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
         }});
  }
  return runners;
}

// ---- Training ----

/// Training runs that never stop early. As in `train`, they share their launches if they can, and
/// otherwise take a stream each.
class TrainingRun {
 public:
  TrainingRun(const std::string& variants, const Dataset& dataset, TrainOptions options) {
    options.execution.device = Device::cuda;
    options.execution.variants = variants;
    options.recipe.epochs = options.recipe.patience = 100'000;
    const auto job = std::make_shared<const Job>(dataset, options);
    const int together = options.runs > 1 && job->shares_launches ? options.runs : 1;
    for (int member = 0; member < together; ++member) members_.push_back(member);
    for (int first = 0; first < options.runs; first += together) {
      groups_.push_back(std::make_unique<RunGroup>(RunGroup::Jobs(together, job), 0));
      for (const std::size_t member : members_)
        sessions_.push_back(&groups_.back()->session(member));
    }
    start(0);
  }

  /// Adam's means stand in for the gradients, of which they are a tenth after one step.
  std::vector<Output> replay(int seed, int steps) {
    start(seed);
    enqueue(steps);
    Output losses{"losses", Precision::fp32}, gradients{"gradients", Precision::fp32};
    Output kept{"kept parameters", Precision::fp32};
    const auto append = [](Output& output, std::span<const float> values) {
      const std::span<const std::byte> bytes = std::as_bytes(values);
      output.bytes.insert(output.bytes.end(), bytes.begin(), bytes.end());
    };
    for (Session* session : sessions_) {
      const Snapshot snapshot = session->snapshot();
      append(losses, {&snapshot.state.train_loss, 1});
      for (const EpochRecord& epoch : snapshot.history)
        append(losses, std::array{epoch.train_loss, epoch.val_loss});
      for (const std::vector<float>& tensor : snapshot.means) append(gradients, tensor);
      // Adam's first step is the gradient's sign, which rounding may turn.
      if (steps == 1) continue;
      for (const std::vector<float>& tensor : snapshot.best) append(kept, tensor);
    }
    return {losses, gradients, kept};
  }

  void run(int epochs) {
    enqueue(epochs * sessions_.front()->steps());
    for (Session* session : sessions_) session->backend().synchronize();
  }

 private:
  void start(int seed) {
    for (std::size_t at = 0; at < sessions_.size(); ++at)
      sessions_[at]->start(seed * sessions_.size() + at);
  }

  void enqueue(int steps) {
    for (; steps > 0; --steps) {
      for (const auto& group : groups_) group->enqueue_steps(members_, 1);
    }
  }

  std::vector<std::unique_ptr<RunGroup>> groups_;
  std::vector<std::size_t> members_;
  std::vector<Session*> sessions_;
};

Workload training_workload(const char* name, const std::shared_ptr<const Dataset>& dataset,
                           const TrainOptions& options) {
  const bool fp32 = !options.execution.tf32 && options.execution.precision == Precision::fp32;
  const WorkloadKind epochs = fp32 ? kFp32Epochs : kReducedEpochs;
  return {.name = name,
          .kind = options.recipe.fanout.empty() ? epochs : kSampledSteps,
          .tolerance = fp32 ? kFp32Tolerance : kReducedTolerance,
          .replays = options.runs > 1 ? 2 : 4,
          .steps = 25,
          .prepare = [=](const std::vector<Tuning>& tunings) {
            return runners_of<TrainingRun>(tunings, *dataset, options);
          }};
}

// ---- Attention ----

/// A graph and its arrays. All tunings use the same, so that addresses favour none.
struct AttentionData {
  AttentionData(const Coo& graph, const Shape& of)
      : shape(of),
        nodes(graph.nodes),
        scores(static_cast<std::size_t>(nodes) * shape.heads),
        bytes(scores * shape.width * element_bytes(shape.precision)),
        topology(engine->make_topology(engine->build_graph(graph, false, /*loops=*/true), true)),
        both_scores(engine->upload(uniform_values(2 * scores, 4))),
        grad_scores(engine->allocate<float>(2 * scores)),
        seed(engine->allocate<std::uint64_t>(1)) {
    for (Buffer<std::byte>& each : rows) each = engine->allocate<std::byte>(bytes);
    const std::vector<float> values = uniform_values(std::min(kPeriod, scores * shape.width), 5);
    const std::vector<BFloat16> halves(values.begin(), values.end());
    const auto held = shape.precision == Precision::fp32 ? std::as_bytes(std::span(values))
                                                         : std::as_bytes(std::span(halves));
    period.assign(held.begin(), held.end());
    reset(0);
  }

  /// Every output starts as NaN, so that one that is left unwritten shows.
  void reset(std::uint64_t dropout_seed) const {
    const std::vector nans(period.size(), std::byte{0xFF});
    for (std::size_t each = 0; each < rows.size(); ++each)
      fill(rows[each], each % 2 == 0 ? period : nans);
    fill(grad_scores, nans);
    engine->copy_to_device(seed.data(), &dropout_seed, sizeof dropout_seed);
  }

  template <class T>
  void fill(const Buffer<T>& array, const std::vector<std::byte>& pattern) const {
    const std::span to = std::as_writable_bytes(std::span(array.data(), array.size()));
    for (std::size_t at = 0; at < to.size(); at += pattern.size())
      engine->copy_to_device(&to[at], pattern.data(), std::min(pattern.size(), to.size() - at));
  }

  /// The values repeat after this many. It is a prime, so no two rows are alike.
  static constexpr std::size_t kPeriod = 1'048'583;

  std::unique_ptr<Engine> engine = cuda_engine({.variants = kPlain});
  Shape shape;
  Index nodes;
  std::size_t scores, bytes;  ///< Of one array of scores, and one of rows.
  std::shared_ptr<const Topology> topology;
  Buffer<float> both_scores, grad_scores;  ///< The sources', then the targets'.
  Buffer<std::uint64_t> seed;
  std::array<Buffer<std::byte>, 4> rows;  ///< Two for the values, and two for their gradients.
  std::vector<std::byte> period;
};

/// A step is two layers. The second reads what the first wrote, and overwrites the first's inputs.
class AttentionRun {
 public:
  AttentionRun(const std::string& variants, std::shared_ptr<const AttentionData> data)
      : data_(std::move(data)),
        engine_(cuda_engine({.variants = variants})),
        plan_(engine_->plan_prefix(data_->topology, data_->nodes, data_->nodes)),
        workspace_(engine_->allocate<std::byte>(engine_->workspace_bytes(plan_, data_->shape))),
        saved_(engine_->allocate<std::byte>(engine_->saved_bytes(data_->nodes, data_->shape))) {
    step_ = engine_->record(
        [this] {
          layer(0);
          layer(1);
        },
        /*eager=*/false);
  }

  std::vector<Output> replay(int seed, int steps) {
    data_->reset(seed);
    for (; steps > 0; --steps) step_();
    const AttentionData& data = *data_;
    std::vector<Output> outputs;
    const auto add = [&](const char* name, Precision precision, const auto& array) {
      const std::span bytes = std::as_bytes(std::span(array.data(), array.size()));
      outputs.push_back({name, precision, engine_->download(bytes.data(), bytes.size())});
    };
    add("outputs", data.shape.precision, data.rows[0]);
    add("values' gradients", data.shape.precision, data.rows[2]);
    add("scores' gradients", Precision::fp32, data.grad_scores);
    return outputs;
  }

  void run(int steps) {
    for (; steps > 0; --steps) step_();
    engine_->synchronize();
  }

 private:
  void layer(std::uint32_t side) {
    const AttentionData& data = *data_;
    const AttentionForward forward{
        .shape = data.shape,
        .scores = {data.both_scores.data(), data.both_scores.data() + data.scores},
        .values = data.rows[side].data(),
        .dropout = {0.1F, data.seed.data(), side},
        .output = data.rows[1 - side].data(),
        .saved = saved_.data()};
    const AttentionBackward backward{
        .forward = forward,
        .grad_output = data.rows[2 + side].data(),
        .grad_values = data.rows[3 - side].data(),
        .grad_scores = {data.grad_scores.data(), data.grad_scores.data() + data.scores}};
    const Backend::Workspace workspace(workspace_.data(), workspace_.size());
    engine_->run(plan_, forward, workspace);
    engine_->run(plan_, backward, workspace);
  }

  std::shared_ptr<const AttentionData> data_;
  std::unique_ptr<Engine> engine_;
  GraphPlan plan_;
  Buffer<std::byte> workspace_, saved_;
  std::function<void()> step_;
};

/// Enough nodes that their 256-byte rows fill L2 three times over, if the memory is there.
Index large_nodes(const Card& card, std::size_t free_bytes) {
  constexpr std::size_t kRowBytes = 256, kBytesPerNode = 8192;
  const auto wanted = std::clamp<std::size_t>(3 * card.l2_bytes / kRowBytes, 1 << 17, 1 << 20);
  return static_cast<Index>(std::clamp<std::size_t>(free_bytes / kBytesPerNode, 1 << 15, wanted));
}

}  // namespace

Workload attention_workload(std::string name, const Shape& shape, std::function<Coo()> graph) {
  return {.name = std::move(name),
          .kind = kLargeGraphs,
          .tolerance = shape.precision == Precision::fp32 ? kFp32Tolerance : kReducedTolerance,
          .replays = 1,
          .steps = 16,
          .prepare = [shape, graph = std::move(graph)](const std::vector<Tuning>& tunings) {
            return runners_of<AttentionRun>(tunings,
                                            std::make_shared<const AttentionData>(graph(), shape));
          }};
}

std::vector<Workload> usual_workloads(const Card& card, std::size_t free_bytes) {
  const bool tiny = card.emulated;
  const auto data = [tiny](Index nodes, Index edges, Index features, Index nonzeros) {
    return std::make_shared<const Dataset>(
        tiny ? labelled_graph(14, 20, nonzeros > 0 ? 40 : 8, std::min(nonzeros, 2))
             : labelled_graph(nodes, edges, features, nonzeros));
  };
  const auto cora = data(2708, 5429, 1433, 18);
  const auto small = data(2708, 5429, 64, 0);
  const auto medium = data(8192, 80'000, 64, 0);

  TrainOptions general{.recipe = preset("general")};
  if (tiny) general.recipe.blocks = {.depth = 1, .heads = 2, .width = 8};
  TrainOptions tf32 = general, bf16 = general, seeds = general, sampled = general;
  tf32.execution.tf32 = true;
  tf32.recipe.attention = Attention::gatv2;
  bf16.execution.precision = Precision::bf16;
  seeds.runs = tiny ? 2 : 8;
  sampled.recipe.fanout.assign(general.recipe.blocks->depth, 5);

  const Index nodes = tiny ? 24 : large_nodes(card, free_bytes);
  const auto large = [graph = std::make_shared<const Coo>(
                          skewed_graph(nodes, (tiny ? 3 : 16) * nodes))] { return *graph; };
  std::vector<Workload> workloads{
      training_workload("paper's model", cora, {}),
      training_workload("general model", medium, general),
      training_workload("TF32 GATv2", medium, tf32),
      training_workload("bf16 model", medium, bf16),
      training_workload("several seeds", small, seeds),
      training_workload("sampled steps", medium, sampled),
      attention_workload("large graph", {8, 8}, large),
      attention_workload("large bf16 graph", {4, 32, Precision::bf16}, large)};
  if (!tiny) return workloads;
  for (Workload& workload : workloads) {
    workload.replays = 1;
    workload.steps = 2;
  }
  return workloads;
}

}  // namespace cugat::autotune
