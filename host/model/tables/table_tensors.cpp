#include "host/model/tables/table_tensors.h"

#include "host/model/sizes.h"
#include "host/model/stages/attention_layer.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The vectors of a few ids, such as venues, must differ from the start. Otherwise the model learns
/// its labels by heart from the words before it has noticed them.
constexpr double kInputGain = 2, kVectorGain = 16;

}  // namespace

TableTensors::TableTensors(TensorTable& table, const Model& model)
    : layout(model),
      heads{model.blocks->heads, model.blocks->width},
      attention(model.attention),
      encoders(model.schema->tables.size()) {
  declare_encoders(table, *model.schema);
  if (label_inputs = label_columns(model); label_inputs > 0) {
    labels =
        table.add({.name = "labels.weight",
                   .outputs = heads,
                   .inputs = Heads{1, label_inputs},
                   .bound = kInputGain / std::sqrt(label_inputs),
                   .units = model.task == Task::regression ? Units::target_inputs : Units::none});
  }
  for (int index = 0; index < layout.depth; ++index) {
    const std::string name = text("blocks.", index);
    const int hops = layout.depth - 1 - index;
    Block block{std::vector<Parameter>(encoders.size()),
                std::vector<OfDirection>(layout.directions.size())};
    for (const TableLayout::Set& set : std::span(layout.sets).first(layout.sets_within(hops))) {
      if (!block.own[set.table])
        block.own[set.table] = declare_matrix(table, text(name, ".tables.", set.table));
    }
    const Index bundles = layout.bundles_within(hops);
    for (const TableLayout::Edges& edges : std::span(layout.bundles).first(bundles)) {
      OfDirection& own = block.directions[edges.direction];
      if (own.values) continue;
      own = declare_direction(
          table, text(name, ".directions.", layout.directions[edges.direction].number));
    }
    if (attention == Attention::gatv2 && bundles > 0)
      block.attention = table.add(attention_vector(name + ".att", {.outputs = heads}));
    blocks.push_back(std::move(block));
  }
}

void TableTensors::declare_encoders(TensorTable& table, const Schema& schema) {
  const auto matrix = [&](Index index, const char* part, Index inputs, double gain = kInputGain) {
    return table.add({.name = text("tables.", index, '.', part, ".weight"),
                      .outputs = heads,
                      .inputs = Heads{1, inputs},
                      .bound = gain / std::sqrt(inputs)});
  };
  for (const bool wide : {true, false}) {
    for (const TableLayout::Set& set : layout.sets) {
      const TableReading& reading = schema.tables[set.table];
      Encoder& encoder = encoders[set.table];
      const Index inputs = feature_inputs(reading);
      if (is_wide(reading) != wide || inputs == 0 || encoder.features) continue;
      encoder.features = matrix(set.table, "features", inputs,
                                reading.scaling.node_ids.empty() ? kInputGain : kVectorGain);
      if (!wide) continue;
      if (!sparse) sparse = encoder.features;
      encoder.first_sparse = std::exchange(sparse_inputs, sparse_inputs + padded(inputs));
    }
  }
  for (const TableLayout::Set& set : layout.sets) {
    Parameter& context = encoders[set.table].context;
    if (!context) context = matrix(set.table, "context", context_inputs(schema, layout, set.table));
  }
  encoder_size = table.trained_size();
}

Parameter TableTensors::declare_matrix(TensorTable& table, const std::string& name) const {
  return table.add(layer_matrix(name + ".weight", {.inputs = heads, .outputs = heads}));
}

TableTensors::OfDirection TableTensors::declare_direction(TensorTable& table,
                                                          const std::string& name) const {
  const auto matrix = [&](const char* part) { return declare_matrix(table, name + part); };
  // On the device this is [heads, columns], so that the scores need no padding.
  const auto scores = [&](const char* part) {
    return table.add({.name = name + part,
                      .outputs = heads,
                      .inputs = Heads{1, heads.count},
                      .bound = 1 / std::sqrt(heads.columns())});
  };
  if (attention == Attention::gatv2) return {matrix(".lin_l"), {}, matrix(".lin_r")};
  if (attention == Attention::dot)
    return {matrix(".lin_value"), matrix(".lin_key"), matrix(".lin_query")};
  return {matrix(".lin"), scores(".att_src"), scores(".att_dst")};
}

}  // namespace cugat
