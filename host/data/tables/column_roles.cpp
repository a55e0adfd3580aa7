// Finding the header of a node table or a graph table, and its id, label, split and graph columns.
#include "host/data/column_names.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// Finds columns by name: exactly if it can, and otherwise without regard to case.
class ColumnFinder {
 public:
  ColumnFinder(const Table& file, NodeSet& nodes) : file_(file) {
    for (Column& column : nodes.columns) by_name_[lower(column.name)].push_back(&column);
  }

  /// The open column of that name, or null.
  Column* find_open(const std::string& name) const {
    const std::vector<Column*> found = all_open(name);
    const auto exact = std::ranges::find(found, name, &Column::name);
    return exact != found.end() ? *exact : found.empty() ? nullptr : found[0];
  }

  bool has(const std::string& name) const { return by_name_.contains(lower(trim(name))); }

  /// Gives `role` to the column that the user named in `option`.
  Column& choose(const std::string& name, const std::string& option, Role role) const {
    const std::string trimmed(trim(name));
    if (!has(name)) fail_no_column(file_, name, option);
    Column* column = find_open(trimmed);
    if (column == nullptr) fail("the column ", quote(trimmed), " is given two roles");
    column->choose(role);
    return *column;
  }

  /// Gives `role` to the first of `names` that is open, and returns it or null.
  Column* take_usual(const Names& names, Role role) const {
    for (const std::string& name : names) {
      const std::vector<Column*> found = all_open(name);
      if (found.size() > 1) file_.fail_here("two columns are named ", quote(name));
      if (found.empty()) continue;
      found[0]->assign(role);
      return found[0];
    }
    return nullptr;
  }

 private:
  std::vector<Column*> all_open(const std::string& name) const {
    const auto found = by_name_.find(lower(name));
    std::vector<Column*> columns = found == by_name_.end() ? std::vector<Column*>() : found->second;
    std::erase_if(columns, [](const Column* column) { return !column->open; });
    return columns;
  }

  const Table& file_;
  std::map<std::string, std::vector<Column*>> by_name_;
};

/// The names that the id column may have, the likeliest first.
Names id_names_of(const NodeSet& nodes) {
  if (nodes.of_graphs) {
    Names names = graph_column_names(nodes.options.graph_column, nodes.earlier, Role::id);
    names.insert(names.end(), {"graph id", "id"});
    return names;
  }
  if (!nodes.options.id_column.empty()) return {nodes.options.id_column};
  Names names = kUsualIdColumns;
  for (const ColumnEncoding& column : nodes.earlier.columns) {
    if (column.role == Role::id && column.chosen) names.insert(names.begin(), column.name);
  }
  return names;
}

void add_label(NodeSet& nodes, const Column& column) {
  nodes.label_columns.push_back(&column - nodes.columns.data());
}

void take_chosen(const ColumnFinder& finder, NodeSet& nodes) {
  const ReadOptions& options = nodes.options;
  const auto choose = [&](const std::string& name, const std::string& option, Role role) {
    if (!name.empty()) finder.choose(name, option, role);
  };
  choose(options.id_column, "--id-column", Role::id);
  choose(options.split_column, "--split-column", Role::split);
  if (!nodes.of_graphs) choose(options.graph_column, "--graph-column", Role::graph);
  for (const std::string& name : options.label_columns) {
    add_label(nodes, finder.choose(name, "--label-column", Role::label));
  }
  // These two may also name columns of the edges, whose encoder refuses a name that neither has.
  for (const std::string& name : options.ignored_columns) {
    if (finder.has(name)) finder.choose(name, "--ignore-column", Role::ignored);
  }
  for (const auto& [name, kind] : options.column_kinds) {
    if (finder.has(name)) finder.choose(name, "--column", role_of(kind));
  }
}

void take_id(const ColumnFinder& finder, NodeSet& nodes) {
  if (nodes.find(Role::id) != nullptr) return;
  const ColumnEncoding* earlier = nodes.earlier.find(Role::id);
  const bool was_chosen = earlier != nullptr && earlier->chosen;
  if (Column* id = finder.take_usual(id_names_of(nodes), Role::id)) {
    id->chosen = was_chosen && lower(id->name) == lower(earlier->name);
    if (was_chosen && !id->chosen) {
      note(nodes.notes, "no column is named ", quote(earlier->name), " as in training, so took ",
           quote(id->name), " as the ids");
    }
    return;
  }
  Column& first = nodes.columns[0];
  if (!first.open || !is_unnamed(first.name)) {
    fail("the id column cannot be ignored or given another role");
  }
  first.assign(Role::id);
  note(nodes.notes, "no column is named '", nodes.of_graphs ? "graph" : "id",
       "', so took the unnamed first column as the ids");
}

