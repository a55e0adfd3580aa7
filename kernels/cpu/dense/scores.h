#pragma once

#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

/// The end of every projection: stores a strip of a row with dropout as the values, and adds it to
/// the row's two scores.
struct ScoreRow {
  Projected output;
  DropoutMask mask{output.dropout};

  template <class S>
  CUGAT_PORTABLE void operator()(const S& strip, Index row, const ValuesOf<S>& block) const {
    if (output.values != output.projected) {
      strip.store(output.values, row, strip.dropped(block, mask, row));
    }
    const ScoreParameters& parameters = output.parameters;
    if (parameters.source == nullptr) return;
    strip.sum_into(output.source_scores, row,
                   strip.head_sums(block * strip.load(parameters.source)),
                   strip.load_heads(parameters.source_bias));
    strip.sum_into(output.target_scores, row,
                   strip.head_sums(block * strip.load(parameters.target)),
                   strip.load_heads(parameters.target_bias));
  }
};

}  // namespace cugat::cpu::CUGAT_ISA
