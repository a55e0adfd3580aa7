#include "host/data/database/key_names.h"

#include "host/data/column_names.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::string_view kKeyMarks = "id uuid guid fk";
/// These end the names of keys, and of much else.
constexpr std::string_view kWeakKeyMarks = "key code no number ref sk";

KeyPart part_of_word(const std::string& word) {
  if (is_one_of(word, "parent previous prev next root replyto inreplyto")) return KeyPart::parent;
  if (is_one_of(word, "manager supervisor boss mentor reportsto referrer referredby invitedby"))
    return KeyPart::superior;
  if (is_one_of(word,
                "sender receiver recipient buyer seller owner author follower followee followed "
                "friend creator createdby assignee assignedto reviewer payer payee host guest"))
    return KeyPart::person;
  const bool is_end = is_one_of(word, "home away winner loser child") ||
                      end_named(word, /*loose=*/true) != Side::none;
  return is_end ? KeyPart::end : KeyPart::none;
}

bool is_plural_of(const std::string& plural, const std::string& noun) {
  return plural == noun + 's' || plural == noun + "es" ||
         (noun.ends_with('y') && plural == noun.substr(0, noun.size() - 1) + "ies") ||
         (noun == "person" && plural == "people") || (noun == "child" && plural == "children");
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, " "), word) > 0;
}

bool is_table_of_any(const std::string& table, std::string_view kinds) {
  return std::ranges::any_of(split(kinds, " "), [&](std::string_view kind) {
    return names_table(Names{std::string(kind)}, table);
  });
}

KeyName::KeyName(const std::string& column) : stem(words_of(column)) {
  if (stem.empty()) return;
  const auto mark = std::ranges::find_if(
      stem, [](const std::string& word) { return is_one_of(word, kKeyMarks); });
  if (mark == stem.begin()) {
    // Only a table of that name makes "id_customer" a key, for "id_verified" is none.
    marked = stem.size() == 1;
    stem.erase(mark);
  } else if (mark != stem.end()) {
    // What follows the mark, as in "team_id_home", may only tell two keys apart.
    marked = !is_one_of(stem[0], "is has") &&
             std::all_of(mark + 1, stem.end(), [](const std::string& word) {
               return word.size() == 1 || parse_integer(word) || is_one_of(word, kKeyMarks) ||
                      part_of_word(word) != KeyPart::none;
             });
    if (marked) stem.erase(mark, stem.end());
  } else if (stem.size() > 1 && is_one_of(stem.back(), kWeakKeyMarks)) {
    stem.pop_back();
  } else if (stem.size() == 1 && stem[0].ends_with("id")) {
    // Of "userid" and "grid", only the first is known to be an id.
    marked = side_named(column) != Side::none;
    if (marked) stem[0].resize(stem[0].size() - 2);
  }
}

KeyPart KeyName::part() const { return part_of_word(joined_words(stem)); }

std::string KeyName::kind() const {
  Names words = stem;
  std::erase_if(words, [](const std::string& word) { return parse_integer(word).has_value(); });
  if (words.size() > 1 && part_of_word(words[0]) != KeyPart::none) words.erase(words.begin());
  const bool is_end = words.size() == 1 && end_named(words[0], /*loose=*/true) != Side::none;
  return words.empty() || is_end ? "node" : joined_words(words, "_");
}

bool names_table(std::span<const std::string> words, const std::string& table) {
  const std::string one = joined_words(words), other = joined_words(words_of(table));
  return !one.empty() && (one == other || is_plural_of(one, other) || is_plural_of(other, one));
}

bool is_table_of_everyone(const std::string& table) {
  return is_table_of_any(table, "user person member account");
}

bool is_table_of_people(const std::string& table) {
  return is_table_of_everyone(table) ||
         is_table_of_any(table, "employee staff worker customer client player student agent");
}

}  // namespace cugat
