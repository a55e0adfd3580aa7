// GATv2 and dot-product attention, forward. The online softmax rescales a row's sums once a run.
#include "kernels/cpu/attention/dynamic.h"
#include "kernels/cpu/attention/epilogue.h"
#include "kernels/cpu/attention/softmax.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

template <Scoring kScoring>
struct AttendDynamicRow {
  Scorer<kScoring> scorer;
  Summed output;  ///< Also holds a row's sums from one run to the next.
  Partials partials;
  Epilogue epilogue;
  Rows rows;
  DropoutMask mask{scorer.args.dropout};
  DropoutMask next_mask{epilogue.dropout};

  template <int N, bool kWhole>
  CUGAT_PORTABLE void operator()(const Strip<N, kWhole>& strip, const WorkItem& item) const {
    if (!strip.first_slice()) return;
    Floats highest = Floats{} + kLowestLogit;
    Floats total{};
    for_each_run(rows, item, [&](const EdgeRun& run) CUGAT_INLINED {
      Floats weights[kRunEdges];
      const Floats before = highest;
      highest = highest_of(highest, take_logits(strip, run, weights));
      for (Index i = 0; i < run.size; ++i) weights[i] -= highest;
      exp_each(weights, run.size, strip.head_count());
      Floats sum{};
      for (Index i = 0; i < run.size; ++i) {
        sum += weights[i];
        if (mask.active()) weights[i] *= dropout_factors(mask, run.edge(i), strip.head());
      }
      const Floats shrink = run.first ? Floats{} : exp(before - highest);
      total = total * shrink + sum;
      strip.for_each_slice([&](const auto& slice) CUGAT_INLINED {
        Block<N> sums = sum_values(slice, run, weights);
        if (!run.first) sums += slice.load(output.of(item)) * slice.spread(shrink);
        if (run.last && !is_piece(item)) return finish(slice, item.row, sums, total);
        slice.store(output.of(item), 0, sums);
      });
    });
    if (!is_piece(item)) return save(strip, item.row, highest, total);
    strip.store_heads(partials.highest, item.partial, highest);
    strip.store_heads(partials.head_sums[0], item.partial, total);
  }

  template <int N>
  CUGAT_PORTABLE void operator()(const Strip<N>& slice, const SplitRow& row) const {
    const MergedSoftmax merged(slice, partials, row);
    const Floats total = merged.of_heads(partials.head_sums[0]);
    finish(slice, row.whole.row, merged.of_values(output.partials), total);
    save(slice, row.whole.row, merged.highest(), total);
  }

  /// Returns the highest.
  template <int N, bool kWhole>
  CUGAT_PORTABLE Floats take_logits(const Strip<N, kWhole>& strip, const EdgeRun& run,
                                    Floats* logits) const {
    strip.for_each_slice([&](const auto& slice) CUGAT_INLINED {
      for (Index i = 0; i < run.size; ++i) {
        scorer.prefetch_source(slice, run.ahead[i]);
        const auto pair = scorer.pair(slice, run.into(i));
        const Floats share = slice.head_sums(pair.by_key * pair.operand);
        logits[i] = slice.first_slice() ? share : logits[i] + share;
      }
    });
    Floats highest = Floats{} + kLowestLogit;
    for (Index i = 0; i < run.size; ++i) {
      highest = larger(highest, logits[i]);
      if (float* stored = scorer.args.weights) strip.store_heads(stored, run.edge(i), logits[i]);
    }
    return highest;
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE Block<N> sum_values(const Strip<N, kWhole>& slice, const EdgeRun& run,
                                     const Floats* weights) const {
    Block<N> sums{};
    for (Index i = 0; i < run.size; ++i) {
      sums += scorer.pair(slice, run.into(i)).value * slice.spread(weights[i]);
    }
    return sums;
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void finish(const Strip<N, kWhole>& slice, Index row, const Block<N>& sums,
                             Floats total) const {
    const Block<N> result = sums * slice.spread(normalizer_of(total));
    slice.store(output.result, row, result);
    if (epilogue.activated != nullptr) apply_epilogue(epilogue, next_mask, slice, row, result);
  }

  template <int N, bool kWhole>
  CUGAT_PORTABLE void save(const Strip<N, kWhole>& strip, Index row, Floats highest,
                           Floats total) const {
    if (float* saved = scorer.args.saved) {
      strip.store_heads(saved, highest_row(row), highest);
      strip.store_heads(saved, normalizer_row(row), normalizer_of(total));
    }
  }
};

}  // namespace

template <>
std::size_t workspace_bytes(const OnGraph<AttendDynamic>& op) {
  return Widened::bytes(op.graph, op.args.args.shape);
}

template <>
void run(const Context& context, const OnGraph<AttendDynamic>& walk) {
  const GraphView& graph = walk.graph;
  const AttendDynamic& op = walk.args;
  const Shape& shape = op.args.shape;
  Widened wide(context, graph, shape);
  void* output = wide.write(op.args.output != nullptr ? op.args.output : op.epilogue.activated,
                            graph.targets, op.args.unrounded_output);
  const Partials partials(context.workspace, graph, shape);
  with_scoring(op.args.scoring, [&]<Scoring kScoring>() {
    const AttendDynamicRow<kScoring> row{{op.args, op.scale, graph, wide},
                                         {output, partials.sums[0], shape},
                                         partials,
                                         op.epilogue,
                                         graph.incoming};
    for_each_piece<Strips::whole>(context, row.rows, shape.heads, shape.width, row);
    for_each_split_row(context, row.rows, shape.heads, shape.width, row);
  });
  wide.finish();
  if (float* logits = op.args.weights) {
    run(context, OnGraph{graph, SoftmaxForward{shape.heads, logits, logits}});
  }
}

}  // namespace cugat::cpu::CUGAT_ISA
