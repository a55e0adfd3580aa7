// Reading related tables into a Database, in three steps: their cells, their schema, and then the
// rows and the relations. See docs/databases.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cugat/database.h"
#include "host/data/database/table_sources.h"
#include "host/data/node_ids.h"
#include "host/data/reading.h"
#include "host/io/context.h"

namespace cugat {

class LabelReach;

/// What a foreign key gives in place of a row.
inline constexpr Index kNullKey = -1, kDanglingKey = -2;

/// One table, from its cells to its features. Its rows stay in the order of its file.
struct RelatedTable : NodeSet {
  using NodeSet::NodeSet;

  TableSource source;
  RelatedEncoding encoding;                  ///< `keys` starts as what the user or the model gave.
  const RelatedEncoding* learned = nullptr;  ///< The model's.
  Names doubts, time_doubts;                 ///< What the schema only guesses.
  bool infers_keys = false, infers_time = false;  ///< Whether no schema or model gave them.

  std::optional<NodeIds> index;              ///< Of its primary key, once that is asked for.
  std::vector<std::vector<Index>> referred;  ///< For each foreign key: [rows] of the other table.
  std::vector<std::uint64_t> hashes;         ///< [rows], to order equal times by.
  std::vector<double> times;                 ///< [rows], if `dated`.
  bool dated = false;                        ///< Whether it has times, its own or through its keys.

  TableKeys& keys() { return encoding.keys; }
  const TableKeys& keys() const { return encoding.keys; }
  bool has_own_time() const { return !keys().time_col.value_or("").empty(); }
  bool is_time(const Column& each) const {
    return has_own_time() && lower(each.name) == lower(*keys().time_col);
  }
  /// Throws Error if it has no such column.
  Column& column(const std::string& wanted);
  /// "orders.customer_id", in quotes.
  std::string quoted(const std::string& column_name) const {
    return quote(name + '.' + column_name);
  }
  /// Runs `action`, and puts the table's name before its errors and its notes.
  void use(const auto& action) {
    for (const std::string& each : naming(source.shown, [&] { return collect_notes(action); }))
      note(notes, "in ", quote(name), ", ", each);
  }
};

using RelatedTables = std::map<std::string, RelatedTable>;

/// Fills Reading::dataset, with its split, and Encoding::database.
void read_database(Reading& reading);
/// Its first two steps.
RelatedTables read_settled_tables(Reading& reading);
/// Throws Error unless Dataset::database keeps its contracts.
void validate_database(const Dataset& dataset);

// The first step.

/// Reads the cells of the tables that the model has, or with no model of all that are not ignored.
/// `given` is the user's schema. At most one table is `labelled`.
RelatedTables read_related_tables(std::vector<TableSource> sources,
                                  const std::vector<TableKeys>& given, Reading& reading);
/// Adds a table that has no file.
RelatedTable& add_table_from_keys(const std::string& name, RelatedTables& tables);

// The second step.

/// Completes each table's keys and time, gives those columns their roles, and leaves out the tables
/// that are not joined to the labelled one. Throws Error, with the schema as YAML, in any doubt.
void settle_schema(RelatedTables& tables, Reading& reading);
void find_keys(RelatedTables& tables);
/// Call it once the keys are found.
void find_times(RelatedTables& tables);
/// What the table's column of times holds, or none if it has no value.
TimeScale scale_of_times(RelatedTable& table);
bool has_calendar_times(RelatedTables& tables);
/// Adds the doubts that matter only if the labels have times, or may have. Call it once `dated` is
/// set.
void doubt_times(const RelatedTable& labelled, RelatedTables& tables);
inline constexpr const char* kUnreadTimes =
    " its cells cannot be read as times: write them as dates such as 2024-01-31, or give "
    "'time_col: null' if they are no times";
/// Sets RelatedTable::dated.
void mark_dated_tables(RelatedTables& tables);
bool is_referred_to(const RelatedTable& table, const RelatedTables& tables);

// The third step.

void build_database(RelatedTables& tables, Reading& reading);
/// Fills `referred`, `hashes`, the rows of the tables that have no file, and the `ids` of those
/// that are labelled or referred to.
void join_tables(RelatedTables& tables);
/// Fills each dated table's `times`, and returns those at which the labelled rows are asked about.
std::vector<double> read_row_times(RelatedTables& tables, const DatabaseEncoding& encoding);
/// Gives the data set the ids, the labels and the split of the labelled table's rows, and
/// `database` their cells and the end of training.
void read_items(RelatedTable& table, Database& database, Reading& reading);
/// Fills the table's features. Its rows before `training_end`, and those that `split` trains on,
/// decide what each column becomes, and `reach` which wide ones tell anything.
void encode_related_table(RelatedTable& table, double training_end, std::span<const Split> split,
                          bool is_database_dated, LabelReach& reach);

}  // namespace cugat
