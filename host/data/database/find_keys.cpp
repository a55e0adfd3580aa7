// Finding each table's primary key, and the keys that refer to it, from names and values.
#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_cells.h"
#include "host/data/database/key_names.h"

namespace cugat {
namespace {

using TableList = std::vector<RelatedTable*>;

bool has_pkey(const RelatedTable& table) { return !table.keys().pkey.value_or("").empty(); }

std::string squeezed(const std::string& name) { return joined_words(words_of(name)); }

Names names_of_tables(const TableList& tables) {
  Names names;
  for (const RelatedTable* table : tables) names.push_back(table->name);
  return names;
}

/// Whether the user or the source makes the column a foreign key.
bool is_given_key(const RelatedTable& table, const Column& column) {
  const auto& keys = table.keys().fkeys ? table.keys().fkeys : table.source.declared.fkeys;
  return keys && std::ranges::any_of(*keys, [&](const ForeignKey& key) {
           return lower(key.column) == lower(column.name);
         });
}

/// Whether the column is called as the table's key would be: "customer_id" for "customers".
bool is_named_for(const std::string& column, const RelatedTable& table) {
  const KeyName name(column);
  const std::string whole = squeezed(column);
  if (name.marked) return names_table(name.stem, table.name);
  return (whole.ends_with("id") &&
          names_table(Names{whole.substr(0, whole.size() - 2)}, table.name)) ||
         (whole.starts_with("id") && names_table(Names{whole.substr(2)}, table.name));
}

class KeyFinder {
 public:
  explicit KeyFinder(RelatedTables& tables) : tables_(tables) {
    for (auto& [name, table] : tables) {
      if (!table.keys().from_keys) files_.push_back(&table);
    }
  }

  void find_all() {
    for (RelatedTable* table : files_) {
      if (!table->keys().pkey) take_named_pkey(*table);
    }
    // Of two tables that start with the same ids, the one named for them has the better claim.
    TableList claimants = files_;
    std::ranges::stable_sort(claimants, std::greater(), [](RelatedTable* table) {
      const Column* first = first_column(*table);
      return std::pair(first != nullptr && mentions(*table, KeyName(first->name)), table->rows());
    });
    for (RelatedTable* table : claimants) {
      if (!table->keys().pkey) table->keys().pkey = find_other_pkey(*table);
    }
    for (RelatedTable* table : files_) {
      if (!table->keys().fkeys) find_fkeys(*table);
    }
  }

 private:
  static bool mentions(const RelatedTable& table, const KeyName& name) {
    return std::ranges::any_of(words_of(table.name), [&](const std::string& word) {
      return names_table(name.stem, word);
    });
  }

  static Column* first_column(RelatedTable& table) {
    const auto first = std::ranges::find_if(table.columns, [](const Column& column) {
      return column.open && !is_unnamed(column.name);
    });
    return first == table.columns.end() ? nullptr : &*first;
  }

  /// The open columns of this name in the other tables.
  std::vector<std::pair<RelatedTable*, Column*>> namesakes(const Column& column) const {
    std::vector<std::pair<RelatedTable*, Column*>> found;
    for (RelatedTable* table : files_) {
      Column* other = table->find(column.name);
      if (other != nullptr && other != &column && other->open) found.emplace_back(table, other);
    }
    return found;
  }

  void take_named_pkey(RelatedTable& table) const {
    if (const std::optional<std::string>& declared = table.source.declared.pkey) {
      table.keys().pkey = declared;
      return;
    }
    Column *plain = nullptr, *named = nullptr;
    for (Column& column : table.columns) {
      if (!column.open) continue;
      if (KeyName(column.name).is_plain_id() && (plain == nullptr || lower(column.name) == "id"))
        plain = &column;
      if (named == nullptr && is_named_for(column.name, table) && !is_given_key(table, column))
        named = &column;
    }
    if (plain == nullptr && named == nullptr) return;
    const bool both = plain != nullptr && named != nullptr && !namesakes(*named).empty() &&
                      flaw_of_key(table, *named).empty();
    const Column& key = plain == nullptr || both ? *named : *plain;
    table.keys().pkey = key.name;
    const auto& [other, column] = both ? namesakes(key)[0] : std::pair(&table, named);
    if (both && !KeyMatch(*other, *column, index_of_column(*plain)).mostly_dangles()) {
      table.doubts.push_back(text(other->quoted(column->name), " could refer to ",
                                  table.quoted(named->name), " or to ", table.quoted(plain->name)));
    }
  }

  /// Whether the table has nothing but keys, times and labels.
  static bool is_like_questions(const RelatedTable& table) {
    return table.labelled && std::ranges::all_of(table.columns, [](const Column& column) {
             return !column.open || KeyName(column.name).marked || speaks_of_time(column.name);
           });
  }