/// Replays the earlier roles. A table may lack any column but a feature, and with only some of the
/// label columns it has no labels.
void take_earlier(const ColumnFinder& finder, NodeSet& nodes) {
  std::map<std::string, Column*> chosen;
  for (Column& column : nodes.columns) {
    if (!column.open) chosen.emplace(lower(column.name), &column);
  }
  const bool has_split = nodes.find(Role::split) != nullptr;
  const bool has_graph = nodes.find(Role::graph) != nullptr;
  Names lacking;
  std::vector<Column*> labels;
  for (const ColumnEncoding& earlier : nodes.earlier.columns) {
    Column* column = is_unnamed(earlier.name) ? nullptr : finder.find_open(earlier.name);
    if (column == nullptr && is_feature(earlier.role)) {
      const auto found = chosen.find(lower(earlier.name));
      if (found == chosen.end()) {
        lacking.push_back(earlier.name);
      } else if (found->second->role == earlier.role) {
        found->second->replay(earlier);
        found->second->chosen = true;
      }
    }
    if (earlier.role == Role::label) labels.push_back(column);
    // Masks stay open, since they are found by their names and values together.
    const bool stays_open = earlier.role == Role::id || earlier.role == Role::label ||
                            (earlier.role == Role::split && (has_split || !earlier.chosen)) ||
                            (earlier.role == Role::graph && has_graph);
    if (column != nullptr && !stays_open) column->replay(earlier);
  }
  if (!lacking.empty()) fail("the model takes columns that the table lacks: ", quote_list(lacking));

  if (!nodes.label_columns.empty() || std::ranges::count(labels, nullptr) > 0) return;
  for (const ColumnEncoding& earlier : nodes.earlier.columns) {
    Column* column = earlier.role == Role::label ? finder.find_open(earlier.name) : nullptr;
    if (column == nullptr) continue;
    column->replay(earlier);
    add_label(nodes, *column);
  }
}

/// Whether the name is such as "label_toxic" or "label2".
bool is_one_of_several_labels(const std::string& name) {
  return lower(name).starts_with("label") && name.find_first_of("_-.: 0123456789", 5) == 5;
}

void take_usual_labels(const ColumnFinder& finder, NodeSet& nodes) {
  if (!nodes.label_columns.empty()) {
    if (Column* unused = finder.take_usual({"label"}, Role::ignored)) {
      unused->reason = "other columns are the labels";
    }
    return;
  }
  if (const Column* label = finder.take_usual({"label", "labels"}, Role::label)) {
    return add_label(nodes, *label);
  }
  if (nodes.earlier.find(Role::label) != nullptr) {
    if (!nodes.labelled) return;
    return note(nodes.notes, "it lacks a label column of the model, so the ", nodes.noun(),
                "s have no labels");
  }
  Names names;
  for (Column& column : nodes.columns) {
    if (!column.open || !is_one_of_several_labels(column.name)) continue;
    column.assign(Role::label);
    add_label(nodes, column);
    names.push_back(column.name);
  }
  if (!nodes.labelled) return;
  note(nodes.notes, names.empty() ? text("no column is named 'label', so the ", nodes.noun(),
                                         "s have no labels; --label-column names another")
                                  : "took " + quote_list(names) + " as labels");
}

}  // namespace

void find_id_header(Table& file, const NodeSet& nodes) {
  const Names id_names = id_names_of(nodes);
  const auto has_id = [&](const Names& cells) { return find_column(cells, id_names).has_value(); };
  const auto has_index = [&](const Names& cells) {
    return nodes.options.id_column.empty() && cells.size() > 1 && is_unnamed(cells[0]) &&
           !is_unnamed(cells[1]) && !parse_number(cells[1]);
  };
  if (!file.find_header(has_id) && !file.find_header(has_index)) {
    fail_no_column(file, id_names[0], nodes.of_graphs ? "--graph-column" : "--id-column");
  }
  check_distinct(file);
}

bool names_a_label(const Names& header, const NodeSet& nodes) {
  const ReadOptions& options = nodes.options;
  if (!options.label_columns.empty()) return find_column(header, options.label_columns).has_value();
  Names taken = options.ignored_columns, learned;
  for (const auto& [name, kind] : options.column_kinds) taken.push_back(name);
  for (const ColumnEncoding& column : nodes.earlier.columns) {
    (column.role == Role::label ? learned : taken).push_back(column.name);
  }
  return find_column(header, learned) || std::ranges::any_of(header, [&](const std::string& name) {
           return (find_column({"label", "labels"}, {name}) || is_one_of_several_labels(name)) &&
                  !find_column(taken, {name});
         });
}

void leave_out_labels(NodeSet& nodes) {
  for (const std::size_t at : std::exchange(nodes.label_columns, {})) {
    nodes.columns[at].ignore("a label that is not to be predicted, and so no feature");
  }
}

void assign_related_roles(const Table& file, NodeSet& table) {
  for (const std::string& name : file.header()) table.columns.emplace_back().name = name;
  const ColumnFinder finder(file, table);
  take_chosen(finder, table);
  take_earlier(finder, table);
  if (table.find(Role::split) == nullptr) finder.take_usual({"split"}, Role::split);
  take_usual_labels(finder, table);
  if (!table.labelled) leave_out_labels(table);
}

void assign_roles(Table& file, NodeSet& nodes) {
  find_id_header(file, nodes);
  for (const std::string& name : file.header()) nodes.columns.emplace_back().name = name;

  // The user's choices come first, so that they can claim a column with a usual name.
  const ColumnFinder finder(file, nodes);
  take_chosen(finder, nodes);
  take_id(finder, nodes);
  take_earlier(finder, nodes);
  if (nodes.find(Role::split) == nullptr) finder.take_usual({"split"}, Role::split);
  if (!nodes.of_graphs && nodes.find(Role::graph) == nullptr)
    finder.take_usual({"graph", "graph_id"}, Role::graph);
  take_usual_labels(finder, nodes);
  for (std::size_t at = 0; at < nodes.columns.size(); ++at) {
    if (!nodes.columns[at].open || !is_unnamed(nodes.columns[at].name)) continue;
    nodes.columns[at].ignore("no name");
    note(nodes.notes, "ignored the ", nodes.noun(), " table's column ", at + 1,
         ", which has no name");
  }
}

}  // namespace cugat
