#include "host/cli/loading.h"

#include <functional>

#include "host/model/names.h"

namespace cugat::cli {
namespace {

/// A bare state_dict holds weights alone; a file that cugat saved also says how to use them.
bool remembers_settings(const Model& model) { return !model.class_names.empty(); }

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
  options.on_download = std::bind_front(&Console::download, &console);
  Dataset dataset = load_dataset(flags.source, options);
  console.end_progress();
  if (model != nullptr) model->task = options.task.value_or(dataset.task);
  return dataset;
}

}  // namespace cugat::cli