  /// The first column, if it is unique and either says that it is an id or is referred to.
  std::string find_other_pkey(RelatedTable& table) const {
    const Column* column = first_column(table);
    if (column == nullptr || is_given_key(table, *column) || speaks_of_time(column->name))
      return "";
    const KeyName name(column->name);
    if (name.part() != KeyPart::none && !mentions(table, name) && table.columns.size() > 1 &&
        KeyName(table.columns[1].name).marked)
      return "";
    TableList named = tables_named_by(*column, name);
    std::erase(named, &table);
    if (!named.empty()) return "";
    const auto others = namesakes(*column);
    const bool is_named = is_named_by_another(table);
    if (others.empty() && !is_named) {
      // One rating by each user does not make the user the key of the ratings.
      const bool is_actor = side_named(column->name) != Side::none && !mentions(table, name);
      return name.marked && !is_actor && flaw_of_key(table, *column).empty() ? column->name : "";
    }
    if ((!is_named && is_like_questions(table)) || !flaw_of_key(table, *column).empty()) return "";
    const NodeIds ids = index_of_column(*column);
    const bool has_all = std::ranges::all_of(others, [&](const auto& other) {
      const KeyMatch match(*other.first, *other.second, ids);
      return mentions(table, name) || match.nearly_all_found();
    });
    if (!others.empty()) return has_all ? column->name : "";
    const bool is_code =
        name.marked || names_an_id(column->name) || KeyMatch(table, *column, ids).is_text();
    return is_code ? column->name : "";
  }

  /// Whether a column of another table is called as a key to this one would be.
  bool is_named_by_another(const RelatedTable& table) const {
    return std::ranges::any_of(files_, [&](const RelatedTable* other) {
      return other != &table && std::ranges::any_of(other->columns, [&](const Column& column) {
               return column.open && names_table(KeyName(column.name).stem, table.name);
             });
    });
  }

  TableList tables_where(const auto& test) const {
    TableList found = files_;
    std::erase_if(found, [&](RelatedTable* table) { return !test(*table); });
    return found;
  }

  /// The tables that a column's name points to: by all its words, or else by the last of them.
  TableList tables_named_by(const Column& column, const KeyName& name) const {
    if (name.is_plain_id()) return {};
    TableList found =
        tables_where([&](const RelatedTable& table) { return is_named_for(column.name, table); });
    if (!found.empty()) return found;
    found = tables_where([&](const RelatedTable& table) {
      return has_pkey(table) && squeezed(*table.keys().pkey) == squeezed(column.name);
    });
    Names words = name.stem;
    if (words.size() > 1 && parse_integer(words.back()) && name.marked) words.pop_back();
    for (std::span<const std::string> rest = words; found.empty() && !rest.empty();
         rest = rest.subspan(name.marked ? 1 : rest.size())) {
      found = tables_where([&](const RelatedTable& table) {
        return names_table(rest, table.name) ||
               (has_pkey(table) && std::ranges::equal(KeyName(*table.keys().pkey).stem, rest) &&
                name.marked);
      });
    }
    return found;
  }

  static std::string doubt(RelatedTable& table, const Column& column, const std::string& guess,
                           const auto&... why) {
    table.doubts.push_back(text(table.quoted(column.name), why...));
    return guess;
  }

  static std::string check_named_key(RelatedTable& table, const Column& column, bool marked,
                                     const TableList& named) {
    RelatedTable& to = *named[0];
    if (!has_pkey(to)) {
      return marked && &to != &table ? doubt(table, column, "", " seems to refer to ",
                                             quote(to.name), ", which has no key")
                                     : "";
    }
    const KeyMatch match(table, column, index_of_table(to));
    if (!marked && (match.mostly_dangles() || match.filled == 0)) return "";
    if (named.size() > 1) {
      return doubt(table, column, to.name, " could refer to any of ",
                   quote_list(names_of_tables(named)));
    }
    if (match.mostly_dangles()) {
      return doubt(table, column, to.name, " seems to refer to ", quote(to.name),
                   ", which lacks most of its values, such as ", quote(match.stray));
    }
    if (marked || match.is_text() || lower(*to.keys().pkey) == lower(column.name)) return to.name;
    return doubt(table, column, to.name, " could be a number or a key to ", quote(to.name));
  }

