// Matrices in float64 that remember how they were made, so that a reference needs only its forward
// formulas. Central differences cannot serve one that rounds.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cugat/graph.h"

namespace cugat::test {

using Rounder = double (*)(double);

class Tracked {
 public:
  /// A function's result and its derivative.
  struct Point {
    double value, slope;
  };

  /// A leaf, with `element(row, column)` as its values.
  Tracked(Index rows, Index columns, const std::function<double(Index, Index)>& element);

  Index rows() const;
  Index columns() const;
  double at(Index row, Index column) const;

  /// Gives everything that went into this the gradient of its elements' sum. Call it once.
  void backward() const;
  const std::vector<double>& gradient() const;

  Tracked map(const std::function<Point(double)>& function) const;
  /// The same values, through which the gradient passes as `round` changes it.
  Tracked with_gradient(Rounder round) const;
  Tracked transposed() const;
  /// Row k is row `picked[k]`.
  Tracked gather(const std::vector<Index>& picked) const;
  /// Row k is added to row `owners[k]` of `count`.
  Tracked scatter(const std::vector<Index>& owners, Index count) const;
  /// The sums of `count` equal runs of each row.
  Tracked sum_runs(Index count) const;

  // The result is shaped as this. `other` may have further rows, or one that serves for all. If it
  // has fewer columns, each serves a run of them, as a head's weight serves its features.
  Tracked operator+(const Tracked& other) const;
  Tracked operator*(const Tracked& other) const;
  Tracked operator*(double factor) const;
  Tracked operator-(const Tracked& other) const { return *this + other * -1; }

  /// This times the transpose of `weight`.
  Tracked project(const Tracked& weight) const;

 private:
  struct Node;
  /// One element's derivative by an element of an input.
  struct Term;

  Tracked(Index rows, Index columns, std::vector<Tracked> inputs);
  std::size_t place(Index row, Index column) const;
  std::size_t place_beside(const Tracked& shape, Index row, Index column) const;
  void add_linear(std::size_t to, std::size_t input, std::size_t from);

  std::shared_ptr<Node> node_;
};

}  // namespace cugat::test
