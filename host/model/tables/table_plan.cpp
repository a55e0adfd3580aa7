#include "host/model/tables/table_plan.h"

#include "kernels/base/runtime/limits.h"

namespace cugat {

TablePlan::TablePlan(Engine& engine, const Schema& schema, const TableTensors& tensors,
                     const std::vector<Index>& set_rows) {
  const TableLayout& layout = tensors.layout;
  place(schema, layout, set_rows);
  sets_ = engine.upload(std::vector(sets.begin(), sets.end() - 1));
  bundles_ = engine.upload(std::vector(bundles.begin(), bundles.end() - 1));
  encoder.emplace(engine, encoder_products(tensors));
  for (int block = 0; block < layout.depth; ++block) {
    const int hops = layout.depth - 1 - block;
    const Bundle& end = bundles[layout.bundles_within(hops)];
    layers.push_back({sets[layout.sets_within(hops)].first_row, end.first_source, end.first_target,
                      GroupedPlan(engine, block_products(tensors, block))});
  }
}

void TablePlan::place(const Schema& schema, const TableLayout& layout,
                      const std::vector<Index>& set_rows) {
  const auto advance = [](Index& first, std::int64_t count) {
    first = checked_index(first + count, "rows of a batch");
  };
  BatchSet next;
  for (Index index = 0; index < std::ssize(layout.sets); ++index) {
    const TableLayout::Set& set = layout.sets[index];
    const TableReading& table = schema.tables[set.table];
    next.per_seed = static_cast<Index>(set.per_seed);
    next.first_bundle = next.end_bundle;
    while (next.end_bundle < std::ssize(layout.bundles) &&
           layout.bundles[next.end_bundle].target_set == index)
      ++next.end_bundle;
    std::tie(next.first_direction, next.end_direction) = layout.directions_into(set.table);
    next.feature_columns = is_wide(table) ? 0 : padded(feature_inputs(table));
    next.context_columns = padded(context_inputs(schema, layout, set.table));
    next.dated = table.dated;
    sets.push_back(next);
    advance(next.first_row, set_rows[index]);
    next.features += std::int64_t{set_rows[index]} * next.feature_columns;
    next.context += std::int64_t{set_rows[index]} * next.context_columns;
  }
  sets.push_back(next);

  Bundle end;
  for (const TableLayout::Edges& edges : layout.bundles) {
    bundles.push_back(
        {end.first_target, end.first_source, edges.target_set, edges.direction, edges.fanout});
    advance(end.first_target, set_rows[edges.target_set]);
    advance(end.first_source, set_rows[edges.source_set]);
  }
  bundles.push_back(end);
}

std::vector<Product> TablePlan::encoder_products(const TableTensors& tensors) const {
  const Index columns = tensors.heads.padded_columns();
  std::vector<Product> products;
  for (Index index = 0; index < std::ssize(tensors.layout.sets); ++index) {
    const BatchSet& set = sets[index];
    const TableTensors::Encoder& weights = tensors.encoders[tensors.layout.sets[index].table];
    const auto add = [&](MatrixPlace input, Index inputs, const Parameter& weight) {
      products.push_back({input,
                          {kOwn, std::int64_t{set.first_row} * columns},
                          rows_of_set(index),
                          inputs,
                          columns,
                          weight.offset});
    };
    if (set.feature_columns > 0)
      add({kFeatures, set.features}, set.feature_columns, weights.features);
    add({kContext, set.context}, set.context_columns, weights.context);
  }
  return products;
}

std::vector<Product> TablePlan::block_products(const TableTensors& tensors, int block) const {
  const TableLayout& layout = tensors.layout;
  const TableTensors::Block& weights = tensors.blocks[block];
  const Index columns = tensors.heads.padded_columns();
  std::vector<Product> products;
  const auto add = [&](Index set, Array output, std::int64_t first, const Parameter& weight) {
    const bool scores =
        tensors.attention == Attention::learned && (output == kOfSources || output == kOfTargets);
    const Index outputs = scores ? tensors.heads.count : columns;
    if (!weight) return;
    products.push_back({{kRows, std::int64_t{sets[set].first_row} * columns},
                        {output, first * outputs},
                        rows_of_set(set),
                        columns,
                        outputs,
                        weight.offset,
                        scores});
  };
  const int hops = layout.depth - 1 - block;
  for (Index set = 0; set < layout.sets_within(hops); ++set)
    add(set, kOwn, sets[set].first_row, weights.own[layout.sets[set].table]);
  for (Index index = 0; index < layout.bundles_within(hops); ++index) {
    const TableLayout::Edges& edges = layout.bundles[index];
    const TableTensors::OfDirection& own = weights.directions[edges.direction];
    add(edges.source_set, kValues, bundles[index].first_source, own.values);
    add(edges.source_set, kOfSources, bundles[index].first_source, own.source);
    add(edges.target_set, kOfTargets, bundles[index].first_target, own.target);
  }
  return products;
}

}  // namespace cugat
