#include "host/cli/commands.h"
#include "host/cli/csv_output.h"
#include "host/cli/files.h"
#include "host/cli/json_output.h"
#include "host/cli/loading.h"
#include "host/cli/report/report.h"
#include "host/cli/settings.h"
#include "host/cli/wording.h"
#include "host/io/atomic_file.h"
#include "host/io/npy.h"
#include "host/io/strings.h"
#include "kernels/base/fail.h"

namespace cugat::cli {
namespace {

void write_outputs(const PredictCommand& command, const Report& report, Console& console) {
  const auto write = [&](const std::filesystem::path& path, const auto& contents) {
    if (path.empty()) return;
    write_atomically(path, contents);
    console.say("wrote", path.string());
  };
  const Dataset& dataset = report.dataset;
  const Prediction& prediction = report.prediction;
  write(command.output, [&](std::ostream& stream) {
    write_predictions(stream, dataset, report.model.task, prediction);
  });
  write(command.logits, [&](std::ostream& stream) {
    write_npy(stream, prediction.logits, dataset.nodes(), prediction.outputs);
  });
  write(command.embeddings, [&](std::ostream& stream) {
    write_npy(stream, prediction.embeddings, dataset.nodes(), prediction.embedding_width);
  });
  write(command.attention,
        [&](std::ostream& stream) { write_attention(stream, dataset, report.model, prediction); });
  write(command.report.file, [&](std::ostream& stream) { write_report(stream, report); });
}

void print_prediction(const Dataset& dataset, Task task, const Prediction& prediction,
                      Console& console) {
  console.result("predicted", counted(dataset.nodes(), "node"));
  if (prediction.train) console.result("train", describe(task, *prediction.train));
  if (prediction.validation) console.result("val", describe(task, *prediction.validation));
  if (prediction.test) console.result("test", describe(task, *prediction.test));
}

}  // namespace

std::vector<std::string> warnings_about(const Model& model, const Dataset& dataset,
                                        const Prediction& prediction) {
  std::vector<std::string> warnings;
  if (label_columns(model) > 0) {
    warnings.emplace_back(
        prediction.train
            ? "the model is shown the labels of the training nodes, so their score says nothing"
            : "the model reads the labels of the training nodes, and this data has none");
  }
  bool one_class = model.task == Task::classes && dataset.nodes() > 1 && prediction.outputs > 1;
  for (Index node = 1; one_class && node < dataset.nodes(); ++node) {
    one_class = predicted_class(prediction, node) == predicted_class(prediction, 0);
  }
  if (one_class) {
    warnings.push_back("the model predicts one class for every node: " +
                       quote(prediction.class_names[predicted_class(prediction, 0)]));
  }
  return warnings;
}

void run(const PredictCommand& command, Console& console) {
  const std::vector<NamedFile> outputs{{"--output", command.output},
                                       {"--logits", command.logits},
                                       {"--embeddings", command.embeddings},
                                       {"--attention", command.attention},
                                       {"--report", command.report.file}};
  if (check_files(command.data, {{"--model", command.model}}, outputs, command.json)) {
    console.divert_results();
  }
  Model model = load_model(command.model);
  if (!command.embeddings.empty() && model.layers.size() == 1) {
    fail("--embeddings needs a hidden layer, but ", command.model.string(), " has none");
  }
  apply(command.preprocessing, model.preprocessing);
  const Dataset dataset = load_data(command.data, &model, console);
  const std::optional<Index> report_node = find_report_node(dataset, command.report);

  PredictOptions options{.attention = !command.attention.empty() || !command.report.file.empty(),
                         .embeddings = !command.embeddings.empty()};
  apply(command.execution, options.execution);
  const Prediction prediction = predict(model, dataset, options);

  console.say("data", text(dataset.name, ": ", describe(dataset)));
  console.notes(dataset.notes);
  console.say("input", describe(model.preprocessing));
  console.say("model", describe_architecture(recipe_of(model)));
  console.device(prediction.device);
  for (const std::string& warning : warnings_about(model, dataset, prediction))
    console.say("warning", warning);
  write_outputs(command, {dataset, model, prediction, nullptr, report_node}, console);
  if (command.json) return print(to_json(dataset, model.task, prediction), console);
  if (std::ranges::all_of(outputs, [](const NamedFile& file) { return file.path.empty(); })) {
    console.say("note", "--output FILE.csv keeps the predictions");
  }
  print_prediction(dataset, model.task, prediction, console);
}

}  // namespace cugat::cli
