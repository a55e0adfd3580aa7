#include "tests/data/database_support.h"

#include <iomanip>
#include <stdexcept>

#include "host/data/database/schema_yaml.h"
#include "host/data/matrices.h"

namespace cugat::test {

Files shop_files() {
  return {
      {"customers.csv", "id,age,town\nann,34,Oslo\nbob,51,Rome\neve,28,Oslo\n"},
      {"products.csv", "product_id,price\n1,2.5\n2,10\n"},
      {"orders.csv",
       "customer_id,product_id,date,count\n"
       "bob,2,2024-01-20,3\nann,1,2024-01-05,1\nann,2,2024-01-10 14:00,2\neve,1,2024-03-05,4\n"},
      {"churn.csv",
       "customer_id,date,label\n"
       "ann,2024-02-01,0\nbob,2024-02-01,1\neve,2024-03-01,1\nann,2024-04-01,0\n"}};
}

const DatabaseTable& table_named(const Dataset& dataset, const std::string& name) {
  const std::vector<DatabaseTable>& tables = dataset.database->tables;
  return tables.at(std::ranges::find(tables, name, &DatabaseTable::name) - tables.begin());
}

Strings table_names(const Dataset& dataset) {
  Strings names;
  for (const DatabaseTable& table : dataset.database->tables) names.push_back(table.name);
  return names;
}

Strings relations_of(const Dataset& dataset) {
  Strings names;
  for (const Relation& relation : dataset.database->relations)
    names.push_back(relation.name + '>' + dataset.database->tables[relation.to].name);
  return names;
}

Strings pairs_of(const Dataset& dataset, const std::string& relation) {
  const Database& database = *dataset.database;
  const std::vector<Relation>& all = database.relations;
  const Relation& found = all.at(std::ranges::find(all, relation, &Relation::name) - all.begin());
  Strings pairs;
  for (std::size_t at = 0; at < found.from_rows.size(); ++at) {
    pairs.push_back(database.tables[found.from].id(found.from_rows[at]) + '>' +
                    database.tables[found.to].id(found.to_rows[at]));
  }
  std::ranges::sort(pairs);
  return pairs;
}

std::string features_in(const DatabaseTable& table, Index row) {
  std::string list;
  for_each_in_row(table.features, row, [&](Index column, float value) {
    if (value != 0) list += text(list.empty() ? "" : ", ", table.feature_names[column], ' ', value);
  });
  return list;
}

Index row_named(const DatabaseTable& table, const std::string& id) {
  for (Index row = 0; row < table.rows; ++row) {
    if (table.id(row) == id) return row;
  }
  throw std::out_of_range(table.name + " has no row " + id);
}

std::string features_in(const Dataset& dataset, const std::string& table, const std::string& id) {
  const DatabaseTable& rows = table_named(dataset, table);
  return features_in(rows, row_named(rows, id));
}

double time_in_table(const Dataset& dataset, const std::string& table, const std::string& id) {
  const DatabaseTable& rows = table_named(dataset, table);
  return rows.times.at(row_named(rows, id));
}

std::string visible_before(const Dataset& dataset, double end) {
  const Database& database = *dataset.database;
  const auto is_seen = [&](const DatabaseTable& table, Index row) {
    return table.times.empty() || table.times[row] < end;
  };
  std::string seen;
  for (const DatabaseTable& table : database.tables) {
    seen += text(table.name, ": ", testing::PrintToString(table.feature_names),
                 testing::PrintToString(table.feature_offsets), '\n');
    for (Index row = 0; row < table.rows && is_seen(table, row); ++row) {
      seen += text(table.ids.empty() ? "" : table.ids[row], ' ', std::setprecision(17),
                   table.times.empty() ? 0 : table.times[row], ' ', features_in(table, row), '\n');
    }
  }
  for (const Relation& relation : database.relations) {
    seen += '\n' + relation.name;
    for (std::size_t at = 0; at < relation.from_rows.size(); ++at) {
      const Index from = relation.from_rows[at], to = relation.to_rows[at];
      if (is_seen(database.tables[relation.from], from) &&
          is_seen(database.tables[relation.to], to))
        seen += text(' ', from, '>', to);
    }
  }
  return seen;
}

std::string yaml_of(const Dataset& dataset) {
  return write_schema(schema_of(read_encoding(dataset.encoding).database));
}

Dataset load_tables(const Files& files, const LoadOptions& options) {
  Dataset dataset = load(files, options);
  if (!dataset.database) throw std::logic_error("the files were not read as related tables");
  validate(dataset);
  return dataset;
}

std::string expect_doubt(const Files& files, const std::string& fragment) {
  try {
    ADD_FAILURE() << "expected " << fragment << ", but read " << yaml_of(load(files));
  } catch (const Error& error) {
    const std::string message = error.what();
    EXPECT_THAT(message, testing::HasSubstr(fragment));
    return message.substr(message.find(kSchemaInError));
  }
  return "";
}

}  // namespace cugat::test
