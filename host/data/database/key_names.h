// What the names of columns and tables say about keys.
#pragma once

#include <span>
#include <string>

#include "host/io/table.h"

namespace cugat {

/// The part that a key gives to the row which it names, if its name says only that.
enum class KeyPart {
  none,
  parent,    ///< A row of the same table.
  superior,  ///< A person, most likely of the same table.
  person,
  end  ///< One of two of any kind, such as the source or the winner.
};

struct KeyName {
  explicit KeyName(const std::string& column);

  /// What it names: "billing" and "customer" for "billing_customer_id". Empty for "id".
  Names stem;
  bool marked = false;  ///< Whether it says that it is an id.

  bool is_plain_id() const { return marked && stem.empty(); }
  KeyPart part() const;
  /// The name of the table that the key makes if it has none: "user" for "from_user_id".
  std::string kind() const;
};

/// Whether the words are the name of the table, or its singular or its plural.
bool names_table(std::span<const std::string> words, const std::string& table);

/// Whether `word` is one of the `words`, which blanks separate, and whether a table is named for
/// one.
bool is_one_of(std::string_view word, std::string_view words);
bool is_table_of_any(const std::string& table, std::string_view kinds);

/// Whether a row of a table so named is a person, and whether it may be any person.
bool is_table_of_people(const std::string& table);
bool is_table_of_everyone(const std::string& table);

}  // namespace cugat
