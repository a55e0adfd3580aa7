#include "tests/model/dense_model.h"

#include <algorithm>
#include <cmath>

#include "host/model/stage.h"
#include "tests/model/toy.h"

namespace cugat::test {

DenseModel::DenseModel(const Dataset& dataset, const Model& model, Masks masks)
    : data_(dataset), model_(model), masks_(std::move(masks)), nodes_(dataset.nodes()) {
  for (const float value : flatten(model)) parameters.push_back(value);
  connect();
  normalize();

  std::vector<Index> order = masks_.row_order;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (std::ranges::count(order, node) == 0) order.push_back(node);
  }
  row_.resize(nodes_);
  edge_.assign(nodes_, std::vector<Index>(nodes_));
  entry_.resize(inputs_.size());
  const std::size_t columns = dataset.features.columns;
  Index rows = 0, edges = 0, entries = 0;
  for (const Index i : order) {
    row_[i] = rows++;
    for (std::size_t at = i * columns; at < (i + 1) * columns; ++at)
      entry_[at] = inputs_[at] != 0 ? entries++ : -1;
    for (const Index j : order) edge_[i][j] = joined_[i][j] ? edges++ : -1;
  }
}

void DenseModel::connect() {
  const Preprocessing& input = model_.preprocessing;
  joined_.assign(nodes_, std::vector<bool>(nodes_));
  for (std::size_t e = 0; e < data_.edges.sources.size(); ++e) {
    joined_[data_.edges.targets[e]][data_.edges.sources[e]] = true;
    if (!input.directed) joined_[data_.edges.sources[e]][data_.edges.targets[e]] = true;
  }
  for (std::size_t i = 0; i < nodes_; ++i) {
    joined_[i][i] = true;
    for (std::size_t j = 0; j < nodes_ && input.hops == kAllHops; ++j) {
      joined_[i][j] = data_.graph_ids.empty() || data_.graph_ids[i] == data_.graph_ids[j];
    }
  }
  const auto one_hop = joined_;
  for (int hop = 1; hop < input.hops && input.hops != kAllHops; ++hop) {
    const auto before = joined_;
    for (std::size_t i = 0; i < nodes_; ++i) {
      for (std::size_t k = 0; k < nodes_; ++k) {
        for (std::size_t j = 0; j < nodes_ && before[i][k]; ++j) {
          if (one_hop[k][j]) joined_[i][j] = true;
        }
      }
    }
  }
}

void DenseModel::normalize() {
  const std::size_t columns = data_.features.columns;
  const Doubles raw(data_.features.values.begin(), data_.features.values.end());
  inputs_ = raw;
  for (std::size_t at = 0; at < raw.size(); ++at) {
    double sum = 0, mean = 0, variance = 0;
    const auto count = static_cast<double>(nodes_);
    for (std::size_t k = 0; k < columns; ++k) sum += raw[at / columns * columns + k];
    for (std::size_t i = 0; i < nodes_; ++i) mean += raw[i * columns + at % columns] / count;
    for (std::size_t i = 0; i < nodes_; ++i) {
      variance += std::pow(raw[i * columns + at % columns] - mean, 2) / count;
    }
    const Normalization kind = model_.preprocessing.normalization;
    if (kind == Normalization::rows && sum != 0) inputs_[at] /= sum;
    if (kind == Normalization::standard) inputs_[at] = (raw[at] - mean) / std::sqrt(variance);
  }
}

