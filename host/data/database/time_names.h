// What the names of columns and tables say about times.
#pragma once

#include <string>

namespace cugat {

/// Whether the name says only that it is the row's time, as "date" or the "order_date" of "orders".
bool is_generic_time(const std::string& column, const std::string& table);
/// Whether it plainly says when the row came about, as "signup_date" or "rated_at" in "ratings".
bool names_an_origin(const std::string& column, const std::string& table);
/// Whether a column's name is such as "created_on", and whether it is such as "dob".
bool may_name_time(const std::string& column);
/// Not in a table of births, whose rows came about then.
bool names_a_birth(const std::string& column, const std::string& table = {});
/// Whether it is such as "week", "date_id" or "paid_on".
bool hints_at_time(const std::string& column);
bool names_years(const std::string& column);

/// Whether it is such as "last_login" or "closed".
bool speaks_of_an_ending(const std::string& name);
/// Whether it is such as "returns", which come after what they refer to.
bool speaks_of_a_later_event(const std::string& name);

}  // namespace cugat
