// Taking the columns of any table through the steps from cells to features.
#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/columns/smiles.h"

namespace cugat {
namespace {

/// Puts the columns in the order of the earlier encoding, and those that it lacks after them.
void order_as_earlier(RowSet& table) {
  if (table.earlier.columns.empty()) return;
  std::map<std::string, std::size_t> ranks;
  for (const ColumnEncoding& column : table.earlier.columns)
    ranks.emplace(column.name, ranks.size());
  std::ranges::stable_sort(table.columns, {}, [&](const Column& column) {
    const auto found = ranks.find(column.name);
    return found == ranks.end() ? ranks.size() : found->second;
  });
}

/// Notes what became of the columns, unless the user or the model decided it.
void note_columns(const RowSet& table) {
  std::map<std::string, Names> ignored, kinds;
  Names with_gaps;
  std::int64_t gaps = 0;
  for (const Column& column : table.columns) {
    if (is_feature(column.role) && column.missing > 0) {
      with_gaps.push_back(column.name);
      gaps += column.missing;
    }
    if (column.chosen || (column.replayed && !table.replays_itself) || is_unnamed(column.name))
      continue;
    if (column.role == Role::ignored) ignored[column.reason].push_back(column.name);
    if (column.role == Role::category) kinds["categories"].push_back(column.name);
    if (column.role == Role::list) kinds["lists"].push_back(column.name);
    if (column.role == Role::vector) kinds["vectors"].push_back(column.name);
    if (column.role == Role::date) kinds["dates"].push_back(column.name);
    if (column.role == Role::time) kinds["times of day"].push_back(column.name);
    if (column.role == Role::duration) kinds["durations, in seconds"].push_back(column.name);
    if (column.role == Role::emptiness)
      kinds["names or free text, and kept only which cells are empty"].push_back(column.name);
  }
  for (const auto& [reason, names] : ignored) {
    note(table.notes, "left out ", quote_list(names), ": ", reason);
  }
  for (const auto& [kind, names] : kinds) {
    note(table.notes, "took ", quote_list(names), " as ", kind, "; see --column");
  }
  if (gaps > 0) {
    note(table.notes, "found ", counted(gaps, "missing value"), " in ", quote_list(with_gaps));
  }
}

/// Points out an option's name that the nodes lack. It is refused only once the edges lack it too,
/// but if a column is refused before that, the name may have been meant for it.
std::string hint_of_a_typo(const Names& header, const ReadOptions& options) {
  const auto hint = [&](const std::string& name, const char* option) {
    return text("; in this table no column is named ", quote(name), " (see ", option, ')');
  };
  for (const std::string& name : options.ignored_columns) {
    if (!find_column(header, {name})) return hint(name, "--ignore-column");
  }
  for (const auto& [name, kind] : options.column_kinds) {
    if (!find_column(header, {name})) return hint(name, "--column");
  }
  return "";
}

void encode_columns(RowSet& set, TableEncoding& encoding) {
  order_as_earlier(set);
  note_smiles_columns(set);
  encode_features(set, encoding.decimal_mark.value_or(DecimalMark::point),
                  encoding.date_order.value_or(DateOrder::day_first));
  note_columns(set);
  encoding.columns.assign(set.columns.begin(), set.columns.end());
}

}  // namespace

TableEncoding settle_notation(const RowSet& set, std::optional<DecimalMark> if_in_doubt) {
  TableEncoding encoding{.date_order = set.options.date_order};
  if (set.delimiter) encoding.decimal_mark = set.options.decimal_mark;
  if (set.delimiter && !encoding.decimal_mark) {
    encoding.decimal_mark = settle_decimal_mark(set.decimal_marks, *set.delimiter,
                                                set.earlier.decimal_mark, if_in_doubt, set.notes);
  }
  if (!encoding.date_order)
    encoding.date_order = settle_date_order(set.date_orders, set.earlier.date_order);
  return encoding;
}

TableEncoding encode_table(RowSet& set, std::optional<DecimalMark> if_in_doubt) {
  infer_kinds(set);
  TableEncoding encoding = settle_notation(set, if_in_doubt);
  encode_columns(set, encoding);
  return encoding;
}

TableEncoding encode_labelled_table(NodeSet& nodes) {
  try {
    infer_kinds(nodes);
  } catch (const Error& error) {
    fail(error.what(), hint_of_a_typo(names_of(nodes.columns), nodes.options));
  }
  TableEncoding encoding = read_label_columns(nodes);
  leave_out_spelled_roles(nodes, nodes.ids, nodes.class_names);
  encode_beside_labels(nodes, encoding);
  return encoding;
}

void encode_beside_labels(NodeSet& nodes, TableEncoding& encoding) {
  Names labels;
  for (const std::size_t at : nodes.label_columns) labels.push_back(nodes.columns[at].name);
  encode_columns(nodes, encoding);
  // The labels keep their order among themselves, which is that of the model's outputs.
  auto label = labels.begin();
  for (ColumnEncoding& column : encoding.columns) {
    if (column.role == Role::label) column = *nodes.find(*label++);
  }
}

}  // namespace cugat
