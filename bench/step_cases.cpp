// The operations of one training step, each alone.
#include <array>

#include "bench/recorder.h"
#include "bench/reference.h"
#include "bench/training_cases.h"
#include "host/train/session.h"
#include "kernels/base/fail.h"

namespace cugat::bench {
namespace {

/// The first step of a run, verified by its gradients.
struct FirstStep {
  FirstStep(const Rig& rig, const Dataset& dataset)
      : job(dataset, options_for(dataset, rig.execution())),
        recorder(*job.engine),
        state(backend().upload(std::vector{RunState{.dropout_seed = dropout_seed(0, 0)}})),
        parameters(backend().upload(job.layout.pack(job.first_layers(0)))),
        gradients(zeros()),
        means(zeros()),
        squares(zeros()) {
    const Recipe& recipe = job.options.recipe;
    const Schedule schedule{.state = state.data(), .epochs = 1, .patience = 1};
    const PassOptions options{
        .parameters = job.layout.bind(parameters.data()),
        .schedule = schedule,
        .gradients = job.layout.bind(gradients.data()),
        .dropout = {recipe.input_dropout, recipe.attention_dropout, recipe.feature_dropout},
        .dropout_seed = &state.data()->dropout_seed};
    if (job.training.size() > 1) throw Skip("its epoch has several steps");
    const Batch& batch = job.training.front();
    scratch =
        backend().allocate<std::byte>(Pass(recorder, batch, options, nullptr).scratch_bytes());
    Pass(recorder, batch, options, scratch.data()).enqueue();
    recorder.enqueue(Adam{.size = job.layout.trained_size(),
                          .decayed = job.layout.trained_size(),
                          .parameters = parameters.data(),
                          .gradients = gradients.data(),
                          .means = means.data(),
                          .squares = squares.data(),
                          .learning_rate = 0.0F,  // The same work, with weights that stay put.
                          .l2 = recipe.l2,
                          .schedule = schedule},
                     nullptr);
    for (const Recorder::Step& step : recorder.steps()) step.action();
    verify(Job(dataset, plain_options(dataset, rig)));
  }

  DeviceBackend& backend() const { return job.engine->backend(); }
  Buffer<float> zeros() const { return backend().upload(std::vector<float>(job.layout.size())); }

  void verify(const Job& plain) const {
    Session session(plain);
    session.start(0);
    session.enqueue_epochs(1);
    const auto widened = [&](const std::vector<Layer>& layers) {
      const std::vector<float> flat = job.layout.pack(layers);
      return std::vector<double>(flat.begin(), flat.end());
    };
    require_close(
        "the gradient",
        widened(job.layout.unpack(backend().download(gradients.data(), gradients.size()))),
        widened(session.gradients()), kTrainingTolerance);
  }

  Job job;
  Recorder recorder;
  Buffer<RunState> state;
  Buffer<float> parameters, gradients, means, squares;
  Buffer<std::byte> scratch;
};

template <class... Ops>
bool is(const Recorder::Step& step) {
  const auto matches = []<class Op>(const Op&) { return (std::is_same_v<Op, Ops> || ...); };
  return std::visit([&](const auto& op) { return std::visit(matches, op); }, step.op);
}

/// The operation of this kind that comes after `earlier` others.
struct Operation {
  const char* name;
  bool (*is_kind)(const Recorder::Step&);
  int earlier;
};

constexpr std::array<Operation, 12> kOperations{{
    {"layer-0-project", is<ProjectSparse, ProjectDense>, 0},
    {"layer-0-attend", is<Attend>, 0},
    {"layer-1-project", is<ProjectSparse, ProjectDense>, 1},
    {"layer-1-attend", is<Attend>, 1},
    {"loss", is<Loss>, 0},
    {"layer-1-attend-backward", is<AttendBackward>, 0},
    {"layer-1-scores-backward", is<ScoresBackward>, 0},
    {"layer-1-project-backward", is<ProjectSparseBackward, ProjectDenseBackward>, 0},
    {"layer-0-attend-backward", is<AttendBackward>, 1},
    {"layer-0-scores-backward", is<ScoresBackward>, 1},
    {"layer-0-project-backward", is<ProjectSparseBackward, ProjectDenseBackward>, 1},
    {"adam", is<Adam>, 0},
}};

Trial prepare_operation(const Rig& rig, const Dataset& dataset, const Operation& operation) {
  if (default_recipe(dataset).heads.size() != 2) throw Skip("its model does not have two layers");
  const auto first = std::make_shared<FirstStep>(rig, dataset);
  std::vector<Recorder::Step> steps = first->recorder.steps();
  std::erase_if(steps, std::not_fn(operation.is_kind));
  const Action replay = first->job.engine->record(steps.at(operation.earlier).action, false);
  return {.action = [first, replay] { replay(); }, .backend = &first->backend()};
}

}  // namespace

void add_step_cases(std::vector<Case>& cases, const Rig& rig, const Choice& choice) {
  for (const Operation& operation : kOperations) {
    cases.push_back({text("step/", choice.input->name(), '/', operation.name),
                     choice.selection == Selection::broad, choice.input->generated(),
                     [&rig, &operation, input = choice.input] {
                       return prepare_operation(rig, input->dataset(), operation);
                     }});
  }
}

}  // namespace cugat::bench
