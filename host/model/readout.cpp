#include "host/model/readout.h"

#include <cmath>

#include "host/io/limits.h"
#include "host/model/stages/stages.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

void check_readout(const Model& model) {
  const Readout& readout = model.readout;
  const Preprocessing& input = model.preprocessing;
  if (!model.blocks && (readout.level != Level::nodes || input.node_vectors)) {
    fail("only the general recipe predicts graphs or links, or learns a vector for each node");
  }
  if (readout.level != Level::nodes && model.blocks->label_inputs)
    fail("only a model of nodes takes labels as inputs");
  if (readout.level == Level::graphs && input.node_vectors)
    fail("a model of graphs meets new nodes, so it cannot learn a vector for each");
  if (readout.level == Level::links && input.degree)
    fail("a model of links cannot read the degree, which would count the links that are hidden");
  if (readout.two_vectors && readout.level != Level::links)
    fail("only a model of links has two vectors");
  if (!(readout.typical_nodes >= 1) || std::isinf(readout.typical_nodes))
    fail("a typical graph cannot have ", readout.typical_nodes, " nodes");
  if (std::ssize(input.node_ids) > (input.node_vectors ? kMaxFeatures : 0)) {
    fail("a model may have vectors for ", input.node_vectors ? kMaxFeatures : 0, " nodes, not ",
         input.node_ids.size());
  }
  if (!input.node_sides.empty() && input.node_sides.size() != input.node_ids.size())
    fail("the model has ", input.node_ids.size(), " nodes, but sides for ",
         input.node_sides.size());
}

void add_head(Network& network, const Model& model) {
  const Blocks& blocks = *model.blocks;
  const Readout& readout = model.readout;
  const Heads heads{blocks.heads, blocks.width};
  if (readout.level == Level::graphs) {
    network.stages.push_back(pool_stage(network.tensors, heads, readout));
    network.stages.push_back(linear_stage(
        network.tensors, "readout",
        {.inputs = pooled_heads(heads, readout.pooling),
         .outputs = heads,
         .activation = Activation::relu,
         .dropout = {&DropoutRates::block, static_cast<std::size_t>(blocks.depth) + 2}}));
  }
  network.last_layer = network.stages.size();
  network.stages.push_back(linear_stage(network.tensors, "head",
                                        {.inputs = heads,
                                         .outputs = {readout.two_vectors ? 2 : 1, blocks.outputs},
                                         .gives_logits = true}));
}

bool pools(const Model& model) { return model.readout.level == Level::graphs; }

bool decodes_pairs(const Model& model) { return model.readout.level == Level::links; }

Index item_of(const Dataset& dataset, Index node) {
  return dataset.level == Level::graphs ? dataset.graph_ids[node] : node;
}

}  // namespace cugat
