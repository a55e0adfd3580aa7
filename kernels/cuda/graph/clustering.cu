// Label propagation, a thread for each node or edge. The formulas are in
// kernels/base/graph/clustering.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const StartClusters& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const SampleEdges& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const SampleClusters& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ChooseClusters& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const JoinClusters& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const LookUp& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
