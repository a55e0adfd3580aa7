#include "host/data/database/schema_yaml.h"

#include <yaml-cpp/yaml.h>

#include <set>

#include "host/io/context.h"
#include "host/io/input_file.h"
#include "host/io/limits.h"
#include "host/io/number_reader.h"
#include "host/io/strings.h"

namespace cugat {
namespace {

[[noreturn]] void fail_at_node(const YAML::Node& node, const auto&... parts) {
  fail("line ", std::max(node.Mark().line, 0) + 1, ": ", parts...);
}

/// A scalar's text, or nothing for null.
std::string name_in(const YAML::Node& node, std::string_view what) {
  if (node.IsNull()) return "";
  if (!node.IsScalar() || !is_utf8(node.Scalar()))
    fail_at_node(node, "expected one name as ", what);
  return node.Scalar();
}

bool flag_in(const YAML::Node& node, const std::string& field) {
  const std::optional<bool> flag = read_boolean(node.IsScalar() ? node.Scalar() : "");
  if (!flag) fail_at_node(node, "expected true or false as ", field);
  return *flag;
}

/// Calls visit(name, value) for each entry of a mapping of up to `most`, of which null has none.
void for_each_entry(const YAML::Node& node, std::string_view what, std::size_t most,
                    const auto& visit) {
  if (node.IsNull()) return;
  if (!node.IsMap()) fail_at_node(node, "expected ", what);
  if (node.size() > most)
    fail_at_node(node, "it has ", node.size(), " entries, and the limit is ", most);
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string name = name_in(entry.first, "a key");
    if (name.empty()) fail_at_node(entry.first, "a name is empty");
    if (!seen.insert(lower(name)).second) fail_at_node(entry.first, quote(name), " is given twice");
    visit(name, entry.second);
  }
}

TableKeys keys_in(const std::string& table, const YAML::Node& fields) {
  TableKeys keys{table};
  const auto add_key = [&](const std::string& column, const YAML::Node& target) {
    const std::string name = name_in(target, "the table of a key");
    if (name.empty()) fail_at_node(fields, "the key ", quote(column), " names no table");
    keys.fkeys->push_back({column, name});
  };
  const auto set_field = [&](const std::string& field, const YAML::Node& value) {
    if (field == "pkey") {
      keys.pkey = name_in(value, "pkey; a composite key is not read, so give null");
    } else if (field == "time_col") {
      keys.time_col = name_in(value, "time_col");
    } else if (field == "fkeys") {
      keys.fkeys.emplace();
      for_each_entry(value, "fkeys such as {customer_id: customers}", kMaxKeysInTable, add_key);
    } else if (field == "from_keys" || field == "ignore") {
      (field == "ignore" ? keys.ignore : keys.from_keys) = flag_in(value, field);
    } else if (field == "timeless") {
      keys.timeless = flag_in(value, field);
    } else {
      fail_at_node(fields,
                   "expected pkey, fkeys, time_col, timeless, from_keys or ignore, but found ",
                   quote(field));
    }
  };
  for_each_entry(fields, "a table's pkey, fkeys and time_col", kMaxKeysInTable, set_field);
  if (keys.from_keys && fields.size() > 1)
    fail_at_node(fields, quote(table), " is made from keys, so it can have no other field");
  return keys;
}

void check_schema_size(const std::string& yaml) {
  if (yaml.size() > kMaxSchemaBytes)
    fail("it is longer than the limit of ", kMaxSchemaBytes, " bytes");
}

void emit_column(const char* field, const std::optional<std::string>& column, YAML::Emitter& out) {
  if (!column) return;
  out << YAML::Key << field << YAML::Value;
  column->empty() ? out << YAML::Null : out << *column;
}

void emit_keys(const TableKeys& keys, YAML::Emitter& out) {
  if (keys.ignore || keys.from_keys) {
    out << YAML::Key << (keys.ignore ? "ignore" : "from_keys") << YAML::Value << true;
    return;
  }
  emit_column("pkey", keys.pkey, out);
  if (keys.fkeys) {
    out << YAML::Key << "fkeys" << YAML::Value << YAML::Flow << YAML::BeginMap;
    for (const ForeignKey& key : *keys.fkeys)
      out << YAML::Key << key.column << YAML::Value << key.table;
    out << YAML::EndMap;
  }
  emit_column("time_col", keys.time_col, out);
  if (keys.timeless) out << YAML::Key << "timeless" << YAML::Value << true;
}

}  // namespace

std::vector<TableKeys> read_schema(const std::string& yaml) {
  check_schema_size(yaml);
  std::vector<TableKeys> schema;
  const auto add = [&](const std::string& table, const YAML::Node& fields) {
    schema.push_back(keys_in(table, fields));
  };
  const auto read_part = [&](const std::string& part, const YAML::Node& tables) {
    if (part != "tables") fail("expected 'tables:' at the top, but found ", quote(part));
    for_each_entry(tables, "a table's name and a colon", kMaxTables, add);
  };
  try {
    for_each_entry(YAML::Load(yaml), "'tables:' at the top", kMaxTables, read_part);
  } catch (const YAML::Exception& error) {
    fail("line ", std::max(error.mark.line, 0) + 1, ": it is not YAML: ", quote(error.msg));
  }
  return schema;
}

std::vector<TableKeys> read_given_schema(const LoadOptions& options) {
  if (options.schema_file.empty())
    return naming("the schema", [&] { return read_schema(options.schema); });
  if (!options.schema.empty()) fail("expected a schema as a file or as text, but got both");
  return naming(options.schema_file, [&] {
    std::string yaml;
    for (InputFile file(options.schema_file); file.read_more(yaml);) check_schema_size(yaml);
    return read_schema(yaml);
  });
}

std::string write_schema(const std::vector<TableKeys>& schema) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  out << YAML::BeginMap << YAML::Key << "tables" << YAML::Value << YAML::BeginMap;
  for (const TableKeys& keys : schema) {
    out << YAML::Key << keys.name << YAML::Value << YAML::BeginMap;
    emit_keys(keys, out);
    out << YAML::EndMap;
  }
  out << YAML::EndMap << YAML::EndMap;
  return out.c_str();
}

std::vector<TableKeys> schema_of(const DatabaseEncoding& encoding) {
  std::vector<TableKeys> schema;
  schema.reserve(encoding.tables.size() + encoding.ignored.size());
  for (const RelatedEncoding& table : encoding.tables) schema.push_back(table.keys);
  for (const std::string& name : encoding.ignored) schema.push_back({.name = name, .ignore = true});
  return schema;
}

}  // namespace cugat
