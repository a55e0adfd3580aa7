// A trained model of links, bound to one graph: it scores pairs, and lists nodes' best candidates.
#pragma once

#include <optional>

#include "host/tasks/links/ranker.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

class LinkScorer {
 public:
  /// It sees the training links of `links`. `vectors` are what the model's network gave the nodes.
  LinkScorer(const NetworkOutput& output, const Links& links, const std::vector<float>& vectors);

  /// In a two-sided graph each pair must run from a source to a target.
  std::vector<float> scores(const Coo& pairs) const;

  /// Each is [listed nodes, top]. Where the candidates run out they hold -1 and -infinity.
  struct Lists {
    std::vector<Index> nodes;
    std::vector<float> scores;
  };
  /// The questions have no pairs.
  Lists lists(const Questions& questions) const;

 private:
  std::vector<float> dot_products(const Coo& pairs) const;
  /// Runs each block, and then calls `collect` with its number and its results.
  void answer(const Queries& queries,
              const std::function<void(Index, const Ranker::Answers&)>& collect) const;
  const LinkGraph& graph() const;

  const NetworkOutput& output_;
  Engine& engine_;
  const Links& links_;
  Buffer<float> vectors_;
  mutable std::optional<LinkGraph> graph_;  ///< Dot products of pairs need none.
};

}  // namespace cugat
