// The keys and times of related tables, as the YAML that `cugat info` prints and --schema reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/data/encoding.h"

namespace cugat {

/// An Error is one line, unless it goes on with this to show a schema.
inline constexpr std::string_view kSchemaInError = "\ntables:\n";

/// Throws Error, with the line, for text that is no schema.
std::vector<TableKeys> read_schema(const std::string& yaml);
/// The schema that the options give as a file or as text, or none.
std::vector<TableKeys> read_given_schema(const LoadOptions& options);

/// Leaves out what is unset. The text does not end in a line break.
std::string write_schema(const std::vector<TableKeys>& schema);

std::vector<TableKeys> schema_of(const DatabaseEncoding& encoding);

}  // namespace cugat
