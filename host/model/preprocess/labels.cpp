#include "host/model/preprocess/labels.h"

#include <algorithm>
#include <cmath>

namespace cugat {

Labels Labels::select(std::span<const Index> items) const {
  if (task == Task::classes) return {task, outputs, rows_of(classes, 1, items)};
  return {task, outputs, {}, rows_of(targets, outputs, items)};
}

Index Labels::items() const {
  return static_cast<Index>(task == Task::classes ? classes.size() : targets.size() / outputs);
}

double Labels::terms() const {
  const auto present =
      std::ranges::count_if(targets, [](double target) { return !std::isnan(target); });
  return static_cast<double>(std::ssize(classes) + present);
}

std::vector<Moments> Labels::moments() const {
  std::vector<Moments> all(outputs);
  const auto sweep = [&](const auto& visit) {
    for (std::size_t at = 0; at < targets.size(); ++at) {
      if (!std::isnan(targets[at])) visit(all[at % outputs], targets[at]);
    }
  };
  sweep([](Moments& own, double target) { ++own.count, own.mean += target; });
  for (Moments& own : all) own.mean /= std::max(own.count, 1.0);
  sweep([](Moments& own, double target) {
    own.squares += (target - own.mean) * (target - own.mean);
  });
  return all;
}

std::vector<Index> Labels::class_sizes() const {
  std::vector<Index> sizes(task == Task::classes ? outputs : 0);
  for (const Index label : classes) {
    if (label >= 0) ++sizes[label];
  }
  return sizes;
}

std::vector<Index> items_in(const Dataset& dataset, Split split) {
  std::vector<Index> items;
  for (Index item = 0; item < std::ssize(dataset.split); ++item) {
    if (dataset.split[item] == split) items.push_back(item);
  }
  return items;
}

}  // namespace cugat
