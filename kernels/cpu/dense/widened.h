#pragma once

#include "kernels/cpu/runtime/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

/// The kernels are fp32. A 16-bit operation runs on wide copies of its arrays in the workspace,
/// which costs a pass over the nodes, not the edges. In fp32 this class does nothing.
class Widened {
 public:
  /// The workspace of an operation on this graph: the target terms and the Partials, then
  /// `copies` arrays of the sources and as many of the targets. Two serve the values, the output
  /// and their gradients.
  static std::size_t bytes(const GraphView& graph, const Shape& shape, int copies = 2);

  Widened(const Context& context, const GraphView& graph, const Shape& shape);

  /// A wide copy of `array`, which is [rows, heads, width].
  float* read(const void* array, Index rows);
  /// Where to write a result; `finish` then narrows it into `array`. That is `wide`, if given.
  void* write(void* array, Index rows, float* wide = nullptr);
  void finish() const;

 private:
  struct Result {
    void* array;
    const float* wide;
    Index rows;
  };

  Context context_;
  Precision precision_;
  std::int64_t columns_;
  Arena arena_;
  Result results_[3]{};
  int result_count_ = 0;
};

}  // namespace cugat::cpu::CUGAT_ISA
