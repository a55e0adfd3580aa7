#include "bench/native/layer_cases.h"

#include <array>
#include <optional>

#include "bench/native/power_law.h"
#include "bench/native/reference.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::bench {
namespace {

/// The byte model: indices, and whatever is read or written for each edge, count once an edge, as
/// if there were no cache. Arrays with a row for each node count once.
struct Traffic {
  int edge_indices;
  int edge_scores;  ///< fp32 values for each head.
  int edge_features;
  int node_scores;
  int node_features;

  double bytes(const Workload& workload) const {
    const double score = 4.0 * workload.shape.heads;
    const double feature = static_cast<double>(element_bytes(workload.shape.precision)) *
                           workload.shape.heads * workload.shape.width;
    return workload.graph.edges() *
               (4.0 * edge_indices + score * edge_scores + feature * edge_features) +
           workload.graph.nodes() * (4.0 + score * node_scores + feature * node_features);
  }
};

constexpr Traffic kInference{1, 1, 1, 1, 1};
constexpr Traffic kForward{1, 1, 1, 3, 2};
constexpr Traffic kBackward{1, 3, 1, 9, 5};

struct Kernel {
  Method method;
  const char* stage;
  Traffic traffic;
};

constexpr std::array<Kernel, 15> kKernels{{
    {Method::fused, "forward", kForward},
    {Method::fused, "backward", kBackward},
    {Method::staged, "logits", {1, 2, 0, 1, 0}},
    {Method::staged, "softmax", {0, 3, 0, 0, 0}},
    {Method::staged, "aggregate", {1, 1, 1, 0, 1}},
    {Method::staged, "aggregate-backward", {2, 2, 1, 0, 2}},
    {Method::staged, "softmax-backward", {0, 5, 0, 0, 0}},
    {Method::staged, "logits-backward", {3, 4, 0, 4, 0}},
    {Method::cusparse, "softmax", {3, 3, 0, 4, 0}},
    {Method::cusparse, "spmm", {1, 1, 1, 0, 1}},
    {Method::cusparse, "softmax-transposed", {2, 3, 0, 1, 0}},
    {Method::cusparse, "spmm-transposed", {1, 1, 1, 0, 1}},
    {Method::cusparse, "sddmm", {1, 1, 1, 0, 1}},
    {Method::cusparse, "softmax-backward", {1, 3, 0, 2, 2}},
    {Method::cusparse, "logits-backward", {3, 4, 0, 4, 0}},
}};

constexpr std::array kMethodNames{"fused", "staged", "cusparse"};
constexpr std::array kPrecisionNames{"fp32", "bf16", "fp16"};

/// Holds the latest graph and workload, which adjacent cases share.
class Latest {
 public:
  explicit Latest(const Rig& rig) : rig_(rig) {}

  const Workload& workload(Input& input, const Shape& shape) {
    if (!graph_ || input_ != &input) {
      workload_.reset();
      graph_.reset();
      graph_.emplace(rig_, input.graph());
      input_ = &input;
    }
    const auto key = [](const Shape& of) { return std::tuple(of.heads, of.width, of.precision); };
    if (!workload_ || key(workload_->shape) != key(shape)) workload_.emplace(rig_, *graph_, shape);
    return *workload_;
  }

 private:
  const Rig& rig_;
  const Input* input_ = nullptr;
  std::optional<Graph> graph_;
  std::optional<Workload> workload_;
};

/// Verifies the whole layer, and gives an action for all of it or for one stage.
Trial prepare(Method method, const Workload& workload, const GraphPlan& plan, bool backward,
              const char* only_stage) {
  Engine& engine = workload.rig.engine();
  const auto contender =
      std::make_shared<Contender>(make_contender(method, workload, plan, backward));
  const auto record = [&](const char* only) {
    const Action stages = [&engine, contender, only] {
      for (const auto& [name, action] : contender->stages) {
        if (only == nullptr || name == only) engine.annotate(name.c_str(), action);
      }
    };
    const Action work = [&engine, stages] { engine.annotate("layer", stages); };
    return Action([replay = engine.record(work, /*eager=*/false), contender] { replay(); });
  };
  const Action whole = record(nullptr);
  contender->arrays.poison_results(engine);
  whole();
  verify_output(workload, contender->arrays);
  if (backward) verify_gradients(workload, contender->arrays);
  return {.action = only_stage == nullptr ? whole : record(only_stage),
          .edges = static_cast<double>(workload.graph.edges())};
}

std::string label(const Input& input, const Shape& shape, Method method) {
  return text(input.name(), '/', shape.heads, 'x', shape.width, '/',
              kPrecisionNames[static_cast<int>(shape.precision)], '/',
              kMethodNames[static_cast<int>(method)]);
}

class Lister {
 public:
  Lister(std::vector<Case>& cases, const Rig& rig)
      : cases_(cases), rig_(rig), latest_(std::make_shared<Latest>(rig)) {}

