#include "host/model/readout.h"

#include <cmath>

#include "host/io/limits.h"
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
  if (is_ranker(model) && readout.level != Level::links)
    fail("only a model of links has a decoder");
  if (readout.walk_steps < 0 || readout.walk_steps > kMaxWalkSteps)
    fail("walks may have up to ", kMaxWalkSteps, " steps, not ", readout.walk_steps);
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

bool pools(const Model& model) { return model.readout.level == Level::graphs; }

bool decodes_pairs(const Model& model) { return model.readout.level == Level::links; }

bool is_ranker(const Model& model) { return model.readout.decoder != Decoder::dot; }

PairLayout pair_layout(const Model& model) {
  const Readout& readout = model.readout;
  return {readout.walk_steps, readout.two_sided, readout.timed, !readout.two_vectors,
          readout.decoder == Decoder::both};
}

Index item_of(const Dataset& dataset, Index node) {
  return dataset.level == Level::graphs ? dataset.graph_ids[node] : node;
}

}  // namespace cugat
