// The command line as a C interface, which python/cugat/_library.py loads with ctypes. Python's
// keywords arrive as flags, so the two share every option and every reader.
#include <new>
#include <span>

#include "host/cli/arguments.h"
#include "host/cli/commands.h"
#include "host/cli/prediction.h"
#include "host/data/column_names.h"
#include "host/model/names.h"
#include "kernels/base/runtime/fail.h"
#include "python/trainer/tables.h"

/// Hands Python a named text or array, from any thread. Returns whether to go on.
using CugatSend = bool(const char* name, const void* data, std::size_t bytes);

namespace cugat::cli {
namespace {

/// Leaves the streams and the signals to Python.
class PythonConsole final : public Console {
 public:
  explicit PythonConsole(CugatSend* callback) : send_(callback) {}

  bool send(const char* name, std::string_view text) {
    return send_(name, text.data(), text.size());
  }

  template <class T>
  void send_array(const char* name, const std::vector<T>& values) {
    send_(name, values.data(), std::span(values).size_bytes());
  }

  /// Each text ends in a null.
  void send_texts(const char* name, Index count, const auto& text_at) {
    std::string joined;
    for (Index index = 0; index < count; ++index) (joined += text_at(index)) += '\0';
    send(name, joined);
  }

  void print(std::string_view text) override { send("output", text); }
  void progress(std::string_view line) override { send("progress", text("0 0 ", line)); }

  void begin_training() override {
    if (!send("training", "")) fail("interrupted");
  }

  bool epoch(const Progress& state, std::string_view line) override {
    return send("progress", text(state.epoch, ' ', state.finished_runs, ' ', line));
  }

 private:
  void write_result(std::string_view line) override { send("result", line); }
  void write_remark(std::string_view line) override { send("remark", line); }

  CugatSend* send_;
};

/// `cugat predict`, with arrays in place of its files.
void send_prediction(const PredictCommand& command, PythonConsole& console) {
  const Predicted result = make_prediction(command, console);
  const Model& model = result.model;
  const Dataset& dataset = result.dataset;
  const Prediction& prediction = result.prediction;

  console.notes(dataset.notes);
  for (const std::string& warning : warnings_about(model, dataset, prediction)) {
    console.send("warnings", warning);
  }
  console.send("task", name_of(model.task));
  console.send_texts("ids", dataset.nodes(), [&](Index node) { return dataset.id(node); });
  console.send("level", name_of(dataset.level));
  console.send("encoding", dataset.encoding);
  console.send_texts("class_names", prediction.outputs,
                     [&](Index output) { return prediction.class_names[output]; });
  console.send_array("logits", prediction.logits);
  console.send_array("values", prediction.values);
  console.send_array("row_offsets", prediction.graph.row_offsets);
  console.send_array("sources", prediction.graph.sources);
  for (const std::vector<float>& layer : prediction.attention) console.send_array("weights", layer);
  console.send_array("embeddings", prediction.embeddings);

  if (dataset.level == Level::graphs) {
    console.send_texts("graph_names", dataset.items(),
                       [&](Index graph) { return dataset.item_id(graph); });
    console.send_array("graph_ids", dataset.graph_ids);
    console.send_array("pooling_weights", prediction.pooling_weights);
  } else if (dataset.level == Level::links) {
    console.send_array("sides", dataset.sides);
    console.send_array("pair_sources", result.pairs.sources);
    console.send_array("pair_targets", result.pairs.targets);
    console.send_array("pair_logits", prediction.pair_logits);
    console.send_array("top_nodes", prediction.top_nodes);
    console.send_array("top_logits", prediction.top_logits);
  }
}

}  // namespace
}  // namespace cugat::cli

#pragma GCC visibility push(default)
extern "C" {

/// The `cugat` program itself.
int cugat_main(int argc, const char* const* argv) {
  return cugat::cli::run_program(argc, argv, CUGAT_VERSION);
}

/// The cugat::Side whose ids a column of this name holds, as "userId" and "item" do.
int cugat_side_named(const char* column) { return static_cast<int>(cugat::side_named(column)); }

/// Whether the names of two columns say that the first holds the edges' targets.
int cugat_names_target_first(const char* first, const char* second) {
  return cugat::names_target_first(first, second) ? 1 : 0;
}

/// Whether the names of two columns differ only in which end of an edge they speak of.
int cugat_name_one_kind(const char* first, const char* second) {
  return cugat::name_one_kind(first, second) ? 1 : 0;
}

/// Runs a command for cugat/_command.py. A failure is sent under the name of Python's exception.
void cugat_run(int argc, const char* const* argv, CugatSend* send, const CugatTables* tables) {
  using namespace cugat::cli;
  PythonConsole console(send);
  try {
    Command command = parse_arguments(argc, argv, CUGAT_VERSION);
    std::visit([&](auto& chosen) { tables->give_to(chosen); }, command);
    if (const auto* predict = std::get_if<PredictCommand>(&command)) {
      return send_prediction(*predict, console);
    }
    std::visit([&](const auto& chosen) { run(chosen, console); }, command);
  } catch (const UsageError& error) {
    console.send("ValueError", error.what());
  } catch (const std::bad_alloc&) {
    console.send("MemoryError", "out of memory; try a smaller model, fewer runs or fewer hops");
  } catch (const std::exception& error) {
    console.send("RuntimeError", error.what());
  }
}
}
#pragma GCC visibility pop
