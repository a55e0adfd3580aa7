// Which tables and relations a model reads at each hop from the labelled rows. It follows from the
// schema alone, so no row of the data changes it.
#pragma once

#include <vector>

#include "cugat/model.h"

namespace cugat {

/// One way along a relation, as docs/tables.md numbers them.
struct Direction {
  Index number = 0;
  Index target = 0, source = 0;  ///< Tables.
  Index most = 1;                ///< The most sources that a tree takes of one target.

  Index relation() const { return number / 2; }
  bool reverse() const { return number % 2 == 1; }
};

struct TableLayout {
  /// The rows of a table at one hop. In trees, each path from the root has a set of its own.
  struct Set {
    Index table = 0;
    int hop = 0;
    std::int64_t per_seed = 1;
    Index reached_by = -1;  ///< In a tree, among `directions`.
  };
  struct Edges {
    Index direction = 0;  ///< Among `directions`.
    Index target_set = 0, source_set = 0;
    Index fanout = 1;
  };

  static constexpr std::int64_t kMaxTreeRows = 1 << 16;
  static constexpr std::size_t kMaxSets = 1 << 12;

  /// It stops growing once it is past a limit.
  TableLayout(const Schema& schema, int hops);
  explicit TableLayout(const Model& model) : TableLayout(*model.schema, model.blocks->depth) {}

  bool fits() const { return tree_rows <= kMaxTreeRows && sets.size() <= kMaxSets; }
  /// How many sets are within so many hops, and how many bundles lead into those.
  Index sets_within(int hops) const;
  Index bundles_within(int hops) const;
  /// The range of `directions` into a table.
  std::pair<Index, Index> directions_into(Index table) const;

  int depth;
  std::vector<Direction> directions;  ///< By their targets, and then by their numbers.
  std::vector<Set> sets;              ///< By their hops. The first is of the labelled rows.
  std::vector<Edges> bundles;         ///< By their target sets.
  std::int64_t tree_rows = 1;         ///< Of one seed, if there are trees.
};

/// The columns of x and of c in docs/tables.md.
Index feature_inputs(const TableReading& table);
Index context_inputs(const Schema& schema, const TableLayout& layout, Index table);

/// Whether a table's features are projected from CSR, and not as a dense matrix.
inline bool is_wide(const TableReading& table) { return feature_inputs(table) > 128; }

/// Throws Error unless the schema is sound, and the rest of the model suits related tables.
void check_schema(const Model& model);

}  // namespace cugat
