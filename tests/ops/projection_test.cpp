// Products, projections, scores and epilogues, against float64 and against finite differences.
#include <algorithm>
#include <array>
#include <numeric>

#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

Numbers transposed(const Numbers& matrix, std::size_t columns) {
  const std::size_t rows = matrix.size() / columns;
  Numbers result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    result[i % columns * rows + i / columns] = matrix[i];
  }
  return result;
}

/// [rows, depth] x [depth, columns]
Numbers product(const Numbers& left, const Numbers& right, std::size_t depth) {
  const std::size_t columns = right.size() / depth;
  Numbers result(left.size() / depth * columns);
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      result[i / depth * columns + j] += left[i] * right[i % depth * columns + j];
    }
  }
  return result;
}

double dot(const Numbers& first, const Numbers& second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

std::size_t size_of(Index rows, Index columns) { return static_cast<std::size_t>(rows) * columns; }

/// Within a lane group, several groups, several tiles, and several slices.
constexpr Shape kShapes[] = {{1, 8}, {8, 8}, {3, 24}, {20, 8}, {2, 264}};

class Projections : public EngineTest {
 protected:
  ScoreParameters score_parameters(const Shape& shape) {
    const std::size_t columns = size_of(shape.heads, shape.width);
    return {normal(columns), normal(columns), normal(shape.heads), normal(shape.heads)};
  }

  /// A GAT's, with dropout, if `learned`; else one with neither scores nor dropout.
  Projected projected(Index rows, const Shape& shape, bool learned) {
    Projected output{rows, shape.heads, shape.width};
    output.projected = output.values = nans(size_of(rows, output.columns()));
    if (!learned) return output;
    output.parameters = score_parameters(shape);
    output.dropout = dropout(0.4F);
    output.values = nans(size_of(rows, output.columns()));
    output.source_scores = nans(size_of(rows, shape.heads));
    output.target_scores = nans(size_of(rows, shape.heads));
    return output;
  }

  void expect_projected(const Projected& output, const Numbers& expected) {
    expect_array(output.projected, expected, "projected");
    expect_array(output.values, dropped(expected, output.columns(), output.dropout), "values");
    if (output.parameters.source == nullptr) return;
    const auto scores = [&](const float* attention, const float* bias) {
      const Numbers weights = get(attention);
      const Numbers biases = get(bias);
      Numbers sums(size_of(output.rows, output.heads));
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = biases[i % biases.size()];
      for (std::size_t i = 0; i < expected.size(); ++i) {
        sums[i / output.width] += expected[i] * weights[i % weights.size()];
      }
      return sums;
    };
    const ScoreParameters& own = output.parameters;
    expect_array(output.source_scores, scores(own.source, own.source_bias), "source scores");
    expect_array(output.target_scores, scores(own.target, own.target_bias), "target scores");
  }

  ScoresBackward scores_backward(const Projected& forward, Index targets) {
    ScoresBackward op{.forward = forward,
                      .targets = targets,
                      .grad_output = normal(size_of(targets, forward.columns())),
                      .gradient = normal(size_of(forward.rows, forward.columns())),
                      .grad_bias = nans(forward.columns())};
    if (forward.parameters.source == nullptr) return op;
    op.grad_source_scores = normal(size_of(forward.rows, forward.heads));
    op.grad_target_scores = normal(size_of(targets, forward.heads));
    op.grad_parameters = score_parameters({forward.heads, forward.width});
    return op;
  }

  /// The sparse projection and its backward pass over `plan`, whose edges begin those of `pattern`.
  void expect_sparse(const Edges& pattern, const GraphPlan& plan, const Shape& shape,
                     bool learned) {
    SCOPED_TRACE(text(shape.heads, " x ", shape.width, learned ? ", learned" : ""));
    const Index rows = plan.targets();
    const Index inputs = plan.sources();
    const Index columns = shape.heads * shape.width;
    const SparseInput input{normal(plan.edges()), dropout(learned ? 0.6F : 0)};
    const Numbers entries = get(input.values);
    Numbers dense(size_of(rows, inputs));
    for (Index e = 0; e < plan.edges(); ++e) {
      dense[size_of(pattern.to[e], inputs) + pattern.from[e]] += entries[e];
    }
    dense = dropped(dense, inputs, input.dropout);

    const ProjectSparse forward{input, normal(size_of(inputs, columns)),
                                projected(rows, shape, learned)};
    const ProjectSparseBackward backward{input, shape.heads, shape.width,
                                         normal(size_of(rows, columns)),
                                         nans(size_of(inputs, columns))};
    run(OnGraph{plan.data().view, forward});
    run(OnGraph{plan.data().view, backward});
    expect_projected(forward.output, product(dense, get(forward.weight), inputs));
    expect_array(backward.grad_weight,
                 product(transposed(dense, inputs), get(backward.grad_projected), rows),
                 "grad_weight");
  }

  Epilogue epilogue(Index rows, Index columns, Activation activation, bool extras) {
    return {.activated = nans(size_of(rows, columns)),
            .bias = extras ? normal(columns) : nullptr,
            .residual = extras ? normal(size_of(rows, columns)) : nullptr,
            .activation = activation,
            .dropout = dropout(extras ? 0.3F : 0),
            .gradient = normal(size_of(rows, columns))};
  }

  /// What an epilogue makes of `output`, and of the gradient that it now holds.
  std::pair<Numbers, Numbers> reference_epilogue(const Epilogue& op, Numbers output,
                                                 Index columns) {
    const Numbers bias = get(op.bias);
    const Numbers residual = get(op.residual);
    Numbers gradient = dropped(get(op.gradient), columns, op.dropout);
    for (std::size_t i = 0; i < output.size(); ++i) {
      if (!bias.empty()) output[i] += bias[i % columns] + residual[i];
      if (output[i] > 0 || op.activation == Activation::none) continue;
      gradient[i] *= op.activation == Activation::elu ? std::exp(output[i]) : 0;
      output[i] = op.activation == Activation::elu ? std::expm1(output[i]) : 0;
    }
    return {dropped(output, columns, op.dropout), gradient};
  }
};
CUGAT_ON_EACH_DEVICE(Projections);

TEST_P(Projections, MultiplyInEveryForm) {
  for (const auto& [rows, columns, depth] :
       {std::array{1, 8, 8}, {37, 24, 136}, {16, 72, 1001}, {264, 136, 40}}) {
    for (int form = 0; form < 16; ++form) {
      SCOPED_TRACE(text(rows, " x ", depth, " x ", columns, ", form ", form));
      const Multiply op{
          rows,
          columns,
          depth,
          normal(size_of(rows, depth)),
          normal(size_of(depth, columns)),
          (form & 4) != 0 ? normal(size_of(rows, columns)) : nans(size_of(rows, columns)),
          (form & 1) != 0,
          (form & 2) != 0,
          (form & 4) != 0,
          form < 8 ? Precision::fp32 : Precision::bf16};
      Numbers expected =
          product(op.transpose_left ? transposed(get(op.left), rows) : get(op.left),
                  op.transpose_right ? transposed(get(op.right), depth) : get(op.right), depth);
      const Numbers before = get(op.product);
      for (std::size_t i = 0; i < expected.size() && op.accumulate; ++i) expected[i] += before[i];
      run(op);
      EXPECT_LE(relative_error(get(op.product), expected), tolerance(op.precision));
    }
  }
}

TEST_P(Projections, Dense) {
  for (const Projection projection : {Projection::automatic, Projection::cublas}) {
    use({.projection = projection});
    for (const Shape& shape : kShapes) {
      for (const auto& [rows, inputs] : {std::pair{1, 8}, {77, 24}, {300, 64}}) {
        SCOPED_TRACE(text(rows, " x ", inputs, " to ", shape.heads, " x ", shape.width));
        const Index columns = shape.heads * shape.width;
        const bool learned = rows != 77;
        const ProjectDense op{inputs, normal(size_of(rows, inputs)),
                              normal(size_of(inputs, columns)), projected(rows, shape, learned)};
        const ProjectDenseBackward backward{rows,
                                            inputs,
                                            columns,
                                            op.input,
                                            op.weight,
                                            normal(size_of(rows, columns)),
                                            nans(size_of(inputs, columns)),
                                            learned ? nans(size_of(rows, inputs)) : nullptr};
        run(op);
        run(backward);

        const Numbers gradient = get(backward.grad_projected);
        expect_projected(op.output, product(get(op.input), get(op.weight), inputs));
        expect_array(backward.grad_weight,
                     product(transposed(get(op.input), inputs), gradient, rows), "grad_weight");
        if (!learned) continue;
        expect_array(backward.grad_input,
                     product(gradient, transposed(get(op.weight), columns), columns), "grad_input");
      }
    }
  }
}

TEST_P(Projections, DenseWithASideProductOfItsFirstRows) {
  for (const Projection projection : {Projection::automatic, Projection::cublas}) {
    use({.projection = projection});
    for (const auto& [rows, side_rows, inputs, columns] : {std::array{100, 33, 136, 24},
                                                           {700, 700, 8, 136},
                                                           {4200, 1, 24, 8},
                                                           {8300, 4200, 8, 64}}) {
      SCOPED_TRACE(text(rows, " x ", inputs, " to ", columns));
      const std::size_t weights = size_of(inputs, columns);
      const ProjectDense op{inputs,
                            normal(size_of(rows, inputs)),
                            normal(weights),
                            projected(rows, {1, columns}, true),
                            {side_rows, normal(weights), nans(size_of(side_rows, columns))}};
      const ProjectDenseBackward backward{
          rows,
          inputs,
          columns,
          op.input,
          op.weight,
          normal(size_of(rows, columns)),
          nans(weights),
          normal(size_of(rows, inputs)),
          /*accumulate=*/true,
          {side_rows, op.side.weight, normal(size_of(side_rows, columns)), nans(weights)}};
      const Numbers input = get(op.input), gradient = get(backward.grad_projected),
                    side_gradient = get(backward.side.grad_product);
      Numbers first_rows = input, grad_input = get(backward.grad_input);
      first_rows.resize(size_of(side_rows, inputs));
      run(op);
      run(backward);

      expect_projected(op.output, product(input, get(op.weight), inputs));
      expect_array(op.side.product, product(first_rows, get(op.side.weight), inputs), "side");
      expect_array(backward.grad_weight, product(transposed(input, inputs), gradient, rows),
                   "grad_weight");
      expect_array(backward.side.grad_weight,
                   product(transposed(first_rows, inputs), side_gradient, side_rows),
                   "side's grad_weight");
      for (const Numbers& share :
           {product(gradient, transposed(get(op.weight), columns), columns),
            product(side_gradient, transposed(get(op.side.weight), columns), columns)}) {
        std::ranges::transform(share, grad_input, grad_input.begin(), std::plus());
      }
      expect_array(backward.grad_input, grad_input, "grad_input");
    }
  }
}

TEST_P(Projections, SparseWithEntriesInAnyOrder) {
  const Edges pattern = hub_edges({50, on_cpu() ? 4200 : 2100});
  const GraphPlan plan = plan_coo(engine(), pattern);
  for (const Shape& shape : kShapes) expect_sparse(pattern, plan, shape, shape.heads != 3);
}

TEST_P(Projections, SparseOnTheFirstRows) {
  const Edges pattern = sorted_by_target(random_edges(24, 200, 2500));
  const Csr rows = to_csr(Coo{pattern.targets, pattern.from, pattern.to});
  const auto topology = engine().make_topology(
      {pattern.sources, engine().upload(rows.row_offsets), engine().upload(rows.sources)}, true);
  for (const Index first : {1, 90, 200}) {
    expect_sparse(pattern, engine().plan_prefix(topology, first, pattern.sources), {8, 8}, true);
  }
}

TEST_P(Projections, ScoresBackward) {
  for (const Shape& shape : kShapes) {
    for (const auto& [rows, targets] : {std::pair{1, 1}, {70, 70}, {900, 333}}) {
      SCOPED_TRACE(text(rows, " rows of ", shape.heads, " x ", shape.width));
      const bool learned = rows != 70;
      const Index columns = shape.heads * shape.width;
      Projected forward = projected(rows, shape, learned);
      forward.projected = normal(size_of(rows, columns));
      const ScoresBackward op = scores_backward(forward, targets);
      Numbers gradient = dropped(get(op.gradient), columns, forward.dropout);
      run(op);

      expect_array(op.grad_bias, product(Numbers(targets, 1), get(op.grad_output), targets),
                   "bias");
      const auto expect_end = [&](const float* scores, const float* attention,
                                  const float* grad_attention, const float* grad_bias) {
        const Numbers grad_scores = get(scores);
        const Numbers weights = get(attention);
        const Numbers z = get(forward.projected);
        Numbers sums(columns);
        for (std::size_t i = 0; i < grad_scores.size() * shape.width; ++i) {
          gradient[i] += grad_scores[i / shape.width] * weights[i % columns];
          sums[i % columns] += grad_scores[i / shape.width] * z[i];
        }
        const std::size_t scored = grad_scores.size() / shape.heads;
        expect_array(grad_attention, sums, "attention");
        expect_array(grad_bias, product(Numbers(scored, 1), grad_scores, scored), "score bias");
      };
      if (learned) {
        const ScoreParameters& grad = op.grad_parameters;
        expect_end(op.grad_source_scores, forward.parameters.source, grad.source, grad.source_bias);
        expect_end(op.grad_target_scores, forward.parameters.target, grad.target, grad.target_bias);
      }
      expect_array(op.gradient, gradient, "gradient");
    }
  }
}

TEST_P(Projections, SumsOverAllRowsRepeatBitForBit) {
  constexpr Index kRows = 3000;
  Projected forward = projected(kRows, {20, 8}, true);
  forward.projected = normal(size_of(kRows, 160));
  const ScoresBackward scores = scores_backward(forward, kRows);
  const ProjectDenseBackward dense{kRows,
                                   8,
                                   160,
                                   normal(size_of(kRows, 8)),
                                   normal(size_of(8, 160)),
                                   forward.projected,
                                   nans(size_of(8, 160))};
  expect_repeatable([&] {
    run(scores);
    run(dense);
    Numbers all;
    for (const float* array :
         {scores.grad_bias, scores.grad_parameters.source, dense.grad_weight}) {
      for (const double number : get(array)) all.push_back(number);
    }
    return all;
  });
}

TEST_P(Projections, EpilogueAloneAndFusedIntoAttention) {
  const Edges graph = hub_edges({50, on_cpu() ? 4200 : 2100});
  const GraphPlan plan = plan_coo(engine(), graph);
  for (const Activation activation : {Activation::none, Activation::elu, Activation::relu}) {
    for (const Shape& shape : {Shape{3, 8}, Shape{1, 136}}) {
      SCOPED_TRACE(text("activation ", static_cast<int>(activation), ", width ", shape.width));
      const Index rows = graph.targets;
      const Index columns = shape.heads * shape.width;
      const bool extras = shape.heads == 3;

      const Activate alone{rows, columns, normal(size_of(rows, columns)),
                           epilogue(rows, columns, activation, extras)};
      const auto [activated, gradient] =
          reference_epilogue(alone.epilogue, get(alone.input), columns);
      run(alone);
      run(ActivateBackward{rows, columns, alone.epilogue});
      expect_array(alone.epilogue.activated, activated, "activated");
      expect_array(alone.epilogue.gradient, gradient, "gradient");

      Problem problem = random_problem(graph, {.shape = shape, .dropout = 0.3F});
      const Epilogue fused = epilogue(rows, columns, activation, extras);
      const auto [result, grad_output] =
          reference_epilogue(fused, reference(problem).at("output"), columns);
      Layer layer(engine(), problem, plan);
      Attend inference{layer.attention_forward(), fused};
      inference.args.output = inference.args.saved = nullptr;
      inference.epilogue.activated = nans(result.size());
      AttendBackward backward{layer.attention_backward(), fused};
      backward.args.grad_output = fused.gradient;
      run(OnGraph{plan.data().view, inference});
      run(OnGraph{plan.data().view, Attend{backward.args.forward, fused}});
      run(OnGraph{plan.data().view, backward});
      expect_array(inference.epilogue.activated, result, "inference");
      expect_array(fused.activated, result, "fused");
      expect_array(fused.gradient, grad_output, "grad_output");
      problem.grad_output.assign(grad_output.begin(), grad_output.end());
      expect_near(layer.results(Kernels::fused), reference(problem), Precision::fp32);
    }
  }
}

TEST_P(Projections, GradientsMatchFiniteDifferences) {
  constexpr Index kRows = 5;
  constexpr Index kInputs = 8;
  constexpr Index kColumns = 16;
  const GraphPlan plan = plan_coo(engine(), random_edges(kInputs, kRows, 20));
  const SparseInput sparse{normal(20), dropout(0.3F)};
  float* const input = normal(size_of(kRows, kInputs));
  float* const weight = normal(size_of(kInputs, kColumns));
  const Projected output = projected(kRows, {2, 8}, true);

  for (const bool dense : {false, true}) {
    const ScoresBackward scores = scores_backward(output, kRows);
    const Numbers grad_values = get(scores.gradient);
    const auto objective = [&] {
      run(dense ? Operation(ProjectDense{kInputs, input, weight, output})
                : OnGraph{plan.data().view, ProjectSparse{sparse, weight, output}});
      return dot(get(output.values), grad_values) +
             dot(get(output.source_scores), get(scores.grad_source_scores)) +
             dot(get(output.target_scores), get(scores.grad_target_scores));
    };
    const auto expect_gradient = [&](float* array, const float* gradient, const char* name) {
      EXPECT_LE(relative_error(get(gradient), finite_differences(array, objective)), 2e-4) << name;
    };
    float* const grad_weight = nans(size_of(kInputs, kColumns));
    float* const grad_input = nans(size_of(kRows, kInputs));
    objective();
    run(scores);
    run(dense ? Operation(ProjectDenseBackward{kRows, kInputs, kColumns, input, weight,
                                               scores.gradient, grad_weight, grad_input})
              : OnGraph{plan.data().view,
                        ProjectSparseBackward{sparse, 2, 8, scores.gradient, grad_weight}});
    if (dense) expect_gradient(input, grad_input, "input");
    expect_gradient(weight, grad_weight, "weight");
    for (const auto member : {&ScoreParameters::source, &ScoreParameters::target,
                              &ScoreParameters::source_bias, &ScoreParameters::target_bias}) {
      expect_gradient(output.parameters.*member, scores.grad_parameters.*member, "scores");
    }
  }

  const Activate activate{kRows, kInputs, input, epilogue(kRows, kInputs, Activation::elu, true)};
  const Numbers grad_activated = get(activate.epilogue.gradient);
  const auto objective = [&] {
    run(activate);
    return dot(get(activate.epilogue.activated), grad_activated);
  };
  objective();
  run(ActivateBackward{kRows, kInputs, activate.epilogue});
  EXPECT_LE(relative_error(get(activate.epilogue.gradient), finite_differences(input, objective)),
            2e-4);
}

}  // namespace
}  // namespace cugat::test
