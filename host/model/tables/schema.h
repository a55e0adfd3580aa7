// What a model takes from a database: its tables, its relations and their scaling.
#pragma once

#include "cugat/database.h"
#include "cugat/model.h"

namespace cugat {

/// The tables and relations as the training period shows them, with no features and no fan-out.
Schema outline_of(const Database& database);

/// The same with the features, which are measured on the rows of the training period.
Schema measure_schema(const Dataset& dataset);

/// Throws Error unless the database has the schema's tables and relations, in its order.
void check_matches(const Database& database, const Schema& schema);

}  // namespace cugat
