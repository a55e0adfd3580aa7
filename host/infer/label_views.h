// Which of the known labels each node is predicted from, if the model reads labels.
#pragma once

#include "host/model/preprocess/prepared_data.h"

namespace cugat {

/// Some nodes, and the labels that they are predicted from.
struct LabelView {
  std::vector<bool> shown;  ///< [nodes]
  std::vector<Index> nodes;
};

/// A held-out node sees the training labels, and is in none of these views. A node with no label
/// sees all the known ones. A training node sees half of the training labels, as it did in
/// training, and never its own.
std::vector<LabelView> label_views(const PreparedData& prepared);

/// Copies the view's rows of the logits, the embeddings and one graph's attention weights.
void take_view(const LabelView& view, const Prediction& from, Prediction& into);

}  // namespace cugat
