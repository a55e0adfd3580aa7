#include "tests/model/rounded_model.h"

#include <cmath>
#include <map>
#include <string>

#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"
#include "tests/model/tracked.h"

namespace cugat::test {
namespace {

using Point = Tracked::Point;

/// To bf16's 8 significant bits. It starts from a float as a device does, so that a tie is a tie.
double to_eight_bits(double value, Rounder to_whole) {
  int exponent = 0;
  const double fraction = std::frexp(double{static_cast<float>(value)}, &exponent);
  return std::ldexp(to_whole(fraction * 256), exponent - 8);
}
double as_stored(double value) {
  return to_eight_bits(value, [](double x) { return std::nearbyint(x); });
}
/// The emulated cuBLAS takes ties away from zero.
double as_operand(double value) {
  return to_eight_bits(value, [](double x) { return std::round(x); });
}

Tracked rounded_forward(const Tracked& matrix, Rounder round) {
  return matrix.map([round](double x) { return Point{round(x), 1}; });
}
Tracked detached(const Tracked& matrix) {
  return matrix.map([](double x) { return Point{x, 0}; });
}
Tracked raised(const Tracked& matrix, double power, double added = 0) {
  return matrix.map([=](double x) {
    return Point{std::pow(x + added, power), power * std::pow(x + added, power - 1)};
  });
}
Point exp_at(double x) { return {std::exp(x), std::exp(x)}; }
Point elu_at(double x) { return x > 0 ? Point{x, 1} : Point{std::expm1(x), std::exp(x)}; }
Point relu_at(double x) { return x > 0 ? Point{x, 1} : Point{0, 0}; }
Point leaky_at(double x) { return x > 0 ? Point{x, 1} : Point{0.2 * x, 0.2}; }

class RoundedModel {
 public:
  RoundedModel(const Job& job, const HostBatch& batch, const Roundings& roundings)
      : job_(job),
        model_(job.prepared.model),
        recipe_(job.options.recipe),
        batch_(batch),
        roundings_(roundings),
        seed_(dropout_seed(job.options.seed, 0)) {
    const Tensors tensors = job.first_tensors(job.options.seed);
    for (auto values = tensors.begin(); const TensorSpec& spec : job.network.tensors.specs()) {
      // A vector is one row, and att_edge has one for each of an edge's inputs.
      const auto rows = static_cast<Index>(spec.shape.size() == 2 ? spec.shape.front() : 1);
      const auto columns = static_cast<Index>(spec.size() / rows);
      tensors_.emplace(spec.name, Tracked(rows, columns, [&](Index row, Index column) {
                         return (*values)[row * columns + column];
                       }));
      ++values;
    }
  }

  ReferenceStep step() const {
    const Heads inputs{1, input_count(model_)};
    const Tracked features(batch_.rows, inputs.width, [&](Index row, Index column) {
      return batch_.inputs[row * inputs.padded_columns() + column];
    });
    const Tracked x = dropped(features, inputs, recipe_.input_dropout, 0);
    const Tracked total = loss(model_.blocks ? general_logits(x) : papers_logits(x));
    total.backward();
    ReferenceStep result{total.at(0, 0)};
    for (const TensorSpec& spec : job_.network.tensors.specs())
      result.gradients.push_back(tensor(spec.name).gradient());
    return result;
  }

 private:
  /// One layer of attention.
  struct Place {
    std::string name;
    std::size_t index;
    Heads heads;
    const HostBatch::Graph& graph;
  };

  const Tracked& tensor(const std::string& name) const { return tensors_.at(name); }

  Tracked stored(const Tracked& rows) const {
    return roundings_.rows ? rounded_forward(rows, as_stored).with_gradient(as_stored) : rows;
  }

  Tracked product(const Tracked& x, const Tracked& weight) const {
    if (!roundings_.products) return x.project(weight);
    return rounded_forward(x, as_operand)
        .project(rounded_forward(weight, as_operand))
        .with_gradient(as_operand);
  }
  Tracked product(const Tracked& x, const std::string& name) const {
    return product(x, tensor(name + ".weight"));
  }

