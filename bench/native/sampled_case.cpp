#include <cmath>

#include "bench/native/case.h"
#include "host/train/recipe.h"
#include "host/train/session.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

constexpr Index kSampledSeeds = 256;
constexpr int kSampledEpochs = 10'000;

/// Sampled steps of the general recipe, which never stop.
class SampledRun {
 public:
  SampledRun(const Dataset& dataset, const Execution& execution)
      : job_(dataset, options_of(dataset, execution)), session_(job_) {}

  void enqueue_step() {
    if (done_++ % (std::int64_t{kSampledEpochs} * session_.steps()) == 0) session_.start(0);
    session_.enqueue_steps(1);
  }
  Session& session() { return session_; }
  std::size_t bytes() const { return job_.run_bytes; }

 private:
  static TrainOptions options_of(const Dataset& dataset, const Execution& execution) {
    Recipe recipe = preset("general");
    recipe.edge_repeats = false;  // A generated graph has some by chance.
    use_sampling(recipe, dataset, {10, 10, 5});
    recipe.preprocessing.normalization = Normalization::standard;
    recipe.batch_size = kSampledSeeds;
    recipe.epochs = recipe.patience = kSampledEpochs;
    return {.recipe = recipe, .execution = execution};
  }
  Job job_;
  Session session_;
  std::int64_t done_ = 0;
};

Trial prepare_sampled(const Rig& rig, const Dataset& dataset) {
  const auto run = std::make_shared<SampledRun>(dataset, rig.execution());
  for (Index step = 0; step < run->session().steps(); ++step) run->enqueue_step();
  const EpochRecord first = run->session().history(0, 1).front();
  if (!(first.train_loss > 0) || !std::isfinite(first.train_loss + first.val_loss))
    fail("the first epoch's losses are ", first.train_loss, " and ", first.val_loss);
  return {.action = [run] { run->enqueue_step(); },
          .peak_bytes = static_cast<double>(run->bytes()),
          .backend = &run->session().backend(),
          .graphs = run->session().backend().captured()};
}

}  // namespace

Case sampled_case(const Rig& rig, const std::shared_ptr<Input>& input) {
  return {text("sampled/", input->name()), false, input->generated(),
          [&rig, input] { return prepare_sampled(rig, input->dataset()); }};
}

}  // namespace cugat::bench
