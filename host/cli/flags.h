// What the user typed. A flag that was not given is empty, since its default depends on the data,
// the model or the checkpoint.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/data_flags.h"

namespace cugat::cli {

template <class T>
void override_with(T& setting, const std::optional<T>& flag) {
  if (flag) setting = *flag;
}

struct PreprocessingFlags {
  std::optional<bool> directed;
  std::optional<int> hops;
  std::optional<Normalization> normalization;
};

struct ExecutionFlags {
  std::optional<Device> device;
  std::optional<Projection> projection;
  std::optional<Kernels> kernels;
  std::optional<Precision> precision;
  std::optional<bool> tf32, half_features;
  std::optional<int> threads;
  std::optional<std::string> variants;
};

struct RecipeFlags {
  std::optional<std::string> preset;
  std::optional<std::vector<Index>> hidden, heads;
  std::optional<bool> residual;
  std::optional<Attention> attention;
  PreprocessingFlags preprocessing;
  std::optional<int> epochs, patience, batch_graphs;
  std::optional<float> learning_rate, l2;
  std::optional<float> dropout, input_dropout, attention_dropout, feature_dropout;
  std::optional<Selection> select;
  std::optional<int> depth, width;
  std::optional<float> weight_decay;
  std::optional<bool> label_inputs;
  std::optional<std::string> class_weights;
  std::optional<Pooling> pooling;
  std::optional<int> batch_size;
  std::optional<float> hidden_links;
  std::optional<bool> node_vectors;
  std::optional<std::vector<Index>> fanout;
  std::optional<bool> bidirectional, edge_repeats;
};

struct ReportFlags {
  std::filesystem::path file;
  std::optional<std::string> node, graph;
};

struct TrainCommand {
  DataFlags data;
  RecipeFlags recipe;
  std::optional<std::uint64_t> seed;
  std::optional<int> runs;
  bool tune = false;
  bool all_splits = false;
  std::optional<bool> baselines;
  ExecutionFlags execution;
  std::optional<bool> eager, all_rows;
  std::optional<int> poll_interval;
  std::filesystem::path init, resume, save, checkpoint;
  ReportFlags report;
  bool json = false;
};

struct PredictCommand {
  DataFlags data;
  PreprocessingFlags preprocessing;
  ExecutionFlags execution;
  std::filesystem::path model, output, logits, attention, embeddings, pooling_weights, pairs;
  SharedTable pairs_table;  ///< In place of the file `pairs`.
  int top = 0;
  bool all_edges = false;
  ReportFlags report;
  bool json = false;
};

struct InfoCommand {
  DataFlags data;
  PreprocessingFlags preprocessing;
  std::optional<int> threads;
  bool json = false;
};

struct ConvertCommand {
  DataFlags data;
  std::filesystem::path folder;
  bool json = false;
};

struct AutotuneCommand {
  std::optional<float> time_limit;
  bool if_needed = false;
  bool json = false;
};

/// The answer to --help or --version.
struct TextCommand {
  std::string text;
};

}  // namespace cugat::cli