Doubles DenseModel::layer_output(std::size_t index, const Doubles& x, const double*& next,
                                 Doubles& kept) const {
  const Layer& layer = model_.layers[index];
  const std::size_t inputs = layer.inputs, heads = layer.heads, width = layer.width;
  const std::size_t columns = heads * width;
  const bool learned = model_.attention == Attention::learned;
  const auto take = [&](std::size_t size) { return std::exchange(next, next + size); };
  const double* weight = take(columns * inputs);
  const double *att_src = take(learned ? columns : 0), *att_dst = take(learned ? columns : 0);
  const double *src_bias = take(learned ? heads : 0), *dst_bias = take(learned ? heads : 0);
  const double* bias = take(columns);
  const double* residual = take(layer.residual == Residual::projected ? columns * inputs : 0);

  const auto mask = [&](DropoutSite site, float rate) {
    return DropoutMask({rate, &masks_.seed, dropout_site(masks_.batch, index, site)});
  };
  const DropoutMask drop_in = mask(DropoutSite::input, masks_.rates.input_dropout);
  const DropoutMask drop_att = mask(DropoutSite::attention, masks_.rates.attention_dropout);
  const DropoutMask drop_feat = mask(DropoutSite::feature, masks_.rates.feature_dropout);
  const auto padded_column = [](std::size_t column, Index head_width) {
    return static_cast<Index>(column / head_width * padded(head_width) + column % head_width);
  };
  const Index input_width = index == 0 ? layer.inputs : model_.layers[index - 1].width;

  Doubles z(nodes_ * columns), y(z.size()), s(nodes_ * heads), t(s.size());
  const auto drop = [&](std::size_t i, std::size_t k, std::size_t head) {
    const Index column = padded_column(k, input_width);
    if (!masks_.rates.mask_per_head || heads == 1) return drop_in.factor(row_[i], column);
    if (index > 0 || layer.residual != Residual::none)
      return drop_in.factor(row_[i], static_cast<Index>(column * heads + head));
    return drop_in.factor(entry_[i * inputs + k], static_cast<Index>(head));
  };
  for (std::size_t i = 0; i < nodes_; ++i) {
    Doubles own(inputs);
    for (std::size_t c = 0; c < columns; ++c) {
      for (std::size_t k = 0; k < inputs && c % width == 0; ++k)
        own[k] = x[i * inputs + k] * drop(i, k, c / width);
      double& projected = z[i * columns + c];
      double& output = y[i * columns + c];
      output = bias[c] + (layer.residual == Residual::identity ? own[c % width] : 0.0);
      for (std::size_t k = 0; k < inputs; ++k) {
        projected += own[k] * weight[c * inputs + k];
        if (layer.residual == Residual::projected) output += own[k] * residual[c * inputs + k];
      }
      if (learned) s[i * heads + c / width] += projected * att_src[c];
      if (learned) t[i * heads + c / width] += projected * att_dst[c];
      projected *= drop_feat.factor(row_[i], padded_column(c, layer.width));
    }
  }

  Doubles degree;
  for (const auto& row : joined_) degree.push_back(static_cast<double>(std::ranges::count(row, 1)));
  for (std::size_t i = 0; i < nodes_; ++i) {
    const auto raw = [&](std::size_t j, std::size_t h) {
      if (!learned) return 1.0;
      const double score = s[j * heads + h] + src_bias[h] + t[i * heads + h] + dst_bias[h];
      return std::exp(score > 0 ? score : 0.2 * score);
    };
    Doubles sums(heads);
    for (std::size_t j = 0; j < nodes_; ++j) {
      for (std::size_t h = 0; h < heads && joined_[i][j]; ++h) sums[h] += raw(j, h);
    }
    for (std::size_t j = 0; j < nodes_; ++j) {
      for (std::size_t h = 0; h < heads && joined_[i][j]; ++h) {
        kept.push_back(model_.attention == Attention::gcn ? 1 / std::sqrt(degree[i] * degree[j])
                                                          : raw(j, h) / sums[h]);
        const double a = kept.back() * drop_att.factor(edge_[i][j], static_cast<Index>(h));
        for (std::size_t c = h * width; c < (h + 1) * width; ++c) {
          y[i * columns + c] += a * z[j * columns + c];
        }
      }
    }
  }
  return y;
}

DenseModel::Outputs DenseModel::forward() const {
  Outputs outputs;
  const double* next = parameters.data();
  Doubles x = inputs_;
  for (std::size_t index = 0; index < model_.layers.size(); ++index) {
    for (std::size_t at = 0; at < x.size() && index > 0; ++at) {
      if (x[at] < 0) x[at] = model_.attention == Attention::gcn ? 0 : std::expm1(x[at]);
    }
    outputs.embeddings = x;
    x = layer_output(index, x, next, outputs.attention.emplace_back());
  }
  const std::size_t heads = model_.layers.back().heads, width = model_.layers.back().width;
  outputs.logits.resize(nodes_ * width);
  for (std::size_t at = 0; at < x.size(); ++at) {
    outputs.logits[at / (heads * width) * width + at % width] += x[at] / static_cast<double>(heads);
  }
  return outputs;
}

double DenseModel::loss(const std::vector<Index>& nodes) const {
  const Doubles logits = forward().logits;
  const std::size_t outputs = data_.outputs();
  double total = 0;
  for (const Index node : nodes) {
    double sum = 0;
    for (std::size_t at = node * outputs; at < (node + 1) * outputs; ++at) {
      if (data_.task == Task::classes) {
        sum += std::exp(logits[at]);
      } else if (data_.task == Task::regression) {
        sum += std::pow(logits[at] - data_.targets[at], 2);
      } else {
        const double p = 1 / (1 + std::exp(-logits[at]));
        sum -= std::log(data_.targets[at] == 1 ? p : 1 - p);
      }
    }
    total += data_.task == Task::classes
                 ? std::log(sum) - logits[node * outputs + data_.labels[node]]
                 : sum / static_cast<double>(outputs);
  }
  return total / static_cast<double>(nodes.size());
}

Doubles DenseModel::gradient(const std::vector<Index>& nodes) {
  constexpr double kStep = 1e-7;
  Doubles slopes;
  for (double& parameter : parameters) {
    const double value = parameter;
    parameter = value + kStep;
    const double above = loss(nodes);
    parameter = value - kStep;
    slopes.push_back((above - loss(nodes)) / (2 * kStep));
    parameter = value;
  }
  return slopes;
}

}  // namespace cugat::test
