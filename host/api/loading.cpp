#include "host/api/loading.h"

#include <functional>

#include "host/data/encoding.h"
#include "host/data/migration.h"
#include "host/data/source.h"
#include "host/model/readout.h"

namespace cugat {
namespace {

/// Makes the options read the data as the model's was read.
void follow_model(const Model& model, const GivenOptions& given, LoadOptions& options) {
  const Level level = model.readout.level;
  if (options.level && options.level != level) {
    fail("the model predicts ", name_of(level), ", which conflicts with ",
         given.has("level") ? "--level " : "--task ", name_of(*options.level));
  }
  options.level = level;
  options.encoding = model.encoding;
  if (!options.edge_features) options.edge_features = !model.edges.feature_names.empty();
  // A bare state_dict holds weights alone; a file that cugat saved also says how to use them.
  if (model.class_names.empty() && model.readout == Readout{}) return;
  const std::string task = decodes_pairs(model) ? name_of(level) : name_of(model.task);
  if (options.task && name_of(*options.task) != task)
    fail("the model has --task ", task, ", which conflicts with --task ", name_of(*options.task));
  if (!decodes_pairs(model)) options.task = model.task;
  options.encoding = encoding_of(model);
}

void check_database_options(const Dataset& dataset, const LoadOptions& options,
                            const GivenOptions& given) {
  if (!dataset.database) return;
  const DatabaseEncoding encoding = read_encoding(dataset.encoding).database;
  if (encoding.tables.empty()) return;  // Triples.
  if (given.has("edge_features") && options.edge_features == false)
    throw UsageError(
        "--no-edge-features is not for related tables; --ignore-column leaves a column out");
  if (given.has("split_seed") && encoding.validation_start)
    throw UsageError("--split-seed is not for dated labels, which are split by time");
}

}  // namespace

Settings settings_of(const Request& request, const GivenOptions& given) {
  Settings settings = given.over(Settings{request.data, request.load});
  const LoadOptions load = with_table_names(settings.load);
  if (!request.dataset && settings.data.empty() && load.nodes_file.empty() &&
      load.edges_file.empty() && load.tables.empty() && !load.graphs_table)
    throw UsageError("DATA is missing: give cora, citeseer, pubmed, synthetic, a file or a folder");
  return settings;
}

LoadOptions with_progress(LoadOptions options, Console& console) {
  options.map_features = true;
  options.on_download = std::bind_front(&Console::download, &console);
  options.on_read = std::bind_front(&Console::reading, &console);
  return options;
}

bool has_other_split(const Model& model, const Dataset& dataset) {
  const Encoding then = read_encoding(model.encoding), now = read_encoding(dataset.encoding);
  return dataset.split_is_new || (then.has_task() && now.split_digest.empty() &&
                                  (!then.split_digest.empty() ||
                                   (dataset.splits > 1 && then.split_index != now.split_index)));
}

Dataset load_data(const Settings& settings, const GivenOptions& given, Model* model,
                  Console& console) {
  LoadOptions options = with_progress(settings.load, console);
  if (model != nullptr) follow_model(*model, given, options);
  if (options.level) given.check_level(*options.level);
  Dataset dataset = load_dataset(settings.data, options);
  console.end_progress();
  given.check_level(dataset.level);
  check_database_options(dataset, options, given);
  if (model != nullptr && !decodes_pairs(*model))
    model->task = dataset.task = options.task.value_or(dataset.task);
  return dataset;
}

}  // namespace cugat
