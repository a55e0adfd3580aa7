// Classes of unequal size.
#pragma once

#include <string>
#include <vector>

#include "host/model/truth.h"

namespace cugat {

/// Weights under which each class counts alike, or each label's ones as much as its zeros.
std::vector<float> balanced_weights(const Labels& training);

/// A warning that names the classes that other nodes have and no training node has, or "".
std::string describe_untrained_classes(const Labels& training, const Labels& all,
                                       const std::vector<std::string>& class_names);

}  // namespace cugat
