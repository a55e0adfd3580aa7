#include "bench/training_cases.h"

#include "bench/reference.h"
#include "host/train/session.h"
#include "kernels/base/fail.h"

namespace cugat::bench {
namespace {

constexpr int kVerifiedEpochs = 3;
constexpr int kSeeds = 100;

std::vector<double> losses(const std::vector<EpochRecord>& history) {
  std::vector<double> values;
  for (const EpochRecord& epoch : history)
    values.insert(values.end(), {epoch.train_loss, epoch.val_loss});
  return values;
}

void verify_history(const std::vector<EpochRecord>& history, const Dataset& dataset, const Rig& rig,
                    std::uint64_t seed) {
  TrainOptions plain = plain_options(dataset, rig);
  plain.seed = seed;
  require_close("the history of losses", losses(history),
                losses(train(dataset, plain).runs.front().history), kTrainingTolerance);
}

/// A run that never stops, since an epoch after the stop would do less work.
class Endless {
 public:
  Endless(const Dataset& dataset, TrainOptions options)
      : job_(dataset, with_no_patience_limit(std::move(options))), session_(job_) {}

  void enqueue_epoch() {
    if (done_++ % job_.options.recipe.epochs == 0) session_.start(0);
    session_.enqueue_epochs(1);
  }
  Session& session() { return session_; }
  std::size_t bytes() const { return Session::bytes(job_); }

 private:
  static TrainOptions with_no_patience_limit(TrainOptions options) {
    options.recipe.epochs = options.recipe.patience = 10'000;
    return options;
  }
  Job job_;
  Session session_;
  std::int64_t done_ = 0;
};

struct Variant {
  Projection projection;
  Kernels kernels;
  bool all_rows;
  bool eager;

  std::string name(bool on_gpu) const {
    return text(projection == Projection::sparse ? "sparse"
                : on_gpu                         ? "cublas"
                                                 : "dense",
                kernels == Kernels::fused ? "/fused" : "/staged",
                all_rows ? "/all-rows" : "/pruned",
                !on_gpu ? ""
                : eager ? "/eager"
                        : "/graph");
  }
  /// How many of its settings are not the default for Cora.
  int departures() const {
    return int{projection != Projection::sparse} + int{kernels != Kernels::fused} + int{all_rows} +
           int{eager};
  }
};

Trial prepare_epoch(const Rig& rig, const Dataset& dataset, const Variant& variant) {
  TrainOptions options = options_for(dataset, rig.execution());
  options.execution.projection = variant.projection;
  options.execution.kernels = variant.kernels;
  options.all_rows = variant.all_rows;
  options.eager = variant.eager;
  const auto run = std::make_shared<Endless>(dataset, options);
  for (int epoch = 0; epoch < kVerifiedEpochs; ++epoch) run->enqueue_epoch();
  verify_history(run->session().history(0, kVerifiedEpochs), dataset, rig, 0);
  return {.action = [run] { run->enqueue_epoch(); },
          .peak_bytes = static_cast<double>(run->bytes()),
          .backend = &run->session().backend()};
}

Trial prepare_seeds(const Rig& rig, const Dataset& dataset) {
  TrainOptions options = options_for(dataset, rig.execution());
  TrainOptions brief = options;
  brief.runs = 2;
  brief.recipe.epochs = kVerifiedEpochs;
  for (const Run& run : train(dataset, brief).runs)
    verify_history(run.history, dataset, rig, run.seed);
  options.runs = kSeeds;
  return {.action = [&dataset, options] { train(dataset, options); },
          .whole_runs = rig.on_gpu() ? 3 : 1};
}

void add_epochs(std::vector<Case>& cases, const Rig& rig, const Choice& choice) {
  for (int bits = 0; bits < (rig.on_gpu() ? 16 : 8); ++bits) {
    const Variant variant{(bits & 2) != 0 ? Projection::cublas : Projection::sparse,
                          (bits & 4) != 0 ? Kernels::staged : Kernels::fused, (bits & 1) != 0,
                          (bits & 8) != 0};
    const int max_departures = choice.selection == Selection::broad ? 1 : 0;
    cases.push_back({text("epoch/", choice.input->name(), '/', variant.name(rig.on_gpu())),
                     variant.departures() <= max_departures, choice.input->generated(),
                     [&rig, input = choice.input, variant] {
                       return prepare_epoch(rig, input->dataset(), variant);
                     }});
  }
}

}  // namespace

TrainOptions options_for(const Dataset& dataset, const Execution& execution) {
  return {.recipe = default_recipe(dataset), .execution = execution};
}

TrainOptions plain_options(const Dataset& dataset, const Rig& rig) {
  TrainOptions options = options_for(
      dataset,
      {.device = Device::cpu, .kernels = Kernels::staged, .threads = rig.execution().threads});
  options.recipe.epochs = kVerifiedEpochs;
  options.all_rows = true;
  return options;
}

void add_training_cases(std::vector<Case>& cases, const Rig& rig, const std::vector<Choice>& sets) {
  for (const Choice& choice : sets) {
    const std::shared_ptr<Input>& input = choice.input;
    add_epochs(cases, rig, choice);
    add_step_cases(cases, rig, choice);
    cases.push_back({text("seeds/", input->name(), '/', kSeeds), false, input->generated(),
                     [=, &rig] { return prepare_seeds(rig, input->dataset()); }});
  }
}

}  // namespace cugat::bench
