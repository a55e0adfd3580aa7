#pragma once

#include "kernels/cpu/kernels.h"

namespace cugat::cpu::CUGAT_ISA {

/// The kernels are fp32. A 16-bit operation runs on wide copies of its arrays in the workspace,
/// which costs a pass over the nodes, not the edges. In fp32 this class does nothing.
class Widened {
 public:
  /// The whole workspace of an operation on this graph: the target terms, then the copies.
  static std::size_t bytes(const GraphView& graph, const Shape& shape);

  Widened(const Context& context, const GraphView& graph, const Shape& shape);

  /// A wide copy of `array`, which is [rows, heads, width].
  float* read(const void* array, Index rows);
  /// Where to write the one result; `finish` then narrows it into `array`.
  void* write(void* array, Index rows);
  void finish() const;

 private:
  Context context_;
  Precision precision_;
  std::int64_t columns_;
  Arena arena_;
  void* result_ = nullptr;
  float* wide_result_ = nullptr;
  Index result_rows_ = 0;
};

}  // namespace cugat::cpu::CUGAT_ISA
