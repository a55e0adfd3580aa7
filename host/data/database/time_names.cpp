#include "host/data/database/time_names.h"

#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_names.h"

namespace cugat {
namespace {

/// Less their blanks and underscores.
constexpr std::string_view kGenericTimes =
    "date time datetime timestamp ts created createdat createdon createddate createdtime "
    "createdutc createdate createtime creationdate creationtime datecreated eventdate eventtime "
    "asof asofdate";
constexpr std::string_view kTimeSuffixes = "date time datetime timestamp ts at";
/// These say that a column is a time, and not of what.
constexpr std::string_view kNeutralTimeWords =
    "date time datetime timestamp ts dt t at on of when day week month period unix unixtime unixts "
    "epoch utc local ms key id datum fecha";
constexpr std::string_view kOriginWords =
    "created creation added inserted recorded logged occurred event signup signedup registered "
    "registration join joined enrolled opened start started placed order ordered purchase "
    "purchased transaction invoice sale visit sent posted published submitted issued cutoff "
    "snapshot asof prediction observation observed";
constexpr std::string_view kPeriodWords = "date day week month quarter period step tick";
constexpr std::string_view kDurationWords =
    "runtime lifetime overtime uptime downtime playtime fulltime parttime";
constexpr std::string_view kEndingWords =
    "last latest current final update updated modified changed edited closed close end ended until "
    "expiry expires expiration deleted cancelled canceled churn churned due finished completed "
    "resolved terminated death died outcome accepted";
constexpr std::string_view kLaterEvents =
    "return returned refund refunded cancellation cancelation cancel cancelled canceled chargeback "
    "dispute complaint reversal repayment termination closure deletion unsubscribe churned "
    "renewal discharge readmission death outcome resolution delivery shipment";

bool has_word_of(const Names& words, std::string_view wanted) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return is_one_of(word, wanted); });
}

/// Whether the word is such as "rated" or "review", for the table "ratings" or "user_reviews".
bool shares_stem(std::string word, const std::string& table) {
  if (word.ends_with("ed")) word.resize(word.size() - 2);
  const Names words = words_of(table);
  return word.size() >= 3 && !words.empty() && words.back().starts_with(word);
}

}  // namespace

bool is_generic_time(const std::string& column, const std::string& table) {
  const Names words = words_of(column);
  return is_one_of(joined_words(words), kGenericTimes) ||
         (words.size() > 1 && is_one_of(words.back(), kTimeSuffixes) &&
          names_table(std::span(words).first(words.size() - 1), table));
}

bool names_an_origin(const std::string& column, const std::string& table) {
  Names words = words_of(column);
  std::erase_if(words, [](const std::string& word) { return is_one_of(word, kNeutralTimeWords); });
  const std::string rest = joined_words(words);
  return rest.empty() || is_one_of(rest, kOriginWords) || shares_stem(rest, table);
}

bool may_name_time(const std::string& column) {
  return speaks_of_time(column) || is_one_of(joined_words(words_of(column)), kGenericTimes);
}

bool names_a_birth(const std::string& column, const std::string& table) {
  return has_word_of(words_of(column), "dob birth born birthday birthdate dateofbirth") &&
         !has_word_of(words_of(table), "birth births deliveries");
}

bool hints_at_time(const std::string& column) {
  const Names words = words_of(column);
  const std::string whole = joined_words(words);
  if (words.empty() || has_word_of(words, "is has per of") || is_one_of(whole, kDurationWords))
    return false;
  return has_word_of(words, kPeriodWords) || whole.ends_with("time") ||
         whole.ends_with("timestamp") || is_one_of(whole, "t when yearmonth") ||
         (words.size() > 1 && is_one_of(words.back(), "at on ts dt"));
}

bool names_years(const std::string& column) { return lower(column) == "year"; }

bool speaks_of_an_ending(const std::string& name) {
  return has_word_of(words_of(name), kEndingWords);
}

bool speaks_of_a_later_event(const std::string& name) {
  return std::ranges::any_of(
      words_of(name), [](const std::string& word) { return is_table_of_any(word, kLaterEvents); });
}

}  // namespace cugat