  Tracked dropped(const Tracked& x, const Heads& heads, float rate, std::size_t layer,
                  DropoutSite site = DropoutSite::input) const {
    const DropoutMask mask({rate, &seed_, dropout_site(0, layer, site)});
    return x * Tracked(x.rows(), x.columns(), [&](Index row, Index column) {
             return mask.factor(row, heads.place(column));
           });
  }
  /// Each edge's value, of the projection `z`.
  Tracked values(const Place& at, const Tracked& z) const {
    return stored(dropped(z, at.heads, recipe_.feature_dropout, at.index, DropoutSite::feature))
        .gather(at.graph.from);
  }
  Tracked edge_mask(const Place& at) const {
    const DropoutMask mask(
        {recipe_.attention_dropout, &seed_, dropout_site(0, at.index, DropoutSite::attention)});
    return {static_cast<Index>(at.graph.ids.size()), at.heads.count,
            [&](Index edge, Index head) { return mask.factor(at.graph.ids[edge], head); }};
  }
  static Tracked along_edges(const Place& at, const std::vector<float>& numbers, Index columns) {
    return {static_cast<Index>(at.graph.ids.size()), columns, [&](Index edge, Index column) {
              return numbers.at(at.graph.ids[edge] * columns + column);
            }};
  }
  Tracked edge_inputs(const Place& at) const {
    return along_edges(at, batch_.edge_inputs, edge_input_count(model_));
  }

  static Tracked sum_edges(const Place& at, const Tracked& terms) {
    return terms.scatter(at.graph.to, at.graph.targets);
  }
  static Tracked softmax(const Place& at, const Tracked& logits) {
    const Tracked powers = logits.map(exp_at);
    return powers * raised(sum_edges(at, powers).gather(at.graph.to), -1);
  }

  Tracked attend_fixed(const Place& at, const Tracked& x) const {
    return sum_edges(at, values(at, product(x, at.name + ".lin")) * edge_mask(at) *
                             along_edges(at, batch_.edge_weights, 1));
  }

  Tracked attend_learned(const Place& at, const Tracked& x, bool rounds_sensitivity) const {
    const Tracked z = product(x, at.name + ".lin");
    const auto score = [&](const std::string& end) {
      return (z * tensor(at.name + end)).sum_runs(at.heads.count) + tensor(at.name + end + "_bias");
    };
    const Tracked target = score(".att_dst");
    Tracked scores = score(".att_src").gather(at.graph.from) +
                     (rounds_sensitivity ? detached(target) : target).gather(at.graph.to);
    if (edge_input_count(model_) > 0)
      scores = scores + edge_inputs(at).project(tensor(at.name + ".att_edge").transposed());
    const Tracked weights = softmax(at, scores.map(leaky_at));
    const Tracked kept = values(at, z) * edge_mask(at);
    Tracked output = sum_edges(at, kept * weights);
    if (!rounds_sensitivity) return output;

    // The added term is zero, and its derivative by a target's score is the rounded sensitivity.
    const Tracked slopes = scores.map([](double s) { return Point{leaky_at(s).slope, 0}; });
    const Tracked sensitivity =
        sum_edges(at, (kept - output.gather(at.graph.to)) * weights * slopes);
    return output + detached(rounded_forward(sensitivity, as_stored)) * (target - detached(target));
  }

  Tracked attend_dynamic(const Place& at, const Tracked& x) const {
    const auto with_edges = [&](const Tracked& rows) {
      if (edge_input_count(model_) == 0) return rows;
      return rows + edge_inputs(at).project(tensor(at.name + ".lin_edge.weight"));
    };
    const auto weighted = [&](const Tracked& rows, const Tracked& logit_terms) {
      return sum_edges(at,
                       rows * edge_mask(at) * softmax(at, logit_terms.sum_runs(at.heads.count)));
    };
    if (model_.attention == Attention::gatv2) {
      const Tracked left = values(at, product(x, at.name + ".lin_l"));
      const Tracked right = stored(product(x, at.name + ".lin_r")).gather(at.graph.to);
      return weighted(left, with_edges(left + right).map(leaky_at) * tensor(at.name + ".att"));
    }
    const Tracked queries = stored(product(x, at.name + ".lin_query")).gather(at.graph.to);
    const Tracked keys = stored(product(x, at.name + ".lin_key")).gather(at.graph.from);
    return weighted(with_edges(values(at, product(x, at.name + ".lin_value"))),
                    queries * with_edges(keys) * (1 / std::sqrt(at.heads.width)));
  }

