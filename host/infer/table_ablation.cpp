#include "host/infer/table_ablation.h"

#include "host/infer/members.h"
#include "host/infer/table_inference.h"
#include "host/io/strings.h"
#include "host/model/device.h"
#include "host/model/values.h"
#include "host/tasks/calibration.h"
#include "host/tasks/prediction_task.h"

namespace cugat {
namespace {

/// For each table that the model reads, the layout's directions that bring it in. A table of two
/// keys is its relation.
std::map<std::string, std::vector<bool>> directions_by_table(const Schema& schema,
                                                             const TableLayout& layout) {
  std::map<std::string, std::vector<bool>> tables;
  for (std::size_t index = 0; index < layout.directions.size(); ++index) {
    const Direction& direction = layout.directions[index];
    if (std::ranges::count(layout.sets, direction.target, &TableLayout::Set::table) == 0) continue;
    const auto add = [&](const std::string& name) {
      tables.try_emplace(name, layout.directions.size()).first->second[index] = true;
    };
    if (direction.source != schema.labelled) add(schema.tables[direction.source].name);
    if (const RelationReading& relation = schema.relations[direction.relation()]; !relation.is_key)
      add(relation.name);
  }
  return tables;
}

}  // namespace

std::vector<Baseline> score_without_each_table(const Model& model, const Dataset& dataset,
                                               const PredictOptions& options) {
  const std::unique_ptr<PredictionTask> task = task_for(dataset);
  const Split part = task->examples(Split::test) > 0 ? Split::test : Split::validation;
  const std::vector<Index> items = items_in(dataset, part);
  if (items.empty()) return {};

  const Network network = network_of(model);
  const PreparedData prepared = task->prepare(model, options.execution, InputUse::gathered);
  DeviceInfo device;
  const std::unique_ptr<Engine> engine = open_engine(options.execution, device);
  const Buffer<float> parameters =
      engine->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
  const Inference inference{*engine, prepared, network, options, {.parameters = parameters.data()}};
  TableInference tables(*engine, prepared, network);

  std::vector<Baseline> scores;
  for (const auto& [name, directions] :
       directions_by_table(*model.schema, network.tables->layout)) {
    tables.stored().hide(*engine, directions);
    Prediction prediction;
    infer_members(inference, model, prediction, [&](const Inference& member, Prediction& into) {
      tables.infer(member, items, into);
    });
    calibrate(prediction.logits, model.calibration);
    scores.push_back(
        {.key = "without_" + name,
         .name = "without",
         .description = "without " + quote(name),
         .split = part,
         .metrics = evaluate_calibrated(prediction.logits, prepared.labels.select(items),
                                        prepared.scale, model.calibration),
         .table = name});
  }
  return scores;
}

}  // namespace cugat
