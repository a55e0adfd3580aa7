// The format is described in docs/model.md.
#include "host/train/checkpoint.h"

#include <zlib.h>

#include <bit>

#include "cugat/database.h"
#include "host/data/migration.h"
#include "host/io/atomic_file.h"
#include "host/io/context.h"
#include "host/model/device.h"
#include "host/model/file/model_file.h"
#include "host/model/readout.h"
#include "kernels/base/runtime/variants.h"

namespace cugat {

namespace {

constexpr const char* kCheckpointKey = "cugat_checkpoint";

std::string prefixed(const char* name) { return text(kCheckpointPrefix, name); }

bool is_stored(const Option& option) { return option.rules.stored != Stored::no; }

/// Calls visit(key, field) for each value of the metadata that is not an option.
template <class AnyCheckpoint, class Visit>
void for_each_field(AnyCheckpoint& checkpoint, const Visit& visit) {
  visit("renumbered", checkpoint.continuation.renumbers);
  visit("target_scaling", checkpoint.continuation.target_scaling);
  visit("data_checksum", checkpoint.data_checksum);
  visit("epoch", checkpoint.snapshot.state.epoch);
  visit("best_epoch", checkpoint.snapshot.state.best_epoch);
  visit("waited", checkpoint.snapshot.state.waited);
  visit("step", checkpoint.snapshot.state.step);
  visit("train_loss", checkpoint.snapshot.state.train_loss);
}

template <class AnyCheckpoint, class Visit>
void for_each_copy(AnyCheckpoint& checkpoint, const Visit& visit) {
  auto& snapshot = checkpoint.snapshot;
  if (checkpoint.options.recipe.average_weights) visit(prefixed("average."), snapshot.averages);
  visit(prefixed("current."), snapshot.parameters);
  visit(prefixed("best."), snapshot.best);
  visit(prefixed("adam_mean."), snapshot.means);
  visit(prefixed("adam_square."), snapshot.squares);
}

void read_fields(const std::string& description, Checkpoint& checkpoint) try {
  Json json = Json::parse(description);
  // A key that is absent is younger than the file, and keeps its default.
  for (const char* key : {"seed", "epoch", "best_epoch", "waited", "data_checksum"}) {
    if (!json.contains(key)) fail("the checkpoint's metadata is damaged: it has no ", key);
  }
  checkpoint.imposed = migrate_checkpoint(json, checkpoint.model);
  checkpoint.tuning = parse_variants(json.value<std::string>("variants", kPlain));
  if (json.contains("depth")) checkpoint.options.recipe.blocks.emplace();
  try {
    set_values(json, checkpoint.options);
  } catch (const UsageError& error) {
    fail("the checkpoint's metadata is damaged: ", error.what());
  }
  for_each_field(checkpoint, [&](const char* key, auto& field) {
    if (json.contains(key)) json.at(key).get_to(field);
  });
} catch (const Json::exception& error) {
  fail("the checkpoint's metadata is damaged: ", quote(error.what()));
}

using RecordFloats = std::array<float, 6>;

/// Each epoch's record has only the figures that were measured.
std::int64_t record_floats(const Checkpoint& checkpoint) {
  if (is_ranker(checkpoint.model)) return 6;
  return checkpoint.options.recipe.select == Selection::roc_auc ? 4 : 3;
}

/// The best figures so far follow from the history.
void read_history(const Safetensors& file, Checkpoint& checkpoint) {
  const Recipe& recipe = checkpoint.options.recipe;
  Snapshot& snapshot = checkpoint.snapshot;
  const RunState saved = snapshot.state;
  const auto found = file.tensors.find(prefixed("history"));
  const std::int64_t floats = record_floats(checkpoint);
  if (found == file.tensors.end() || found->second.shape != TensorShape{saved.epoch, floats} ||
      saved.best_epoch < 0 || saved.best_epoch > saved.epoch || saved.waited < 0 ||
      saved.step < 0) {
    fail("the checkpoint is damaged: it has no history of ", counted(saved.epoch, "epoch"));
  }
  const Schedule schedule{.patience = recipe.patience,
                          .select = recipe.select,
                          .loss_after_perfect = recipe.loss_after_perfect,
                          .warm_up = recipe.warm_up};
  RunState& state = snapshot.state = {saved.seed, dropout_seed(saved.seed, 0)};
  for (std::int64_t epoch = 0; epoch < saved.epoch; ++epoch) {
    RecordFloats values{};
    std::copy_n(&found->second.values[epoch * floats], floats, values.begin());
    snapshot.history.push_back(std::bit_cast<EpochRecord>(values));
    schedule.advance(state, snapshot.history.back());
  }
  state.best_epoch = saved.best_epoch;
  state.waited = saved.waited;
  state.train_loss = saved.train_loss;
  state.move_to(saved.step);
}

}  // namespace

std::uint32_t checksum(const Dataset& dataset) {
  uLong sum = 0;
  const auto add = [&](const auto&... arrays) {
    const auto add_one = [&](const auto& array) {
      if (array.empty()) return;  // A null pointer would restart the sum.
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(array.data()),
                    array.size() * sizeof array.front());
    };
    (add_one(arrays), ...);
  };
  const Features& features = dataset.features;
  add(dataset.edges.sources, dataset.edges.targets, features.cells(), features.row_offsets,
      features.column_indices, dataset.labels, dataset.targets, dataset.split, dataset.graph_ids,
      dataset.feature_offsets, dataset.target_offsets);
  const Features& of_edges = dataset.edge_features;
  add(of_edges.values, of_edges.row_offsets, of_edges.column_indices, dataset.edge_feature_offsets,
      dataset.edge_split, dataset.sides, dataset.unlinked.sources, dataset.unlinked.targets,
      dataset.unlinked_split, dataset.edge_times);
  if (const auto& database = dataset.database) {
    add(database->item_rows, database->item_times);
    for (const DatabaseTable& table : database->tables) {
      add(table.features.values, table.features.row_offsets, table.features.column_indices,
          table.feature_offsets, table.times);
    }
    for (const Relation& relation : database->relations) add(relation.from_rows, relation.to_rows);
  }
  return static_cast<std::uint32_t>(sum);
}

