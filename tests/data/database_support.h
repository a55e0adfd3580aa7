// Looking into related tables by the names of their tables, rows and features.
#pragma once

#include "cugat/database.h"
#include "tests/data/support.h"

namespace cugat::test {

/// Customers, their orders of products, and dated questions about them.
Files shop_files();

/// Throws if there is no such table.
const DatabaseTable& table_named(const Dataset& dataset, const std::string& name);
Strings table_names(const Dataset& dataset);

/// Each relation with its table of targets, as in "orders.customer_id>customers".
Strings relations_of(const Dataset& dataset);
/// A relation's pairs by id, such as "line 2>ann", in the order of their text.
Strings pairs_of(const Dataset& dataset, const std::string& relation);

/// A row's features that are not 0, as in "age 34, town=Oslo 1".
std::string features_in(const DatabaseTable& table, Index row);
Index row_named(const DatabaseTable& table, const std::string& id);
std::string features_in(const Dataset& dataset, const std::string& table, const std::string& id);
double time_in_table(const Dataset& dataset, const std::string& table, const std::string& id);

/// All that a model can see before `end`, in order and with no line numbers.
std::string visible_before(const Dataset& dataset, double end = 1e300);

std::string yaml_of(const Dataset& dataset);
/// Loads the files, and validates them.
Dataset load_tables(const Files& files, const LoadOptions& options = {});
/// Expects a refusal that holds `fragment` and shows a schema, and returns that.
std::string expect_doubt(const Files& files, const std::string& fragment);

}  // namespace cugat::test
