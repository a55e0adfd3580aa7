#include "host/train/balance.h"

#include <algorithm>

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

std::vector<float> balanced_weights(const Labels& training) {
  if (training.task == Task::regression) fail("a regression has no classes to balance");
  std::vector<float> weights;
  if (training.task == Task::multilabel) {
    for (const Moments& label : training.moments()) {
      weights.push_back(label.mean > 0 && label.mean < 1 ? static_cast<float>(1 / label.mean - 1)
                                                         : 1.0F);
    }
    return weights;
  }
  const std::vector<Index> sizes = training.class_sizes();
  const auto present = static_cast<double>(std::ssize(sizes) - std::ranges::count(sizes, 0));
  for (const Index size : sizes)
    weights.push_back(static_cast<float>(training.nodes() / present / std::max(size, 1)));
  return weights;
}

std::string describe_untrained_classes(const Labels& training, const Labels& all,
                                       const std::vector<std::string>& class_names) {
  const std::vector<Index> trained = training.class_sizes(), sizes = all.class_sizes();
  std::vector<std::string> names;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (trained[index] == 0 && sizes[index] > 0)
      names.push_back(class_names.empty() ? text(index) : class_names[index]);
  }
  if (names.empty()) return "";
  return text("no training node has the ", names.size() == 1 ? "class " : "classes ",
              quote_list(names), ", so the model cannot learn ", names.size() == 1 ? "it" : "them");
}

}  // namespace cugat
