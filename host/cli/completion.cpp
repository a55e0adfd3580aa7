#include "host/cli/completion.h"

#include <utility>

#include "host/cli/arguments.h"
#include "host/cli/values.h"

namespace cugat::cli {
namespace {

void require_data(const DataFlags& data) {
  if (data.source.empty() && data.load.nodes_file.empty() && data.load.edges_file.empty()) {
    throw UsageError("DATA is missing: give cora, citeseer, pubmed, synthetic, a file or a folder");
  }
}

void refuse(bool both, const char* one, const char* other) {
  if (both) throw UsageError(text(one, " cannot go with ", other));
}

}  // namespace

TrainCommand completed(TrainCommand train) {
  require_data(train.data);
  LoadOptions& load = train.data.load;
  train.all_splits |= load.folds != 0 && !load.split_index;
  if (train.all_splits) load.split_index = 0;
  refuse(train.recipe.bidirectional && train.recipe.preprocessing.directed == false,
         "--bidirectional", "--undirected, whose edges have no directions");
  refuse(train.tune && !train.init.empty(), "--tune", "--init, whose model fixes the architecture");
  refuse(train.tune && !train.resume.empty(), "--tune",
         "--resume, whose checkpoint fixes the recipe");
  refuse(train.all_splits && !(train.checkpoint.empty() && train.resume.empty()),
         load.folds != 0 ? "--folds without a --split-index" : "--split-index all",
         "a checkpoint, which holds one run");
  return train;
}

PredictCommand completed(PredictCommand predict) {
  require_data(predict.data);
  if (choice<Attention>().read(predict.attention)) {
    throw UsageError("for predict, --attention names a file to write; the model fixes the kind");
  }
  const bool pairs = !predict.pairs.empty(), top = predict.top > 0;
  refuse(pairs && top, "--pairs", "--top, as each is written to --output");
  if ((pairs || top) && predict.output.empty()) predict.output = "/dev/stdout";
  return predict;
}

InfoCommand completed(InfoCommand info) {
  require_data(info.data);
  return info;
}

ConvertCommand completed(ConvertCommand convert) {
  DataFlags& data = convert.data;
  // Where flags name the tables, the only argument is the folder.
  if (convert.folder.empty() && !data.load.edges_file.empty()) {
    convert.folder = std::exchange(data.source, "");
  }
  if (convert.folder.empty()) throw UsageError("FOLDER is missing: cugat convert DATA FOLDER");
  require_data(data);
  return convert;
}

}  // namespace cugat::cli
