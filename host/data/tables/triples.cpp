#include "host/data/tables/triples.h"

#include <array>
#include <set>

namespace cugat {
namespace {

const Names kHeadNames{"head", "subject", "head_id"}, kTailNames{"tail", "object", "tail_id"};
const Names kRelationNames{"relation", "predicate", "rel", "relation_id"};

bool names_triples(const Names& cells) {
  return find_column(cells, kHeadNames) && find_column(cells, kRelationNames) &&
         find_column(cells, kTailNames);
}

/// Whether the rows have words in the middle that repeat and are no nodes, and many tails that are.
bool are_plainly_triples(const std::vector<Names>& rows, const NodeIds* ids) {
  std::array<std::set<std::string_view>, 3> values;
  for (const Names& row : rows) {
    for (std::size_t at = 0; at < values.size(); ++at) values[at].insert(row[at]);
  }
  const auto is_node = [&](std::string_view cell) {
    return ids != nullptr ? ids->find(cell).has_value() : values[0].contains(cell);
  };
  const auto known_tails = std::ranges::count_if(values[2], is_node);
  return could_be_triples(rows, ids) && values[1].size() < rows.size() && known_tails >= 2 &&
         4 * known_tails >= std::ssize(values[2]);
}

}  // namespace

std::optional<Ends> find_triples(Table& table, const NodeIds* ids, Reading& reading) {
  std::string& relation = reading.encoding.relation_column;
  if (table.find_header(names_triples)) {
    check_distinct(table);
    const Names& header = table.header();
    const std::size_t head = *find_column(header, kHeadNames),
                      tail = *find_column(header, kTailNames);
    relation = header[*find_column(header, kRelationNames)];
    reading.edges.wanted = true;
    return Ends{head, tail};
  }
  const std::vector<Names> rows = table.preview(Table::kAllRows);
  const auto has_three = [](const Names& row) { return row.size() == 3; };
  if (table.has_names() || rows.empty() || !std::ranges::all_of(rows, has_three))
    return std::nullopt;
  const bool learned = !reading.earlier.relation_column.empty();
  if (!learned && !are_plainly_triples(rows, ids)) return std::nullopt;
  // A header in words that we do not know would become a triple.
  const auto recurs = [&](const Names& row) {
    return std::ranges::find_first_of(row, rows[0]) != row.end();
  };
  if (!learned && std::none_of(rows.begin() + 1, rows.end(), recurs)) return std::nullopt;
  relation = kRelationColumn;
  reading.edges.wanted = true;
  return Ends{0, 2};
}

}  // namespace cugat
