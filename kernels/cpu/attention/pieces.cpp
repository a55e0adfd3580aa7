#include "kernels/cpu/attention/pieces.h"

namespace cugat::cpu::CUGAT_ISA {

void Summed::add_pieces(const Context& context, const Rows& rows) const {
  const auto add = [&](const auto& strip, const SplitRow& row) CUGAT_INLINED {
    strip.store(result, row.whole.row,
                row.sum([&](Index piece) CUGAT_INLINED { return strip.load(partials, piece); }));
  };
  for_each_split_row(context, rows, 1, static_cast<Index>(columns), add);
}

}  // namespace cugat::cpu::CUGAT_ISA
