// Lists nodes' best candidates and scores given pairs, a block of queries at a time, in bounded
// memory. An epoch's validation and `predict` run the same operations.
//
// A ranker cannot afford its scorer for every candidate. So each query retrieves a few by its
// vector, a few more by its walks and, with times, a few by their recent links, and only those are
// scored.
#pragma once

#include <vector>

#include "host/model/pass.h"
#include "host/tasks/links/evaluation_lists.h"
#include "host/tasks/links/link_graph.h"

namespace cugat {

/// What is asked, in the data's nodes.
struct Questions {
  std::span<const Index> listed;     ///< Distinct nodes, of one side, that each want a list.
  const NodeSets* barred = nullptr;  ///< For each of those. A node never lists itself.
  Index top = 0;
  bool seen_only = false;   ///< A list has only nodes with a link.
  Coo pairs;                ///< In a two-sided graph, from a source to a target. Only for a ranker.
  bool of_targets = false;  ///< The listed nodes, and the pairs' queries, are the links' targets.
};

/// Questions on the device. The listed nodes are the first queries, and the pairs' other queries
/// follow. It holds nothing of a run, so runs can share it.
class Queries {
 public:
  Queries(Engine& engine, const LinkGraph& graph, const Model& model, const Questions& questions);

  Index blocks() const { return static_cast<Index>(first_pair.size() - 1); }
  Index listed_blocks() const { return ceil_div(listed, block); }
  Index pairs_of(Index number) const { return first_pair[number + 1] - first_pair[number]; }

  Index listed;
  Index top = 0;    ///< As it was asked, but no more than there are candidates.
  Index block = 0;  ///< The queries that are taken at once.
  Index walk_steps =
      0;  ///< Of a block that has lists, which retrieve by walks even if no feature does.
  std::vector<Index> pair_order;  ///< The pairs by their queries.
  std::vector<Index> first_pair;  ///< [blocks + 1], in that order.

 private:
  friend class Ranker;

  bool seen_only_, of_targets_;
  std::vector<LinkGraph::Range> block_ranges_;  ///< The candidates of each listed block.
  Index candidates_ = 0;                        ///< The most of those.
  Buffer<Index> places_, ranges_, barred_offsets_, barred_, pair_queries_, pair_others_;
};

class Ranker {
 public:
  /// What a run or a model gives it.
  struct Inputs {
    const Network& network;
    float* parameters;
    const float* vectors;  ///< [rows, sides, padded width]
    const Index* rows;     ///< [places]: the row of each.
  };

  /// Takes its memory from `builder`, and adds the operations that all blocks depend on.
  Ranker(Engine& engine, BatchBuilder& builder, const LinkGraph& graph, const Model& model,
         const Queries& queries, const Inputs& inputs);

  /// Where a block's results go.
  struct Answers {
    Index* lists;        ///< [top, block] places, if the block is listed.
    float* list_scores;  ///< The same.
    float* pair_scores;  ///< [its pairs, kWidthMultiple], of which the first is the score and the
                         ///< rest 0.
  };

  /// Adds a block's operations, which take no more memory.
  void add_block(BatchBuilder& builder, Index number, const Answers& answers) const;

 private:
  void retrieve(BatchBuilder& builder, Index number) const;
  /// Returns the scores of at most `capacity_` pairs, in the form of Answers::pair_scores.
  const float* score(BatchBuilder& builder, const QueryPairs& pairs) const;
  Pass scorer(Index pairs, std::byte* scratch) const;
  NodeVectors vectors(bool as_target, const Index* rows) const;

  Engine& engine_;
  const LinkGraph& graph_;
  const Queries& queries_;
  Inputs inputs_;
  bool scores_pairs_;  ///< If not, the lists are by the dot product alone.
  PairLayout layout_;
  Index width_;  ///< 0 if it reads no vectors.
  Index sides_;
  Index picks_ = 0, rounds_ = 0;  ///< A query retrieves so many candidates, so many times.
  Index capacity_ = 0;

  LinkGraph::Measured measured_;
  Walks walks_;
  float* other_vectors_;  ///< [places, width]
  float *block_vectors_, *scores_, *picked_scores_, *features_ = nullptr;
  Index *picked_, *query_rows_;
  std::byte* scratch_ = nullptr;
};

}  // namespace cugat
