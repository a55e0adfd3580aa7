// The links that a model may see, on the device, in the form that a ranker counts and walks.
#pragma once

#include <array>
#include <vector>

#include "host/tasks/links/links.h"
#include "kernels/base/batching/batch_builder.h"

namespace cugat {

/// The links in the order in which training takes them: by time if `timed`, and else at random.
std::vector<Index> training_order(const Links& links, bool timed);

class LinkGraph {
 public:
  /// Places [begin, end).
  struct Range {
    Index begin = 0, end = 0;
  };

  /// What its operations leave for those that follow.
  struct Measured {
    LinkRows rows;
    GraphMeasures measures;
    float* weights = nullptr;  ///< Of the entries, for walks.
  };

  /// It takes all of `links`. `order` is their training_order, which only ages and groups need.
  LinkGraph(Engine& engine, const Links& links, std::span<const Index> order, bool timed);

  Index places() const { return static_cast<Index>(node_at.size()); }
  LinkRows rows() const { return {places(), targets.begin, offsets_.data(), neighbours_.data()}; }
  /// The targets in the graph of this place, or if it stands `as_target`, the sources.
  Range candidates(Index place, bool as_target = false) const;
  /// The link of each entry, on the host.
  std::vector<Index> links_of_entries(const Links& links) const;

  /// Adds the operations that measure `rows`, which is `rows()` with any links hidden.
  Measured measure(BatchBuilder& builder, const LinkRows& rows, const StepEnds& step,
                   bool for_walks) const;
  /// Room for the walks of so many queries.
  Walks take_walks(BatchBuilder& builder, Index queries, Index steps) const;
  /// Adds the walks from these places, which in a two-sided graph are all of one side.
  void walk(BatchBuilder& builder, const Measured& measured, const Index* queries,
            bool from_targets, const Walks& walks) const;

  std::vector<Index> node_at, place_of;
  /// Each goes graph by graph. In a two-sided graph, nodes of no side come after both.
  Range sources, targets;
  std::vector<Index> graph_at;             ///< [places], or empty for one graph.
  std::vector<Index> offsets, neighbours;  ///< The rows, on the host.

 private:
  /// The rows of one side, as a graph whose sources are all places.
  struct Half {
    Index first = 0, first_entry = 0;
    GraphView view;
    Buffer<Index> offsets;
    Buffer<std::byte> work;
  };

  Half plan_half(Engine& engine, Range range) const;
  void store_ages(Engine& engine, const Links& links, std::span<const Index> order);

  Buffer<Index> offsets_, neighbours_, positions_, first_of_tie_;
  std::array<Half, 2> halves_;  ///< The sources, which is empty if there is one side, and the rest.
};

}  // namespace cugat
