#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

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

}  // namespace cugat::cpu::CUGAT_ISA
