// cugat/fit.h and the `cugat` program as a C interface, which python/cugat/_library.py loads with
// ctypes.
#include <array>
#include <new>
#include <span>

#include "cugat/database.h"
#include "cugat/fit.h"
#include "host/cli/commands.h"
#include "host/data/column_names.h"
#include "host/data/columns/smiles.h"
#include "python/trainer/python_featurizer.h"

/// One call, as _command.py fills it. The callbacks may come from any thread.
struct CugatCall {
  const char* data;
  const char* const* options;  ///< Names and values in turn, then a null.
  ArrowArrayStream *nodes, *edges, *graphs, *pairs,
      *top_for;                      ///< Null for a file, or for no table.
  const char* const* related_names;  ///< Those of the related tables in memory, then a null.
  ArrowArrayStream* const* related;
  const char* schema;  ///< As YAML, or empty.
  bool predicts, attention, embeddings;
  bool contents;  ///< Whether to send the features, the times and the pairs of related tables.
  /// Gives Python an Event. Returns whether to go on.
  bool (*on_event)(int kind, const char* topic, const char* text, int epoch, int finished_runs);
  /// Gives Python a named text or array.
  void (*on_part)(const char* name, const void* data, std::size_t bytes);
  CugatChemistry chemistry;
};

namespace cugat {
namespace {

template <class Values>
void send(const CugatCall& call, const char* name, const Values& values) {
  call.on_part(name, values.data(), std::span(values).size_bytes());
}

/// Each text ends in a null.
void send_texts(const CugatCall& call, const char* name, Index count, const auto& text_at) {
  std::string joined;
  for (Index index = 0; index < count; ++index) (joined += text_at(index)) += '\0';
  send(call, name, joined);
}

void send_texts(const CugatCall& call, const char* name, const std::vector<std::string>& texts) {
  send_texts(call, name, static_cast<Index>(texts.size()), [&](Index at) { return texts[at]; });
}

Request request_of(const CugatCall& call) {
  const auto take = [](ArrowArrayStream* stream) {
    return stream != nullptr ? import_table(stream) : nullptr;
  };
  Request request{.data = call.data,
                  .pairs = take(call.pairs),
                  .attention = call.attention,
                  .embeddings = call.embeddings,
                  .top_for = take(call.top_for)};
  request.load.nodes_table = take(call.nodes);
  request.load.edges_table = take(call.edges);
  request.load.graphs_table = take(call.graphs);
  for (std::size_t at = 0; call.related_names[at] != nullptr; ++at)
    request.load.tables[call.related_names[at]] = take(call.related[at]);
  request.load.schema = call.schema;
  request.load.featurizer = python_featurizer(call.chemistry);
  for (const char* const* word = call.options; *word != nullptr; word += 2)
    request.options.emplace_back(word[0], word[1]);
  request.on_event = [&call](const Event& event) {
    return call.on_event(static_cast<int>(event.kind), event.topic.c_str(), event.text.c_str(),
                         event.progress.epoch, event.progress.finished_runs);
  };
  return request;
}

/// A part of a table or of a relation is sent once for each, in their order.
void send_database(const CugatCall& call, const Database& database) {
  send_texts(call, "item_columns", database.item_columns);
  send_texts(call, "item_cells", database.item_cells);
  if (!call.attention && !call.contents) return;
  send(call, "item_rows", database.item_rows);
  send(call, "item_times", database.item_times);
  for (const DatabaseTable& table : database.tables) {
    send(call, "table_name", table.name);
    send_texts(call, "table_ids", table.ids);
    send(call, "table_lines", table.lines);
    if (!call.contents) continue;
    send(call, "table_times", table.times);
    send_texts(call, "feature_names", table.feature_names);
    send(call, "feature_offsets", table.feature_offsets);
    send(call, "feature_values", table.features.cells());
    send(call, "feature_row_offsets", table.features.row_offsets);
    send(call, "feature_columns", table.features.column_indices);
  }
  for (const Relation& relation : database.relations) {
    send(call, "relation_name", relation.name);
    send(call, "relation_ends", std::array{relation.from, relation.to});
    if (!call.contents) continue;
    send(call, "from_rows", relation.from_rows);
    send(call, "to_rows", relation.to_rows);
  }
}

void send_prediction(const CugatCall& call, const PredictResult& result) {
  const Dataset& dataset = result.dataset;
  const Prediction& prediction = result.prediction;
  send(call, "json", result.json);
  send(call, "encoding", dataset.encoding);
  send_texts(call, "ids", dataset.nodes(), [&](Index node) { return dataset.id(node); });
  send_texts(call, "class_names", prediction.outputs,
             [&](Index output) { return prediction.class_names[output]; });
  send(call, "logits", prediction.logits);
  send(call, "values", prediction.values);
  send(call, "embeddings", prediction.embeddings);
  send(call, "row_offsets", prediction.graph.row_offsets);
  send(call, "sources", prediction.graph.sources);
  for (const std::vector<float>& layer : prediction.attention) send(call, "weights", layer);

  if (dataset.database) send_database(call, *dataset.database);
  send(call, "table_edges", prediction.table_edges);

  if (!dataset.graph_ids.empty())
    send_texts(call, "item_ids", dataset.items(),
               [&](Index item) { return dataset.item_id(item); });
  if (const MoleculeRows* rows = dataset.molecules.get()) {
    send(call, "id_column", rows->id_column);
    send_texts(call, "molecule_ids", rows->ids);
    send(call, "molecule_graphs", rows->graphs);
  }
  send(call, "graph_ids", dataset.graph_ids);
  send(call, "pooling_weights", prediction.pooling_weights);

  send(call, "sides", dataset.sides);
  send(call, "pair_sources", result.pairs.sources);
  send(call, "pair_targets", result.pairs.targets);
  send(call, "pair_logits", prediction.pair_logits);
  send(call, "top_nodes", prediction.top_nodes);
  send(call, "top_for", result.top_for);
  send(call, "top_split", result.top_split);
  send(call, "top_logits", prediction.top_logits);
}

}  // namespace
}  // namespace cugat

