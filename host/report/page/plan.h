// What a report needs computed before it can be written.
#pragma once

#include <optional>
#include <vector>

#include "cugat/model.h"

namespace cugat {

struct ReportPlan {
  std::optional<Index> focus;  ///< The node or graph to draw; unset to let the report choose.
  bool sampled = false;        ///< Whether training sampled the graph.

  // predict_for_report fills the rest.
  bool has_attention = false;
  /// For links, the pairs that the report adds to PredictOptions::pairs.
  Coo pairs;
  /// The evaluation pairs of one part, from `first` among `pairs`: its links, then unlinked pairs.
  struct Judged {
    Split part = Split::test;
    Index first = 0, links = 0, unlinked = 0;

    /// Such as "40 test links".
    std::string describe_links() const;
  };
  Judged judged;      ///< The test, or failing that the validation. It comes first.
  Judged validation;  ///< Empty unless `judged` is the test.
  struct Example {
    Index node;
    std::size_t first, end;  ///< Among `pairs`: the node with each partner that it could gain.
  };
  std::vector<Example> examples;
};

/// What names an item to the user: its id, or a table's keys and date, joined by commas.
std::string item_key(const Dataset& dataset, Index item);

/// The item that a flag names. A labelled row may also be named by the cells that a table of
/// predictions gives it, with commas between. Throws Error if there is none.
Index find_item(const Dataset& dataset, const std::string& given, const std::string& flag,
                const std::string& noun);

/// What --report-node or --report-graph names, if given. Throws Error if the data has no such id.
std::optional<Index> find_focus(const Dataset& dataset, const std::string& given,
                                const std::string& noun);

/// Adds the report's needs to `options`. Unless those already ask for the attention, it is left
/// out for a graph that is large or sampled.
Prediction predict_for_report(const Model& model, const Dataset& dataset, PredictOptions options,
                              ReportPlan& plan);

}  // namespace cugat
