#pragma once

#include <cstdint>
#include <string_view>

#include "cugat/database.h"
#include "host/data/sets.h"

namespace cugat {

/// Validates all but mapped features, which their reader has checked.
void validate_loaded(const Dataset& dataset);

void check_size(const auto& values, std::int64_t expected, std::string_view things) {
  if (std::ssize(values) != expected) {
    fail("expected ", expected, ' ', things, ", but there are ", values.size());
  }
}

/// Throws Error unless `names` is empty or has `count`, all of them UTF-8.
void check_names(const Names& names, std::int64_t count, std::string_view things);

/// Throws Error unless the features of a table, which may have none, agree with its rows.
void validate_features(const DatabaseTable& table);

/// Throws Error unless the set's features, their names and their offsets agree.
void validate_features(const RowSet& set);

}  // namespace cugat