#pragma GCC visibility push(default)
extern "C" {

/// The `cugat` program itself.
int cugat_main(int argc, const char* const* argv, CugatChemistry chemistry) {
  return cugat::cli::run_program(argc, argv, CUGAT_VERSION, cugat::python_featurizer(chemistry));
}

/// Whether a column of this name holds SMILES. `cells` are its first, and then a null.
int cugat_holds_smiles(const char* column, const char* const* cells) {
  std::vector<std::string> sample;
  for (; *cells != nullptr; ++cells) sample.emplace_back(*cells);
  return cugat::holds_smiles(column, sample) ? 1 : 0;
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

/// The table of options, as JSON.
const char* cugat_options() {
  static const std::string table = cugat::describe_options().dump();
  return table.c_str();
}

/// A failure is sent under the name of Python's exception.
void cugat_run(const CugatCall* call) {
  using namespace cugat;
  const auto report = [call](const char* kind, std::string_view message) {
    send(*call, kind, message);
  };
  try {
    if (call->predicts) return send_prediction(*call, predict(request_of(*call)));
    const FitResult result = fit(request_of(*call));
    send(*call, "json", result.json);
    if (!result.output_error.empty()) report("RuntimeError", result.output_error);
  } catch (const UsageError& error) {
    report("ValueError", error.what());
  } catch (const MissingModule& error) {
    report("ImportError", error.what());
  } catch (const std::bad_alloc&) {
    report("MemoryError", "out of memory; try a smaller model, fewer runs or fewer hops");
  } catch (const std::exception& error) {
    report("RuntimeError", error.what());
  }
}
}
#pragma GCC visibility pop
