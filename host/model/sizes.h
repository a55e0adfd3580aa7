// A model's sizes, whichever its architecture.
#pragma once

#include <vector>

#include "cugat/model.h"

namespace cugat {

/// Throws Error unless each size is in range and follows from those before it.
void check_sizes(const std::vector<Layer>& layers);
void check_sizes(const Model& model);
void check_hops(int hops);

/// The feature columns that the model takes from the data.
Index feature_count(const Model& model);
/// The inputs that the paper's first layer takes beside the features: missing flags and the degree.
Index added_input_count(const Preprocessing& preprocessing);
/// A node's inputs after preprocessing: its features and all that is added to them.
Index input_count(const Model& model);

/// Whether the attention weights follow from the graph alone.
constexpr bool is_fixed(Attention kind) {
  return kind == Attention::constant || kind == Attention::gcn;
}
/// Whether each target can rank the same sources in its own way, which GAT cannot.
constexpr bool is_dynamic(Attention kind) {
  return kind == Attention::gatv2 || kind == Attention::dot;
}

/// Whether the model reads the edges' features, repeats or directions.
bool reads_edges(const Model& model);
/// The inputs that attention reads for each edge; 0 in the paper's models.
Index edge_input_count(const Model& model);
/// The inputs of a node that summarise its edges.
Index edge_summary_count(const Model& model);
/// Whether an edge also carries messages from its target to its source.
bool attends_both_ways(const Model& model);
/// Throws Error if `asked` is directed yet attends over all pairs, unless `trained` did so too.
void check_one_way(const Preprocessing& asked, const Model& trained);

/// The width of the known labels that the model reads; 0 if it reads none.
Index label_columns(const Model& model);
Index output_count(const Model& model);
/// The heads of each layer or block that attends.
std::vector<Index> attention_heads(const Model& model);

}  // namespace cugat
