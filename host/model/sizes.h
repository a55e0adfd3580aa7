// A model's sizes, whichever its architecture.
#pragma once

#include <vector>

#include "cugat/model.h"

namespace cugat {

/// Throws Error unless each size is in range and follows from those before it.
void check_sizes(const std::vector<Layer>& layers);
void check_sizes(const Model& model);

/// The data's columns.
Index feature_count(const Model& model);
/// What the first of the paper's layers takes beside them.
Index added_input_count(const Preprocessing& preprocessing);
/// What the preprocessing makes of them.
Index input_count(const Model& model);
/// Whether the weights follow from the graph alone, and whether each target ranks its sources in
/// its own way. GAT is neither.
constexpr bool is_fixed(Attention kind) {
  return kind == Attention::constant || kind == Attention::gcn;
}
constexpr bool is_dynamic(Attention kind) {
  return kind == Attention::gatv2 || kind == Attention::dot;
}

/// What attention reads of each edge; 0 if it reads nothing, as in the paper's models.
Index edge_input_count(const Model& model);
/// The inputs that sum up a node's edges.
Index edge_summary_count(const Model& model);
/// Whether an edge also carries messages from its target to its source.
bool attends_both_ways(const Model& model);
/// Throws Error if `asked` promises one way and attends over all pairs, unless `trained` did so
/// too.
void check_one_way(const Preprocessing& asked, const Model& trained);

/// The width of the known labels that it reads; 0 if it reads none.
Index label_columns(const Model& model);
Index output_count(const Model& model);
/// The heads of each layer or block that attends.
std::vector<Index> attention_heads(const Model& model);

}  // namespace cugat
