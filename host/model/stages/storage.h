// The rows that attention reads and writes, in the pass's precision. The rest of a model is fp32,
// so in bf16 they are converted on the way in and out: a pass over the nodes, to halve one over the
// edges. In fp32 nothing is copied.
#pragma once

#include "host/model/stage.h"

namespace cugat {

class Storage {
 public:
  Storage(PassBuilder& pass, Index columns) : pass_(pass), columns_(columns) {}

  bool narrow() const { return pass_.options.precision != Precision::fp32; }

  void* saved(RowCount rows) const { return pass_.saved<std::byte>(rows, row_bytes()); }
  /// For an fp32 array that attention's backward pass reads only as `input` gave it.
  float* before_input(RowCount rows) const {
    return narrow() ? pass_.temporary(rows, columns_) : pass_.saved(rows, columns_);
  }

  const void* input(const float* array, RowCount rows) const {
    if (!narrow()) return array;
    const Narrow op{rows, columns_, array, saved(rows)};
    pass_.forward(op);
    return op.narrow;
  }

  /// The gradient for attention's backward pass. Only a `fused` one in fp32 can undo the epilogue
  /// itself. For any other, this undoes it and clears it.
  const void* grad_output(Epilogue& epilogue, RowCount rows, bool fused) const {
    const float* gradient = epilogue.gradient;
    if (fused && !narrow()) return gradient;
    if (epilogue.activation != Activation::none)
      pass_.backward(ActivateBackward{rows, columns_, epilogue});
    epilogue = {};
    if (!narrow()) return gradient;
    const Narrow op{rows, columns_, gradient, pass_.temporary<std::byte>(rows, row_bytes())};
    pass_.backward(op);
    return op.narrow;
  }

  /// An array that attention writes to `stored`, and the rest of the stage reads from `wide`.
  struct Result {
    RowCount rows;
    float* wide;
    void* stored;
  };
  Result result(RowCount rows) const {
    float* wide = pass_.temporary(rows, columns_);
    return {rows, wide,
            narrow() ? static_cast<void*>(pass_.temporary<std::byte>(rows, row_bytes())) : wide};
  }
  void widen_forward(const Result& result) const {
    if (narrow()) pass_.forward(Widen{result.rows, columns_, result.stored, result.wide});
  }
  void widen_backward(const Result& result) const {
    if (narrow()) pass_.backward(Widen{result.rows, columns_, result.stored, result.wide});
  }

 private:
  std::int64_t row_bytes() const {
    return columns_ * static_cast<std::int64_t>(element_bytes(pass_.options.precision));
  }

  PassBuilder& pass_;
  Index columns_;
};

}  // namespace cugat
