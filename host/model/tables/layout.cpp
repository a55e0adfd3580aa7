#include "host/model/tables/layout.h"

#include <algorithm>

#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/model/names.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "host/model/tensors.h"

namespace cugat {
namespace {

constexpr Index kMaxTableColumns = 4096;

std::vector<Direction> directions_of(const Schema& schema) {
  std::vector<Direction> directions;
  for (Index number = 0; const RelationReading& relation : schema.relations) {
    directions.push_back({number++, relation.from, relation.to, relation.most_of_from});
    directions.push_back({number++, relation.to, relation.from, relation.most_of_to});
  }
  std::erase_if(directions,
                [&](const Direction& each) { return schema.tables[each.source].questions; });
  std::ranges::stable_sort(directions, {}, &Direction::target);
  return directions;
}

void check_tables_and_relations(const Schema& schema) {
  const auto is_table = [&](Index table) {
    return table >= 0 && table < std::ssize(schema.tables);
  };
  if (!is_table(schema.labelled)) fail("the schema has no table ", schema.labelled, " to predict");
  std::int64_t inputs = 0;
  for (const TableReading& table : schema.tables) {
    naming(quote(table.name), [&] {
      check_scaling(table.scaling, static_cast<Index>(table.feature_names.size()));
      if (table.scaling.mean.size() != table.feature_names.size())
        fail("the table has features, but not their scaling");
    });
    inputs += feature_inputs(table);
  }
  if (inputs > kMaxFeatures)
    fail("the tables make ", inputs, " inputs, and the limit is ", kMaxFeatures);
  for (const RelationReading& relation : schema.relations) {
    if (!is_table(relation.from) || !is_table(relation.to) ||
        std::min(relation.most_of_from, relation.most_of_to) < 1)
      fail("the schema's relation ", quote(relation.name), " is damaged");
  }
}

void refuse_for_tables(bool asked, const std::string& option) {
  if (asked) fail(option, " is for one graph, and this data is related tables");
}

}  // namespace

TableLayout::TableLayout(const Schema& schema, int hops)
    : depth(hops), directions(directions_of(schema)), sets{{schema.labelled}} {
  const bool trees = !schema.fanout.empty();
  for (Index target = 0; target < std::ssize(sets) && sets[target].hop < depth && fits();
       ++target) {
    const Set set = sets[target];
    const auto [first, end] = directions_into(set.table);
    for (Index index = first; index < end; ++index) {
      const Direction& direction = directions[index];
      Edges edges{index, target, static_cast<Index>(sets.size())};
      if (!trees) {
        edges.source_set = static_cast<Index>(
            std::ranges::find(sets, direction.source, &Set::table) - sets.begin());
        if (edges.source_set == std::ssize(sets)) sets.push_back({direction.source, set.hop + 1});
        bundles.push_back(edges);
        continue;
      }
      const bool leads_back = set.reached_by >= 0 && !direction.reverse() &&
                              schema.relations[direction.relation()].is_key &&
                              directions[set.reached_by].number == direction.number + 1;
      if (leads_back) continue;
      const Index asked = schema.fanout[set.hop];
      edges.fanout = asked == kAllNeighbours ? direction.most : std::min(asked, direction.most);
      sets.push_back({direction.source, set.hop + 1, set.per_seed * edges.fanout, index});
      tree_rows += sets.back().per_seed;
      bundles.push_back(edges);
    }
  }
}

Index TableLayout::sets_within(int hops) const {
  return static_cast<Index>(std::ranges::upper_bound(sets, hops, {}, &Set::hop) - sets.begin());
}

Index TableLayout::bundles_within(int hops) const {
  return static_cast<Index>(
      std::ranges::lower_bound(bundles, sets_within(hops), {}, &Edges::target_set) -
      bundles.begin());
}

std::pair<Index, Index> TableLayout::directions_into(Index table) const {
  const auto [first, end] = std::ranges::equal_range(directions, table, {}, &Direction::target);
  return {static_cast<Index>(first - directions.begin()),
          static_cast<Index>(end - directions.begin())};
}

Index feature_inputs(const TableReading& table) {
  return scaled_count(table.scaling, static_cast<Index>(table.feature_names.size())) +
         static_cast<Index>(table.scaling.node_ids.size());
}

Index context_inputs(const Schema& schema, const TableLayout& layout, Index table) {
  const auto [first, end] = layout.directions_into(table);
  return end - first + (schema.tables[table].dated ? 2 : 1);
}

void check_schema(const Model& model) {
  if (!model.blocks || model.readout != Readout{})
    fail("only the general model reads related tables, and it predicts their rows");
  const Preprocessing& input = model.preprocessing;
  refuse_for_tables(is_fixed(model.attention), "--attention " + name_of(model.attention));
  if (model.blocks->label_inputs && !model.schema->fanout.empty()) {
    fail("--label-inputs needs the whole database in each step, so no times and no fan-out; give ",
         "earlier outcomes as a table, dated when they became known");
  }
  refuse_for_tables(input.node_vectors, "--node-vectors");
  refuse_for_tables(model.edges.directions, "--bidirectional");
  refuse_for_tables(input.directed, "--directed");
  refuse_for_tables(input.hops != 1, "--hops");
  refuse_for_tables(input.normalization != Normalization::ranks,
                    "--normalize " + name_of(input.normalization));

  const std::int64_t columns = std::int64_t{model.blocks->heads} * padded(model.blocks->width);
  if (columns > kMaxTableColumns) {
    fail("over related tables a block may be ", kMaxTableColumns,
         " wide, with each head padded to a multiple of ", kWidthMultiple, ", not ", columns);
  }

  const Schema& schema = *model.schema;
  check_tables_and_relations(schema);
  if (model.blocks->label_inputs && schema.tables[schema.labelled].questions)
    fail("--label-inputs needs the labels in a table that other rows see, and not in questions");
  if (schema.fanout.empty()) {
    if (std::ranges::any_of(schema.tables, &TableReading::dated))
      fail("tables with times need a fan-out, since each labelled row sees rows of its own");
  } else if (std::ssize(schema.fanout) != model.blocks->depth) {
    fail("a depth of ", model.blocks->depth, " needs as many fan-outs, not ", schema.fanout.size());
  }
  for (const Index fanout : schema.fanout) {
    if (fanout < 1 && fanout != kAllNeighbours)
      fail("for related tables a fan-out must be 1 or more, or all, not ", fanout);
  }
  if (!TableLayout(model).fits()) {
    fail("a labelled row's tree may have ", TableLayout::kMaxTreeRows, " rows along ",
         TableLayout::kMaxSets, " paths, and this one has more; lower --fanout or --depth");
  }
}

}  // namespace cugat
