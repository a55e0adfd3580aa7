#include "host/infer/label_views.h"

#include <algorithm>
#include <cmath>

#include "host/model/sizes.h"
#include "kernels/base/runtime/dropout.h"

namespace cugat {
namespace {

bool is_labelled(const Labels& labels, Index node) {
  if (labels.task == Task::classes) return labels.classes[node] >= 0;
  if (labels.targets.empty()) return false;
  const auto targets = std::span(labels.targets).subspan(std::size_t{1} * node * labels.outputs);
  return !std::ranges::all_of(targets.first(labels.outputs),
                              [](double target) { return std::isnan(target); });
}

/// It follows from the id alone, and so not from the other rows or their order.
std::size_t half_of(const std::string& id) {
  std::uint64_t hash = 0;
  for (const unsigned char byte : id) hash = split_mix(hash, byte);
  return hash & 1;
}

}  // namespace

std::vector<LabelView> label_views(const PreparedData& prepared) {
  const Dataset& dataset = prepared.dataset;
  if (label_columns(prepared.model) == 0 || !prepared.model.labels_by_node || dataset.split.empty())
    return {};
  std::vector<LabelView> views(3, {std::vector<bool>(dataset.nodes())});
  LabelView& all = views.back();
  bool knows_more = false;
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (!is_labelled(prepared.labels, node)) {
      all.nodes.push_back(node);
      continue;
    }
    all.shown[node] = true;
    if (dataset.split[node] == Split::train) {
      const std::size_t half = half_of(dataset.id(node));
      views[half].nodes.push_back(node);
      views[1 - half].shown[node] = true;
    } else {
      knows_more = true;
    }
  }
  if (!knows_more) views.pop_back();
  std::erase_if(views, [](const LabelView& view) { return view.nodes.empty(); });
  return views;
}

void take_view(const LabelView& view, const Prediction& from, Prediction& into) {
  const auto copy = [](const std::vector<float>& source, std::size_t rows, Index begin, Index end,
                       std::vector<float>& target) {
    const auto width = static_cast<std::ptrdiff_t>(rows > 0 ? source.size() / rows : 0);
    std::copy(source.begin() + begin * width, source.begin() + end * width,
              target.begin() + begin * width);
  };
  const Csr& graph = from.graph;
  for (const Index node : view.nodes) {
    copy(from.logits, view.shown.size(), node, node + 1, into.logits);
    copy(from.embeddings, view.shown.size(), node, node + 1, into.embeddings);
    for (std::size_t layer = 0; layer < from.attention.size() && graph.nodes() > 0; ++layer) {
      copy(from.attention[layer], graph.sources.size(), graph.row_offsets[node],
           graph.row_offsets[node + 1], into.attention[layer]);
    }
  }
}

}  // namespace cugat
