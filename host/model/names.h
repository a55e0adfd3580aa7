// How files spell the enumerations. A released spelling never changes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cugat/trainer.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {

// Each is in the order of its enumeration.
inline std::vector<std::string> spellings(Attention) {
  return {"learned", "const", "gcn", "gatv2", "dot"};
}
inline std::vector<std::string> spellings(Normalization) {
  return {"rows", "standard", "none", "ranks"};
}
inline std::vector<std::string> spellings(Residual) { return {"none", "identity", "projected"}; }
inline std::vector<std::string> spellings(Task) { return {"classes", "multilabel", "regression"}; }
inline std::vector<std::string> spellings(Level) { return {"nodes", "graphs", "links"}; }
inline std::vector<std::string> spellings(Pooling) {
  return {"mean-and-sum", "mean", "sum", "attention"};
}
inline std::vector<std::string> spellings(Selection) {
  return {"both", "loss", "metric", "roc-auc", "lists"};
}
inline std::vector<std::string> spellings(Decoder) { return {"dot", "walks", "both"}; }
inline std::vector<std::string> spellings(Device) { return {"auto", "cuda", "cpu"}; }
inline std::vector<std::string> spellings(Projection) { return {"auto", "cublas", "sparse"}; }
inline std::vector<std::string> spellings(Kernels) { return {"fused", "staged"}; }
/// The trainer takes no fp16, whose small gradients would need scaling.
inline std::vector<std::string> spellings(Precision) { return {"fp32", "bf16"}; }

template <class Enum>
std::string name_of(Enum value) {
  return spellings(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
Enum value_named(const std::string& name) {
  const std::vector<std::string> names = spellings(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(quote(name), " is none of ", quote_list(names));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace cugat