  /// The table of a key whose name does not say it, such as "manager_id", or nothing.
  std::string find_by_values(RelatedTable& table, const Column& column, const KeyName& name) const {
    const KeyPart part = name.part();
    bool is_text = false;
    TableList holders = tables_where([&](RelatedTable& other) {
      if (!has_pkey(other) || (&other == &table && part == KeyPart::end)) return false;
      const KeyMatch match(table, column, index_of_table(other));
      is_text = match.is_text();
      return match.nearly_all_found() || (match.filled == 0 && &other == &table);
    });
    const bool is_own = std::ranges::count(holders, &table) > 0;
    if (is_own && (part == KeyPart::parent ||
                   (part == KeyPart::superior && is_table_of_people(table.name)))) {
      if (name.marked || is_text || part == KeyPart::superior) return table.name;
      return doubt(table, column, table.name, " could be a number or a key to its own table");
    }
    const bool is_person = part == KeyPart::person || part == KeyPart::superior;
    if (!is_text) {
      std::erase_if(holders, [&](const RelatedTable* other) {
        if (part == KeyPart::superior && other == &table) return false;
        return is_person ? !is_table_of_people(other->name) : part != KeyPart::end;
      });
    }
    if (holders.empty() || holders[0]->rows() == 0) return "";
    const std::string& guess = holders[0]->name;
    const bool is_sure =
        is_text || part == KeyPart::end || (name.marked && is_table_of_everyone(guess));
    if (holders.size() == 1 && is_sure) return guess;
    return doubt(table, column, guess, " names no table, but its values are ids of ",
                 quote_list(names_of_tables(holders)));
  }

  /// Whether the column is one of two such as "source" and "target".
  static bool is_one_of_two_ends(const RelatedTable& table, const Column& column) {
    const Side side = end_named(column.name, /*loose=*/false);
    return side != Side::none && std::ranges::any_of(table.columns, [&](const Column& other) {
             const Side end = end_named(other.name, /*loose=*/false);
             return other.open && end != Side::none && end != side;
           });
  }

  /// Ids that no two rows share, such as those of another system, would join nothing.
  std::string make_table(RelatedTable& table, const Column& column, const KeyName& name) {
    const std::string kind = name.kind();
    bool is_shared = false;
    for (const RelatedTable* other : files_) {
      is_shared |= std::ranges::any_of(other->columns, [&](const Column& each) {
        const KeyName own(each.name);
        return &each != &column && own.marked && !own.stem.empty() && own.kind() == kind;
      });
    }
    if (!is_shared && side_named(column.name) == Side::none &&
        flaw_of_key(table, column, /*allows_nulls=*/true).empty())
      return "";
    for (const auto& [other, known] : tables_) {
      if (!names_table(words_of(kind), other)) continue;
      return known.keys().from_keys
                 ? other
                 : doubt(table, column, "", " could be a key, but not to ", quote(other));
    }
    note(table.notes, "no table has the ids in ", table.quoted(column.name), ", so made ",
         quote(kind), " of them");
    return add_table_from_keys(kind, tables_).name;
  }

  /// The table to which the column refers, or nothing.
  std::string find_target(RelatedTable& table, const Column& column) {
    const KeyName name(column.name);
    if (name.is_plain_id()) return "";
    if (const TableList named = tables_named_by(column, name); !named.empty()) {
      const bool marked = name.marked || is_named_for(column.name, *named[0]);
      // Such as "customer_id" beside "id", or "driverRef", is another name of the row.
      if (named[0] == &table && (!marked || is_named_for(column.name, table))) return "";
      return check_named_key(table, column, marked, named);
    }
    const KeyPart part = name.part();
    const bool may_be_key =
        part == KeyPart::end ? is_one_of_two_ends(table, column) : part != KeyPart::none;
    if (!name.marked && !may_be_key) return "";
    const std::string found = find_by_values(table, column, name);
    return found.empty() && name.marked ? make_table(table, column, name) : found;
  }

  void find_fkeys(RelatedTable& table) {
    for (const std::string& why : table.source.unusable_keys)
      table.doubts.push_back(text("in ", quote(table.name), ", ", why));
    std::vector<ForeignKey> keys = table.source.declared.fkeys.value_or(std::vector<ForeignKey>());
    std::erase_if(keys, [&](const ForeignKey& key) {
      return !table.column(key.column).open || !tables_.contains(key.table);
    });
    for (const Column& column : table.columns) {
      if (!column.open || is_given_key(table, column) ||
          lower(column.name) == lower(*table.keys().pkey) || table.is_time(column))
        continue;
      const std::string target = find_target(table, column);
      if (!target.empty()) keys.push_back({column.name, target});
      if (keys.size() > kMaxKeysInTable)
        fail(quote(table.name), " has more keys than the limit of ", kMaxKeysInTable);
    }
    table.keys().fkeys = std::move(keys);
  }

  RelatedTables& tables_;
  TableList files_;  ///< The tables that are not made from keys.
};

}  // namespace

void find_keys(RelatedTables& tables) { KeyFinder(tables).find_all(); }

}  // namespace cugat
