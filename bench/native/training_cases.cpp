#include "bench/native/training_cases.h"

#include <numeric>

#include "bench/native/reference.h"
#include "host/model/names.h"
#include "host/train/run_group.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

constexpr int kVerifiedEpochs = 3;
constexpr int kSeeds = 100;
constexpr double kBf16TrainingTolerance = 1e-2;

std::vector<double> losses(const std::vector<EpochRecord>& history) {
  std::vector<double> values;
  for (const EpochRecord& epoch : history)
    values.insert(values.end(), {epoch.train_loss, epoch.val_loss});
  return values;
}

/// Against the same recipe and seed, run the plain way in fp32.
void verify_history(const std::vector<EpochRecord>& history, const Dataset& dataset, const Rig& rig,
                    const TrainOptions& options, std::uint64_t seed) {
  TrainOptions plain = plain_options(dataset, rig);
  plain.recipe = options.recipe;
  plain.recipe.epochs = kVerifiedEpochs;
  plain.seed = seed;
  require_close(
      "the history of losses", losses(history), losses(train(dataset, plain).runs.front().history),
      options.execution.precision == Precision::fp32 ? kTrainingTolerance : kBf16TrainingTolerance);
}

/// Runs of the seeds from 0 that never stop, since an epoch after the stop would do less work.
class Endless {
 public:
  Endless(const Dataset& dataset, TrainOptions options, std::size_t runs)
      : group_(RunGroup::Jobs(runs, endless_job(dataset, std::move(options))), 0), members_(runs) {
    std::iota(members_.begin(), members_.end(), 0);
  }

  void enqueue_epoch() {
    if (done_++ % kEpochs == 0) {
      for (const std::size_t member : members_) group_.session(member).start(member);
    }
    group_.enqueue_steps(members_, 1);
  }
  Session& last_session() { return group_.session(members_.back()); }
  std::size_t bytes() const { return members_.size() * group_.jobs().front()->run_bytes; }

 private:
  static constexpr int kEpochs = 10'000;

  static std::shared_ptr<const Job> endless_job(const Dataset& dataset, TrainOptions options) {
    options.recipe.epochs = options.recipe.patience = kEpochs;
    return std::make_shared<const Job>(dataset, options);
  }
  RunGroup group_;
  std::vector<std::size_t> members_;
  std::int64_t done_ = 0;
};

Trial prepare_epoch(const Rig& rig, const Dataset& dataset, const TrainOptions& options,
                    std::size_t runs = 1) {
  const auto run = std::make_shared<Endless>(dataset, options, runs);
  for (int epoch = 0; epoch < kVerifiedEpochs; ++epoch) run->enqueue_epoch();
  Session& session = run->last_session();
  verify_history(session.history(0, kVerifiedEpochs), dataset, rig, options, runs - 1);
  return {.action = [run] { run->enqueue_epoch(); },
          .peak_bytes = static_cast<double>(run->bytes()),
          .backend = &session.backend(),
          .graphs = session.backend().captured()};
}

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

Trial prepare_variant(const Rig& rig, const Dataset& dataset, const Variant& variant) {
  TrainOptions options = options_for(dataset, rig.execution());
  options.execution.projection = variant.projection;
  options.execution.kernels = variant.kernels;
  options.all_rows = variant.all_rows;
  options.eager = variant.eager;
  return prepare_epoch(rig, dataset, options);
}

Trial prepare_general(const Rig& rig, const Dataset& dataset, Precision precision) {
  TrainOptions options{.recipe = general_recipe(dataset), .execution = rig.execution()};
  options.recipe.edge_repeats = false;  // A generated graph has some by chance.
  options.execution.precision = precision;
  return prepare_epoch(rig, dataset, options);
}

Trial prepare_group(const Rig& rig, const Dataset& dataset) {
  const TrainOptions options = options_for(dataset, rig.execution());
  if (!Job(dataset, options).shares_launches) throw Skip("its runs do not share launches");
  return prepare_epoch(rig, dataset, options, kMaxModels);
}

Trial prepare_seeds(const Rig& rig, const Dataset& dataset) {
  TrainOptions options = options_for(dataset, rig.execution());
  TrainOptions brief = options;
  brief.runs = 2;
  brief.recipe.epochs = kVerifiedEpochs;
  for (const Run& run : train(dataset, brief).runs)
    verify_history(run.history, dataset, rig, options, run.seed);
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
                       return prepare_variant(rig, input->dataset(), variant);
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
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      cases.push_back({text("general/", input->name(), '/', name_of(precision)), false,
                       input->generated(),
                       [=, &rig] { return prepare_general(rig, input->dataset(), precision); }});
    }
    if (rig.on_gpu()) {
      cases.push_back({text("cohort/", input->name(), '/', kMaxModels),
                       choice.selection == Selection::broad, input->generated(),
                       [=, &rig] { return prepare_group(rig, input->dataset()); }});
    }
    add_step_cases(cases, rig, choice);
    cases.push_back({text("seeds/", input->name(), '/', kSeeds), false, input->generated(),
                     [=, &rig] { return prepare_seeds(rig, input->dataset()); }});
  }
}

}  // namespace cugat::bench
