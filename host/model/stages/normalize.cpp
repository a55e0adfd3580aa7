#include "host/model/stages/stages.h"
#include "host/model/tables/table_plan.h"

namespace cugat {
namespace {

RowCount rows_updated_by(const PassBuilder& pass, std::size_t layer) {
  const std::optional<TableBatch>& tables = pass.batch.tables;
  return tables ? RowCount(tables->plan->layers[layer].rows) : pass.graph(layer).target_rows();
}

}  // namespace

Stage normalize_stage(TensorTable& table, const std::string& name, const Heads& heads,
                      std::optional<std::size_t> next_layer) {
  const Parameter weight =
      table.add({.name = name + ".weight", .outputs = heads, .constant = 1.0F});
  const Parameter bias = table.add({name + ".bias", heads});
  return {name, [=](PassBuilder& pass, const Activations& input) {
            const RowCount rows = input.rows;
            const Index columns = input.columns();
            Activations output = pass.output(rows, heads, input);
            // Only a backward pass needs the stream as each stage saw it. Its gradient is always
            // one array.
            if (!input.has_stream || pass.training()) output.stream = pass.lasting(rows, columns);
            if (!input.has_stream && pass.training())
              output.stream_gradient = pass.lasting(rows, columns);
            output.has_stream = true;

            const Normalize op{.rows = rows,
                               .columns = columns,
                               .features = heads.columns(),
                               .branch = input.values,
                               .earlier = input.stream,
                               .weight = pass.value(weight),
                               .bias = pass.value(bias),
                               .stream = output.stream,
                               .normalized = output.values,
                               .statistics = pass.lasting<RowStatistics>(rows)};
            pass.forward(op);
            if (!pass.training()) return output;
            pass.backward(NormalizeBackward{
                .forward = op,
                .grad_normalized = output.gradient,
                .grad_stream = output.stream_gradient,
                .carried_rows = next_layer ? rows_updated_by(pass, *next_layer) : RowCount{},
                .grad_branch = input.gradient,
                .grad_weight = pass.gradient(weight),
                .grad_bias = pass.gradient(bias)});
            return output;
          }};
}

}  // namespace cugat