  void add_layer(const char* group, const std::shared_ptr<Input>& input, const Shape& shape,
                 Method method, bool backward, bool quick) {
    if (!offered(method, shape)) return;
    cases_.push_back(
        {text(group, '/', label(*input, shape, method), backward ? "/both" : "/forward"), quick,
         input->generated(), [=, latest = latest_] {
           const Workload& workload = latest->workload(*input, shape);
           return layer_trial(method, workload, workload.graph.plan, backward);
         }});
  }

  void add_kernels(const std::shared_ptr<Input>& input, const Shape& shape, bool quick) {
    for (const Kernel& kernel : kKernels) {
      if (!offered(kernel.method, shape)) continue;
      cases_.push_back({text("kernel/", label(*input, shape, kernel.method), '/', kernel.stage),
                        quick, input->generated(), [=, latest = latest_] {
                          const Workload& workload = latest->workload(*input, shape);
                          Trial trial = prepare(kernel.method, workload, workload.graph.plan,
                                                /*backward=*/true, kernel.stage);
                          trial.bytes = kernel.traffic.bytes(workload);
                          return trial;
                        }});
    }
  }

 private:
  bool offered(Method method, const Shape& shape) const {
    return method != Method::cusparse || (rig_.on_gpu() && shape.precision == Precision::fp32);
  }

  std::vector<Case>& cases_;
  const Rig& rig_;
  std::shared_ptr<Latest> latest_;
};

constexpr std::array kMethods{Method::fused, Method::staged, Method::cusparse};
constexpr Shape kPaperShape{8, 8};

void add_graph(Lister& list, const std::shared_ptr<Input>& input, Selection selection) {
  for (Shape shape : {kPaperShape, Shape{1, 64}, Shape{4, 64}, Shape{4, 256}}) {
    for (const Precision precision : {Precision::fp32, Precision::bf16, Precision::fp16}) {
      shape.precision = precision;
      const bool paper = shape.heads == kPaperShape.heads;
      const bool fp32 = precision == Precision::fp32;
      const bool broad = selection == Selection::broad;
      for (const Method method : kMethods) {
        for (const bool backward : {false, true}) {
          const bool headline = paper && fp32 && (backward || method == Method::fused);
          const bool variant = backward && (fp32 || (paper && method == Method::fused));
          list.add_layer("layer", input, shape, method, backward,
                         (headline && selection != Selection::none) || (variant && broad));
        }
      }
      if (fp32) list.add_kernels(input, shape, paper && broad);
    }
  }
}

/// Ten copies side by side do ten times the work with the locality of one, so whatever more the
/// single large graph takes is the cache's share.
void add_scaling(Lister& list) {
  constexpr PowerLaw kBase{20'000, 400'000, 2'000};
  constexpr PowerLaw kTenfold{10 * kBase.nodes, 10 * kBase.edges, kBase.longest_row};
  for (const auto& input :
       {std::make_shared<Input>("1x", [=] { return generate(kBase); }),
        std::make_shared<Input>("10-copies", [=] { return side_by_side(generate(kBase), 10); }),
        std::make_shared<Input>("10x", [=] { return generate(kTenfold); })}) {
    list.add_layer("scale", input, kPaperShape, Method::fused, /*backward=*/true, /*quick=*/true);
  }
}

}  // namespace

Trial layer_trial(Method method, const Workload& workload, const GraphPlan& plan, bool backward) {
  Trial trial = prepare(method, workload, plan, backward, nullptr);
  trial.bytes =
      backward ? kForward.bytes(workload) + kBackward.bytes(workload) : kInference.bytes(workload);
  trial.peak_bytes =
      static_cast<double>(std::max(workload.graph.plan_bytes, workload.rig.meter().held()));
  trial.plan_seconds = workload.graph.plan_seconds;
  return trial;
}

void add_layer_cases(std::vector<Case>& cases, const Rig& rig, const std::vector<Choice>& graphs,
                     bool scaling) {
  Lister list(cases, rig);
  if (scaling) add_scaling(list);
  for (const auto& [input, selection] : graphs) add_graph(list, input, selection);
}

}  // namespace cugat::bench
