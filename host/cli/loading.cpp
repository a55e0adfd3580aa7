#include "host/cli/loading.h"

#include <functional>

#include "host/data/defaults.h"
#include "host/data/encoding.h"
#include "host/model/names.h"

namespace cugat::cli {
namespace {

/// A bare state_dict holds weights alone; a file that cugat saved also says how to use them.
bool remembers_settings(const Model& model) { return !model.class_names.empty(); }

/// A model that was saved with no encoding still knows its classes, and its features were numbers.
std::string encoding_of(const Model& model) {
  if (!model.encoding.empty() || !remembers_settings(model)) return model.encoding;
  Encoding encoding{.task = model.task, .class_names = model.class_names};
  if (model.feature_names != degree_feature_names()) {
    for (const std::string& name : model.feature_names) {
      encoding.columns.push_back({.name = name, .role = Role::number});
    }
  }
  for (const std::string& name : model.edges.feature_names) {
    encoding.edge_columns.push_back({.name = name, .role = Role::number});
  }
  return write_encoding(encoding);
}

}  // namespace

Dataset load_data(const DataFlags& flags, Model* model, Console& console) {
  LoadOptions options = flags.load;
  if (model != nullptr && remembers_settings(*model)) {
    if (options.task && options.task != model->task) {
      fail("the model has --task ", name_of(model->task), ", which conflicts with --task ",
           name_of(*options.task));
    }
    options.task = model->task;
  }
  if (model != nullptr) {
    options.encoding = encoding_of(*model);
    if (!options.edge_features) options.edge_features = !model->edges.feature_names.empty();
  }
  options.on_download = std::bind_front(&Console::download, &console);
  Dataset dataset = load_dataset(flags.source, options);
  console.end_progress();
  if (flags.needs_labels && model != nullptr && model->task == Task::classes &&
      remembers_settings(*model) && dataset.outputs() == 0) {
    fail("no node of the data has one of the model's classes, ", quote_list(model->class_names));
  }
  if (model != nullptr) model->task = options.task.value_or(dataset.task);
  return dataset;
}

}  // namespace cugat::cli
