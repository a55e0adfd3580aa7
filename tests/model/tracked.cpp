#include "tests/model/tracked.h"

#include <ranges>
#include <set>

namespace cugat::test {

struct Tracked::Term {
  std::size_t of, input, by;
  double slope;
};

struct Tracked::Node {
  Index rows, columns;
  std::vector<Tracked> inputs;
  std::vector<double> values, gradient;
  std::vector<Term> terms;
  Rounder round_gradient = nullptr;

  /// Appends each node once, after its inputs.
  void list(std::set<Node*>& seen, std::vector<Node*>& order) {
    if (!seen.insert(this).second) return;
    for (const Tracked& input : inputs) input.node_->list(seen, order);
    order.push_back(this);
  }
};

Tracked::Tracked(Index rows, Index columns, std::vector<Tracked> inputs) {
  const std::vector<double> zeros(static_cast<std::size_t>(rows) * columns);
  node_ = std::make_shared<Node>(Node{rows, columns, std::move(inputs), zeros, zeros});
}

Tracked::Tracked(Index rows, Index columns, const std::function<double(Index, Index)>& element)
    : Tracked(rows, columns, std::vector<Tracked>()) {
  for (Index i = 0; i < rows; ++i) {
    for (Index c = 0; c < columns; ++c) node_->values[place(i, c)] = element(i, c);
  }
}

Index Tracked::rows() const { return node_->rows; }
Index Tracked::columns() const { return node_->columns; }
double Tracked::at(Index row, Index column) const { return node_->values.at(place(row, column)); }
const std::vector<double>& Tracked::gradient() const { return node_->gradient; }

std::size_t Tracked::place(Index row, Index column) const {
  return static_cast<std::size_t>(row) * columns() + column;
}

std::size_t Tracked::place_beside(const Tracked& shape, Index row, Index column) const {
  return place(rows() == 1 ? 0 : row, column / (shape.columns() / columns()));
}

void Tracked::add_linear(std::size_t to, std::size_t input, std::size_t from) {
  node_->values.at(to) += node_->inputs[input].node_->values.at(from);
  node_->terms.push_back({to, input, from, 1});
}

void Tracked::backward() const {
  std::set<Node*> seen;
  std::vector<Node*> order;
  node_->list(seen, order);
  node_->gradient.assign(node_->values.size(), 1);
  for (Node* node : order | std::views::reverse) {
    if (node->round_gradient != nullptr) {
      for (double& slope : node->gradient) slope = node->round_gradient(slope);
    }
    for (const auto& [of, input, by, slope] : node->terms)
      node->inputs[input].node_->gradient[by] += slope * node->gradient[of];
  }
}

Tracked Tracked::map(const std::function<Point(double)>& function) const {
  Tracked result(rows(), columns(), std::vector{*this});
  for (std::size_t k = 0; k < node_->values.size(); ++k) {
    const auto [value, slope] = function(node_->values[k]);
    result.node_->values[k] = value;
    result.node_->terms.push_back({k, 0, k, slope});
  }
  return result;
}

Tracked Tracked::with_gradient(Rounder round) const {
  Tracked result = *this * 1;
  result.node_->round_gradient = round;
  return result;
}

Tracked Tracked::transposed() const {
  Tracked result(columns(), rows(), std::vector{*this});
  for (Index i = 0; i < rows(); ++i) {
    for (Index c = 0; c < columns(); ++c) result.add_linear(result.place(c, i), 0, place(i, c));
  }
  return result;
}

Tracked Tracked::gather(const std::vector<Index>& picked) const {
  Tracked result(static_cast<Index>(picked.size()), columns(), std::vector{*this});
  for (Index k = 0; k < result.rows(); ++k) {
    for (Index c = 0; c < columns(); ++c) result.add_linear(place(k, c), 0, place(picked[k], c));
  }
  return result;
}

Tracked Tracked::scatter(const std::vector<Index>& owners, Index count) const {
  Tracked result(count, columns(), std::vector{*this});
  for (Index k = 0; k < rows(); ++k) {
    for (Index c = 0; c < columns(); ++c) result.add_linear(place(owners[k], c), 0, place(k, c));
  }
  return result;
}

Tracked Tracked::sum_runs(Index count) const {
  Tracked result(rows(), count, std::vector{*this});
  for (Index i = 0; i < rows(); ++i) {
    for (Index c = 0; c < columns(); ++c)
      result.add_linear(result.place(i, c / (columns() / count)), 0, place(i, c));
  }
  return result;
}

Tracked Tracked::operator+(const Tracked& other) const {
  Tracked result(rows(), columns(), std::vector{*this, other});
  for (Index i = 0; i < rows(); ++i) {
    for (Index c = 0; c < columns(); ++c) {
      result.add_linear(place(i, c), 0, place(i, c));
      result.add_linear(place(i, c), 1, other.place_beside(*this, i, c));
    }
  }
  return result;
}

Tracked Tracked::operator*(const Tracked& other) const {
  Tracked result(rows(), columns(), std::vector{*this, other});
  for (Index i = 0; i < rows(); ++i) {
    for (Index c = 0; c < columns(); ++c) {
      const std::size_t own = place(i, c), beside = other.place_beside(*this, i, c);
      const double left = node_->values[own], right = other.node_->values.at(beside);
      result.node_->values[own] = left * right;
      result.node_->terms.push_back({own, 0, own, right});
      result.node_->terms.push_back({own, 1, beside, left});
    }
  }
  return result;
}

Tracked Tracked::operator*(double factor) const {
  return map([factor](double x) { return Point{factor * x, factor}; });
}

Tracked Tracked::project(const Tracked& weight) const {
  Tracked result(rows(), weight.rows(), std::vector{*this, weight});
  for (Index i = 0; i < rows(); ++i) {
    for (Index c = 0; c < weight.rows(); ++c) {
      const std::size_t to = result.place(i, c);
      for (Index k = 0; k < columns(); ++k) {
        const double left = at(i, k), right = weight.at(c, k);
        result.node_->values[to] += left * right;
        result.node_->terms.push_back({to, 0, place(i, k), right});
        result.node_->terms.push_back({to, 1, weight.place(c, k), left});
      }
    }
  }
  return result;
}

}  // namespace cugat::test
