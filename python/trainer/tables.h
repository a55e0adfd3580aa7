// Giving a command the tables that Python holds in memory.
#pragma once

#include "cugat/arrow.h"

/// As python/cugat/_fit/_streams.py fills it. A null stands for a file, or for no table.
struct CugatTables {
  ArrowArrayStream *nodes, *edges, *graphs, *pairs;

  template <class Command>
  void give_to(Command& command) const {
    const auto take = [](ArrowArrayStream* stream) {
      return stream != nullptr ? cugat::import_table(stream) : nullptr;
    };
    if constexpr (requires { command.data.load; }) {
      command.data.load.nodes_table = take(nodes);
      command.data.load.edges_table = take(edges);
      command.data.load.graphs_table = take(graphs);
    }
    if constexpr (requires { command.pairs_table; }) command.pairs_table = take(pairs);
  }
};
