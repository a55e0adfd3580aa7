// The receptive field of a labelled row of related tables.
#include "host/batches/tables/stored_database.h"
#include "host/data/matrices.h"
#include "host/data/times.h"
#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/tables/layout.h"
#include "host/reasons/parts.h"
#include "host/reasons/receptive_field.h"

namespace cugat {
namespace {

using FieldMember = ReceptiveField::Member;

/// Walks outwards from one item, through the rows that it sees.
class RowWalk {
 public:
  RowWalk(const Model& model, const Database& database, Index item)
      : database_(database), schema_(*model.schema), layout_(model), item_(item) {
    for (const Direction& direction : layout_.directions)
      sources_.push_back(sources_along(database, direction));
  }

  /// The rows of the item's tree, if each step took `spare` more. The item's own is the first.
  std::vector<FieldMember> reach(Index spare) {
    std::vector<FieldMember> rows{{database_.labelled, database_.item_rows[item_]}};
    std::vector<std::vector<bool>> taken = marks_of(rows);
    for (std::size_t next = 0; next < rows.size() && rows[next].hops < layout_.depth; ++next) {
      const int hops = rows[next].hops;
      for_each_direction(rows[next], [&](const Direction& direction, std::span<const Index> seen) {
        for (const Index row : seen.last(std::min(seen.size(), most_at(hops, direction) + spare))) {
          if (taken[direction.source][row] || is_full(rows.size())) continue;
          taken[direction.source][row] = true;
          rows.push_back({direction.source, row, hops + 1});
        }
      });
    }
    return rows;
  }

  /// For each table, which rows are among `rows` or are counted by one of them.
  std::vector<std::vector<bool>> with_counted(const std::vector<FieldMember>& rows) {
    std::vector<std::vector<bool>> kept = marks_of(rows);
    std::size_t count = rows.size();
    for (const FieldMember& each : rows) {
      for_each_direction(each, [&](const Direction& direction, std::span<const Index> seen) {
        for (const Index row : seen) {
          if (kept[direction.source][row] || is_full(count)) continue;
          kept[direction.source][row] = true;
          ++count;
        }
      });
    }
    return kept;
  }

  bool is_cut_short = false;

 private:
  bool is_full(std::size_t rows) {
    const bool full = rows >= static_cast<std::size_t>(kMaxFieldRows);
    is_cut_short |= full;
    return full;
  }

  std::vector<std::vector<bool>> marks_of(const std::vector<FieldMember>& rows) const {
    std::vector<std::vector<bool>> marks;
    marks.reserve(database_.tables.size());
    for (const DatabaseTable& table : database_.tables) marks.emplace_back(table.rows);
    for (const FieldMember& each : rows) marks[each.table][each.row] = true;
    return marks;
  }

  /// A row is walked from only where it is first met, so it takes the most of any later hop.
  std::size_t most_at(int hop, const Direction& direction) const {
    if (schema_.fanout.empty()) return std::numeric_limits<Index>::max();
    Index most = 0;
    for (const Index fanout : std::span(schema_.fanout).subspan(hop))
      most = std::max(most, fanout == kAllNeighbours ? direction.most : fanout);
    return std::min(most, direction.most);
  }

  void for_each_direction(const FieldMember& of, const auto& visit) const {
    const Index row = of.row;  // `visit` may move `of`.
    const auto [first, end] = layout_.directions_into(of.table);
    for (Index index = first; index < end; ++index) {
      const Direction& direction = layout_.directions[index];
      visit(direction,
            sources_before(sources_[index], row, rows_seen_by(database_, item_, direction.source)));
    }
  }

  const Database& database_;
  const Schema& schema_;
  TableLayout layout_;
  Index item_;
  std::vector<Csr> sources_;  ///< For each of the layout's directions.
};

/// Adds the `kept` rows of a table to `part`. Returns each row's place there, or -1.
std::vector<Index> add_kept_rows(const DatabaseTable& table, const std::vector<bool>& kept,
                                 Database& part) {
  std::vector<Index> rows, places(table.rows, -1);
  for (Index row = 0; row < table.rows; ++row) {
    if (!kept[row]) continue;
    places[row] = static_cast<Index>(rows.size());
    rows.push_back(row);
  }
  part.tables.push_back({table.name, static_cast<Index>(rows.size()), pick_rows(table.ids, rows),
                         pick_rows(table.lines, rows),
                         table.features.columns > 0 ? pick_rows(table.features, rows) : Features(),
                         table.feature_names, table.feature_offsets, pick_rows(table.times, rows),
                         table.questions});
  return places;
}

}  // namespace

ReceptiveField field_in_tables(const Model& model, const Dataset& dataset, Index item) {
  const Database& database = *dataset.database;
  RowWalk walk(model, database, item);
  // Without one of its rows, a tree takes the next latest.
  const std::vector<std::vector<bool>> kept = walk.with_counted(walk.reach(/*spare=*/1));

  Database part{.labelled = database.labelled,
                .training_end = database.training_end,
                .age_unit = database.age_unit};
  std::vector<std::vector<Index>> places;
  places.reserve(database.tables.size());
  for (const DatabaseTable& table : database.tables)
    places.push_back(add_kept_rows(table, kept[places.size()], part));
  // A model that takes the whole database may read the other labelled rows' labels.
  std::vector<Index> items{item};
  for (Index other = 0; other < dataset.items() && model.schema->fanout.empty(); ++other) {
    if (other != item && kept[database.labelled][database.item_rows[other]]) items.push_back(other);
  }
  std::vector<Index> item_at(part.tables[database.labelled].rows, -1);
  for (const Index each : items) {
    const Index row = places[database.labelled][database.item_rows[each]];
    item_at[row] = static_cast<Index>(part.item_rows.size());
    part.item_rows.push_back(row);
  }
  for (const Relation& relation : database.relations) {
    Relation& own = part.relations.emplace_back(
        Relation{relation.name, relation.from, relation.to, relation.is_key});
    for (std::size_t pair = 0; pair < relation.from_rows.size(); ++pair) {
      const Index from = places[relation.from][relation.from_rows[pair]];
      const Index to = places[relation.to][relation.to_rows[pair]];
      if (from < 0 || to < 0) continue;
      own.from_rows.push_back(from);
      own.to_rows.push_back(to);
    }
  }

  ReceptiveField field{.data = items_over(dataset, items, std::move(part)),
                       .items = items,
                       .is_cut_short = walk.is_cut_short};
  const bool dates = read_encoding(dataset.encoding).database.scale == TimeScale::calendar;
  for (const FieldMember& each : walk.reach(/*spare=*/0)) {
    const DatabaseTable& table = database.tables[each.table];
    const Index row = places[each.table][each.row];
    if (each.hops == 0 || row < 0) continue;
    std::string time;
    if (!table.times.empty())
      time = dates ? describe_day(table.times[each.row]) : spell_number(table.times[each.row]);
    field.members.push_back({each.table, row, each.hops, table.name + ':' + table.id(each.row),
                             time, each.table == database.labelled ? item_at[row] : -1});
  }
  return field;
}

}  // namespace cugat
