// The ids of a data set that is loaded, as another file spells them.
#pragma once

#include "host/data/tables/tables.h"

namespace cugat {

/// Finds the node that a cell names.
class KnownIds {
 public:
  KnownIds(const Dataset& dataset, const Encoding& encoding) : prefixes_(encoding.side_prefixes) {
    for (Index node = 0; node < dataset.nodes(); ++node) {
      if (ids_.add(dataset.id(node)) == std::ssize(nodes_)) append(nodes_, node);
    }
  }

  /// The nodes' ids, or null if a file writes them without their sides' prefixes.
  const NodeIds* as_written() const { return prefixes_.empty() ? &ids_ : nullptr; }

  /// `end` is 0 for the source. `graph` is empty unless the file names one.
  std::optional<Index> find(std::size_t end, std::string_view cell,
                            std::string_view graph = "") const {
    const std::optional<Index> found = find_exactly(end, cell, graph);
    // Our own tables keep a spreadsheet from computing an id such as @ann by writing '@ann.
    return found || !cell.starts_with('\'') ? found : find_exactly(end, cell.substr(1), graph);
  }

 private:
  std::optional<Index> find_exactly(std::size_t end, std::string_view cell,
                                    std::string_view graph) const {
    std::optional<Index> found;
    if (!graph.empty()) found = ids_.find(id_in_graph(graph, cell));
    if (!found && !prefixes_.empty()) found = ids_.find(prefixes_[end] + plain_id(cell));
    if (!found) found = ids_.find(cell);
    return found ? std::optional(nodes_[*found]) : std::nullopt;
  }

  Names prefixes_;
  NodeIds ids_;
  std::vector<Index> nodes_;  ///< Of each of `ids_`, since a data set in memory may repeat an id.
};

/// Throws Error if a table with no header, all of which is read, may have lost ids as comments.
inline void refuse_ids_like_comments(const Table& table, const Dataset& dataset,
                                     std::string_view header) {
  const auto starts_a_comment = [](const std::string& id) { return id.find_first_of("#%") == 0; };
  if (table.header().empty() && table.skipped_lines() > 0 &&
      std::ranges::any_of(dataset.ids, starts_a_comment)) {
    fail("some ids start as comments do, so it needs the header ", header);
  }
}

}  // namespace cugat
