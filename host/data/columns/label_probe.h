// A quick test of whether a wide column tells anything of the training labels. One that does not
// only lets a model learn its rows by heart.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/data/encoding.h"

namespace cugat {

/// The features [first, end) of a matrix.
struct FeatureRange {
  Index first = 0, end = 0;

  bool contains(Index feature) const { return feature >= first && feature < end; }
};

/// Calls its argument with each row of a table and each item whose label that row may explain.
using Reach = std::function<void(const std::function<void(Index row, Index item)>&)>;

enum class Signal {
  none,
  minor,  ///< It explains less than the other features do.
  major
};

class LabelProbe {
 public:
  /// Reads the labels of the training items and no others. For links, a node's label is where it
  /// lies among the training edges.
  explicit LabelProbe(const Dataset& dataset);

  bool knows(Index item) const { return known_[item]; }
  bool is_blind() const { return known_count_ == 0; }

  /// How well the features in `range` predict, from the other rows alone, what is left of each
  /// row's labels by a linear fit. That takes the commonest features outside `wide`, and the labels
  /// that are `given` to the row.
  Signal measure(const Features& features, FeatureRange range, std::span<const FeatureRange> wide,
                 const Reach& reach, const Reach& given = {}) const;

 private:
  void sketch_labels(const Dataset& dataset);
  void sketch_links(const Dataset& dataset);
  /// [count, width]: the mean label that each row reaches, or 0. `places` is -1 for other rows.
  std::vector<double> mean_labels(const Reach& reach, std::span<const Index> places,
                                  std::size_t count) const;

  std::size_t width_ = 0;
  std::vector<float> labels_;  ///< [items, width]. Many outputs are projected at random.
  std::vector<bool> known_;
  Index known_count_ = 0;
};

}  // namespace cugat
