#include "host/cli/loading.h"

#include <functional>

#include "host/cli/applicable.h"
#include "host/cli/wording.h"
#include "host/data/encoding.h"
#include "host/data/load.h"
#include "host/data/migration.h"
#include "host/io/made_features.h"
#include "host/model/migration.h"
#include "host/model/names.h"

namespace cugat::cli {
namespace {

/// A bare state_dict holds weights alone; a file that cugat saved also says how to use them.
bool remembers_settings(const Model& model) {
  return !model.class_names.empty() || model.readout.level != Level::nodes;
}

/// A model that was saved with no encoding still knows its classes, and its features were numbers.
std::string encoding_of(const Model& model) {
  if (!model.encoding.empty() || !remembers_settings(model)) return model.encoding;
  Encoding encoding{.task = model.task, .class_names = model.class_names};
  if (!model.draws_by_id) migrate_encoding(encoding);
  if (!reads_listed_degrees(model) && !is_constant_alone(model.feature_names)) {
    for (const std::string& name : model.feature_names) {
      encoding.nodes.columns.push_back({.name = name, .role = Role::number});
    }
  }
  for (const std::string& name : model.edges.feature_names) {
    encoding.edges.columns.push_back({.name = name, .role = Role::number});
  }
  return write_encoding(encoding);
}

/// Makes the options read the data as the model's was read.
void follow_model(const Model& model, LoadOptions& options) {
  const Level level = model.readout.level;
  if (options.level && options.level != level) {
    fail("the model predicts ", name_of(level), ", which conflicts with ",
         options.level == Level::links ? "--task " : "--level ", name_of(*options.level));
  }
  options.level = level;
  if (remembers_settings(model)) {
    const std::string task = task_name(goal_of(model));
    if (options.task && name_of(*options.task) != task) {
      fail("the model has --task ", task, ", which conflicts with --task ", name_of(*options.task));
    }
    if (level != Level::links) options.task = model.task;
  }
  options.encoding = encoding_of(model);
  if (!options.edge_features) options.edge_features = !model.edges.feature_names.empty();
}

}  // namespace

bool has_other_split(const Model& model, const Dataset& dataset) {
  const Encoding then = read_encoding(model.encoding), now = read_encoding(dataset.encoding);
  return dataset.split_is_new || (then.has_task() && now.split_digest.empty() &&
                                  (!then.split_digest.empty() ||
                                   (dataset.splits > 1 && then.split_index != now.split_index)));
}

Dataset load_data(const DataFlags& flags, Model* model, Console& console) {
  LoadOptions options = flags.load;
  if (model != nullptr) follow_model(*model, options);
  if (options.level) check_applicable(flags, *options.level);
  options.map_features = true;
  options.on_download = std::bind_front(&Console::download, &console);
  options.on_read = std::bind_front(&Console::reading, &console);
  Dataset dataset = (flags.converts ? load_to_convert : load_dataset)(flags.source, options);
  console.end_progress();
  check_applicable(flags, dataset.level);
  if (model == nullptr || dataset.level == Level::links) return dataset;
  if (flags.needs_labels && model->task == Task::classes && remembers_settings(*model) &&
      dataset.outputs() == 0) {
    fail("no ", goal_of(dataset).noun(), " of the data has one of the model's classes, ",
         quote_list(model->class_names));
  }
  model->task = options.task.value_or(dataset.task);
  return dataset;
}

}  // namespace cugat::cli