void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path) {
  Safetensors file = to_safetensors(checkpoint.model);
  const TensorTable table = network_of(checkpoint.model).tensors;
  for_each_copy(checkpoint, [&](const std::string& prefix, const Tensors& tensors) {
    put_tensors(file, prefix, table, tensors);
  });
  Tensor& history = file.tensors[prefixed("history")];
  history.shape = {checkpoint.snapshot.state.epoch, record_floats(checkpoint)};
  for (const EpochRecord& record : checkpoint.snapshot.history) {
    const auto values = std::bit_cast<RecordFloats>(record);
    history.values.insert(history.values.end(), values.begin(), values.begin() + history.shape[1]);
  }
  Json json = values_of(checkpoint.options, checkpoint.model.readout.level, is_stored);
  for_each_field(checkpoint, [&](const char* key, const auto& field) { json[key] = field; });
  json["variants"] = variant_list(with_rounding_of({}, checkpoint.tuning));
  file.metadata[kCheckpointKey] = json.dump();
  write_model_file(path, std::move(file));
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  const Safetensors file = read_safetensors(path);
  return naming(path.string(), [&] {
    Checkpoint checkpoint{.model = from_safetensors(file)};
    if (!file.metadata.contains(kCheckpointKey)) {
      fail("this is a model, not a checkpoint: training can start from it, but not resume");
    }
    read_fields(file.metadata.at(kCheckpointKey), checkpoint);
    checkpoint.snapshot.state.seed = checkpoint.options.seed;
    read_history(file, checkpoint);
    const TensorTable table = network_of(checkpoint.model).tensors;
    for_each_copy(checkpoint, [&](const std::string& prefix, Tensors& tensors) {
      tensors = get_tensors(file, prefix, table);
    });
    return checkpoint;
  });
}

void refuse_to_replace_unfinished(const std::filesystem::path& path, const char* option) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return;
  Checkpoint held;
  try {
    held = load_checkpoint(path);
  } catch (const Error&) {
    return;  // There is no run in it to lose.
  }
  const Recipe& recipe = held.options.recipe;
  const RunState& state = held.snapshot.state;
  if (Schedule{.epochs = recipe.epochs, .patience = recipe.patience}.stopped(state)) return;
  fail(option, ' ', path.string(), " would replace a run that stopped unfinished after ",
       counted(state.epoch, "epoch"), "; go on with --resume, or delete the file to start afresh");
}

void check_checkpoint_file(const TrainOptions& options) {
  if (options.checkpoint.empty()) return;
  check_writable(options.checkpoint);
  if (std::error_code ignored;
      !std::filesystem::equivalent(options.checkpoint, options.resume, ignored))
    refuse_to_replace_unfinished(options.checkpoint, "--checkpoint");
}

Execution continuing(const Checkpoint& checkpoint, Execution execution) {
  if (execution.variants) return execution;
  DeviceInfo ignored;
  const Tuning usual = open_engine(execution, ignored)->tuning();
  execution.variants = variant_list(with_rounding_of(usual, checkpoint.tuning));
  return execution;
}

void check_continues(const Checkpoint& checkpoint, const TrainOptions& options,
                     std::uint32_t data_checksum) {
  const std::string name = options.resume.string();
  if (data_checksum != checkpoint.data_checksum) {
    fail(name, " was made from other data: the edges, features, labels or split differ");
  }
  if (checkpoint.options.recipe.blocks.has_value() != options.recipe.blocks.has_value()) {
    fail(name, " was made with ", options.recipe.blocks ? "the paper's" : "the general",
         " recipe, so it cannot resume with another");
  }
  const auto fixed_values = [&](const TrainOptions& of) {
    return values_of(of, checkpoint.model.readout.level,
                     [](const Option& option) { return option.rules.stored == Stored::fixed; });
  };
  const Json held = fixed_values(checkpoint.options), wanted = fixed_values(options);
  for (const auto& [key, value] : held.items()) {
    if (value != wanted[key])
      fail(name, " was made with ", key, ' ', spell(value), ", so it cannot resume with ",
           spell(wanted[key]));
  }
}

TrainOptions resume_options(const std::filesystem::path& checkpoint) {
  TrainOptions options = load_checkpoint(checkpoint).options;
  options.resume = checkpoint;
  return options;
}

}  // namespace cugat
