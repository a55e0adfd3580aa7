// The operations of one training step, each alone.
#include <array>

#include "bench/native/reference.h"
#include "bench/native/training_cases.h"
#include "host/train/session.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

/// The first step of a run, verified by its gradients.
struct FirstStep {
  FirstStep(const Rig& rig, const Dataset& dataset)
      : job(dataset, options_for(dataset, rig.execution())),
        state(backend().upload(std::vector{RunState{.dropout_seed = dropout_seed(0, 0)}})),
        parameters(backend().upload(job.network.tensors.flatten(job.first_tensors(0)))),
        gradients(zeros()),
        means(zeros()),
        squares(zeros()) {
    const Recipe& recipe = job.options.recipe;
    const Schedule schedule{.state = state.data(), .epochs = 1, .patience = 1};
    const PassOptions options{.purpose = Purpose::train,
                              .parameters = parameters.data(),
                              .schedule = schedule,
                              .gradients = gradients.data(),
                              .dropout = dropout_of(recipe)};
    if (job.batches->steps(Purpose::train) > 1) throw Skip("its epoch has several steps");
    BatchBuilder nothing(backend(), nullptr);  // Its batch is fixed.
    const BatchView batch = job.batches->batch(nothing, {});
    scratch = backend().allocate<std::byte>(
        Pass(backend(), job.network, batch, options, nullptr).scratch_bytes());
    const Pass pass(backend(), job.network, batch, options, scratch.data());
    steps = pass.steps();
    steps.push_back({Adam{.size = job.network.tensors.trained_size(),
                          .decayed = job.network.tensors.trained_size(),
                          .parameters = parameters.data(),
                          .gradients = gradients.data(),
                          .means = means.data(),
                          .squares = squares.data(),
                          .learning_rate = 0.0F,  // The same work, with weights that stay put.
                          .l2 = recipe.l2,
                          .schedule = schedule}});
    backend().enqueue(steps);
    verify(Job(dataset, plain_options(dataset, rig)));
  }

  Engine& backend() const { return *job.engine; }
  Buffer<float> zeros() const {
    return backend().upload(std::vector<float>(job.network.tensors.size()));
  }

  void verify(const Job& plain) const {
    Session session(plain);
    session.start(0);
    session.enqueue_epochs(1);
    const auto widened = [](const Tensors& tensors) {
      std::vector<double> all;
      for (const std::vector<float>& tensor : tensors)
        all.insert(all.end(), tensor.begin(), tensor.end());
      return all;
    };
    const Tensors own =
        job.network.tensors.unflatten(backend().download(gradients.data(), gradients.size()));
    require_close("the gradient", widened(own), widened(session.gradients()), kTrainingTolerance);
  }

  Job job;
  Buffer<RunState> state;
  Buffer<float> parameters, gradients, means, squares;
  Buffer<std::byte> scratch;
  Sequence steps;
};

template <class... Ops>
bool is(const Operation& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

/// The operation of this kind that comes after `earlier` others.
struct NamedStep {
  const char* name;
  bool (*is_kind)(const Operation&);
  int earlier;
};

constexpr std::array<NamedStep, 12> kSteps{{
    {"layer-0-project", is<OnGraph<ProjectSparse>, ProjectDense>, 0},
    {"layer-0-attend", is<OnGraph<Attend>>, 0},
    {"layer-1-project", is<OnGraph<ProjectSparse>, ProjectDense>, 1},
    {"layer-1-attend", is<OnGraph<Attend>>, 1},
    {"loss", is<Loss>, 0},
    {"layer-1-attend-backward", is<OnGraph<AttendBackward>>, 0},
    {"layer-1-scores-backward", is<ScoresBackward>, 0},
    {"layer-1-project-backward", is<OnGraph<ProjectSparseBackward>, ProjectDenseBackward>, 0},
    {"layer-0-attend-backward", is<OnGraph<AttendBackward>>, 1},
    {"layer-0-scores-backward", is<ScoresBackward>, 1},
    {"layer-0-project-backward", is<OnGraph<ProjectSparseBackward>, ProjectDenseBackward>, 1},
    {"adam", is<Adam>, 0},
}};

Trial prepare_operation(const Rig& rig, const Dataset& dataset, const NamedStep& step) {
  if (default_recipe(dataset).heads.size() != 2) throw Skip("its model does not have two layers");
  const auto first = std::make_shared<FirstStep>(rig, dataset);
  Sequence of_kind = first->steps;
  std::erase_if(of_kind, [&](const Step& each) { return !step.is_kind(each.op); });
  const Action alone = [&engine = first->backend(), chosen = of_kind.at(step.earlier)] {
    engine.enqueue(chosen.op, chosen.workspace);
  };
  const Action replay = first->backend().record(alone, /*eager=*/false);
  return {.action = [first, replay] { replay(); }, .backend = &first->backend()};
}

}  // namespace

void add_step_cases(std::vector<Case>& cases, const Rig& rig, const Choice& choice) {
  for (const NamedStep& step : kSteps) {
    cases.push_back({text("step/", choice.input->name(), '/', step.name),
                     choice.selection == Selection::broad, choice.input->generated(),
                     [&rig, &step, input = choice.input] {
                       return prepare_operation(rig, input->dataset(), step);
                     }});
  }
}

}  // namespace cugat::bench