  /// Before the activation.
  Tracked layer(const Place& at, const Tracked& x, Residual residual) const {
    const bool fixed = is_fixed(model_.attention);
    const bool fused = !fixed && job_.options.execution.kernels == Kernels::fused;
    Tracked y = fixed ? attend_fixed(at, x)
                : is_dynamic(model_.attention)
                    ? attend_dynamic(at, x)
                    : attend_learned(at, x, fused && roundings_.sensitivity);
    // A fused kernel applies the epilogue to its sums before it rounds them.
    if (roundings_.rows) y = fused ? y.with_gradient(as_stored) : stored(y);
    y = y + tensor(at.name + ".bias");
    if (residual == Residual::none) return y;
    if (residual == Residual::projected) return y + product(x, at.name + ".res");
    return y + product(x, Tracked(y.columns(), x.columns(), [&](Index output, Index input) {
                         return output % x.columns() == input ? 1 : 0;
                       }));
  }

  Tracked papers_logits(Tracked x) const {
    Heads heads;
    for (std::size_t index = 0; index < model_.layers.size(); ++index) {
      if (index > 0) {
        x = dropped(x.map(model_.attention == Attention::gcn ? relu_at : elu_at), heads,
                    recipe_.input_dropout, index);
      }
      const Layer& sizes = model_.layers[index];
      heads = {sizes.heads, sizes.width};
      x = layer({text("layers.", index), index, heads, batch_.layers[index]}, x, sizes.residual);
    }
    return x.project(Tracked(heads.width, heads.columns(), [&](Index output, Index column) {
      return column % heads.width == output ? 1.0 / heads.count : 0.0;
    }));
  }

  Tracked normalized(const Tracked& x, const std::string& name) const {
    const auto mean = [&](const Tracked& of) { return of.sum_runs(1) * (1.0 / x.columns()); };
    const Tracked centred = x - mean(x);
    return centred * raised(mean(centred * centred), -0.5, 1e-5) * tensor(name + ".weight") +
           tensor(name + ".bias");
  }

  Tracked general_logits(const Tracked& x) const {
    const Heads heads{model_.blocks->heads, model_.blocks->width};
    const auto activated = [&](const Tracked& y, std::size_t site) {
      return dropped(y.map(relu_at), heads, recipe_.block_dropout, site);
    };
    Tracked stream = activated(product(x, "encoder") + tensor("encoder.bias"), 1);
    for (std::size_t index = 0; index < batch_.layers.size(); ++index) {
      const Place at{text("blocks.", index), index, heads, batch_.layers[index]};
      const Tracked y = layer(at, normalized(stream, at.name + ".norm"), Residual::projected);
      stream = activated(y, index + 2) + stream;
    }
    return product(normalized(stream, "norm"), "head") + tensor("head.bias");
  }

  Tracked loss(const Tracked& all_logits) const {
    std::vector<Index> rows;
    for (Index row = 0; row < std::ssize(batch_.labels); ++row) {
      if (batch_.labels[row] >= 0) rows.push_back(row);
    }
    const Tracked logits = all_logits.gather(rows);
    const Tracked right(logits.rows(), logits.columns(), [&](Index node, Index output) {
      return batch_.labels[rows[node]] == output ? 1 : 0;
    });
    const Tracked logs =
        logits.map(exp_at).sum_runs(1).map([](double x) { return Point{std::log(x), 1 / x}; });
    return (logs - (logits * right).sum_runs(1)).transposed().sum_runs(1) * (1 / batch_.terms);
  }

  const Job& job_;
  const Model& model_;
  const Recipe& recipe_;
  const HostBatch& batch_;
  Roundings roundings_;
  std::uint64_t seed_;
  std::map<std::string, Tracked> tensors_;
};

}  // namespace

ReferenceStep reference_step(const Job& job, const HostBatch& batch, const Roundings& roundings) {
  return RoundedModel(job, batch, roundings).step();
}

}  // namespace cugat::test
