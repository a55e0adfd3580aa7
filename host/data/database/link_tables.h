// Predicting the pairs of one related table, with the others as context. See docs/links.md.
#pragma once

#include <array>
#include <functional>

#include "host/data/database/related_tables.h"

namespace cugat {

/// The table of the links, and its keys to their sources and their targets.
struct LinkTable {
  const RelatedTable& table;
  std::array<ForeignKey, 2> ends;

  bool two_sided() const { return ends[0].table != ends[1].table; }
  bool is_end(const std::string& name) const {
    return name == ends[0].table || name == ends[1].table;
  }
};

/// The table that an option or the model names, or else the one that plainly holds the links.
/// Throws Error in any doubt. Call it once the keys are found.
RelatedTable& choose_link_table(RelatedTables& tables, Reading& reading);

/// Reads that table as the edges of a graph, has `settle_graph` split them as it does any such
/// file's, and then describes their nodes by the other tables.
void read_database_links(Reading& reading, const std::function<void(Reading&)>& settle_graph);

/// The row and the node of each node at that end of the links whose table lists it.
std::vector<std::pair<Index, Index>> rows_of_end(const LinkTable& links, std::size_t end,
                                                 const RelatedTables& tables,
                                                 const Dataset& dataset);

/// Gives the nodes of Reading::dataset their names, and features of the rows strictly before `end`.
/// The other tables must be joined and encoded.
void add_link_context(const LinkTable& links, const RelatedTables& tables, double end,
                      Reading& reading);

}  // namespace cugat
