// Forward, a task is a tile. Backward it is a slab of tiles, which sums the parameters' gradients
// for itself, and the slabs are then added in order.
#include "kernels/cpu/dense/chains.h"

#include "kernels/cpu/dense/multiply.h"
#include "kernels/cpu/dense/tiles.h"
#include "kernels/cpu/runtime/simd.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

CUGAT_PORTABLE Index chain_slab_rows(Index rows) { return round_up(slab_rows(rows), kTileRows); }

/// The gradients of a chain's parameters, and where each lies among a slab's sums.
class ChainSums {
 public:
  CUGAT_PORTABLE explicit ChainSums(float* of_slab = nullptr) : slab_(of_slab) {}

  /// Points `gradient` at the slab's own sum, which has room even if that is null.
  CUGAT_PORTABLE void divert(float*& gradient, Index floats) {
    parts_[count_++] = {gradient, size_, floats};
    if (gradient != nullptr && slab_ != nullptr) gradient = slab_ + size_;
    size_ += round_up(floats, 16);
  }
  CUGAT_PORTABLE std::int64_t size() const { return size_; }

  /// Writes each gradient, from `slabs` sums that follow each other.
  void add_up(const Context& context, const float* sums, Index slabs) const {
    constexpr std::int64_t kFloats = 1024;
    for_each_range(context, size_, kFloats, [&](std::int64_t begin, std::int64_t end) {
      float total[kFloats]{};
      for (Index slab = 0; slab < slabs; ++slab) {
        const float* own = sums + slab * size_ + begin;
#pragma omp simd
        for (std::int64_t at = 0; at < end - begin; ++at) total[at] += own[at];
      }
      for (int index = 0; index < count_; ++index) {
        const auto [gradient, offset, floats] = parts_[index];
        const std::int64_t from = larger(begin, offset), to = smaller(end, offset + floats);
        if (gradient == nullptr || from >= to) continue;
        __builtin_memcpy(gradient + (from - offset), total + (from - begin),
                         (to - from) * sizeof(float));
      }
    });
  }

 private:
  struct Gradient {
    float* values;
    std::int64_t offset;
    Index floats;
  };
  float* slab_;
  Gradient parts_[9];
  int count_ = 0;
  std::int64_t size_ = 0;
};

/// Copies of a chain's operations that leave the parameters' gradients in one slab's sums.
struct SlabChain {
  ChainSums sums;
  ScoresBackward scores;
  ProjectDenseBackward dense;
  NormalizeBackward norm;

  SlabChain(const BackwardChain& chain, float* of_slab) : sums(of_slab) {
    if (chain.scores != nullptr) {
      scores = *chain.scores;
      ScoreParameters& grad = scores.grad_parameters;
      sums.divert(scores.grad_bias, scores.forward.columns());
      sums.divert(grad.source, scores.forward.columns());
      sums.divert(grad.target, scores.forward.columns());
      sums.divert(grad.source_bias, scores.forward.heads);
      sums.divert(grad.target_bias, scores.forward.heads);
    }
    if (chain.dense != nullptr) {
      dense = *chain.dense;
      sums.divert(dense.grad_weight, dense.inputs * dense.columns);
      if (dense.side.rows > 0) sums.divert(dense.side.grad_weight, dense.inputs * dense.columns);
    }
    if (chain.norm != nullptr) {
      norm = *chain.norm;
      sums.divert(norm.grad_weight, norm.forward.columns);
      sums.divert(norm.grad_bias, norm.forward.columns);
    }
  }
};

struct ChainScratch {
  float* weights[2]{};  ///< The projection's and its side's, transposed.
  float* sums;
  std::size_t bytes;

  ChainScratch(const BackwardChain& chain, std::byte* workspace) {
    Arena arena(workspace);
    if (const auto* attend = chain.attend)
      arena.take<float>(attend->graph.targets * kTargetTerms, shape_of(attend->args).heads);
    for (float*& weight : weights) {
      if (chain.dense != nullptr)
        weight = arena.take<float>(chain.dense->inputs, chain.dense->columns);
    }
    sums = arena.take<float>(slab_count(chain.rows), SlabChain(chain, nullptr).sums.size());
    bytes = arena.bytes();
  }
};

CUGAT_PORTABLE Lookahead look_at(const ForwardChain& chain, Range tile) {
  Lookahead ahead;
  const auto add = [&](const float* array, Index columns)
                       CUGAT_INLINED { ahead.add(array, columns, tile.begin, tile.end); };
  if (const Normalize* norm = chain.norm) {
    add(norm->branch, norm->columns);
    add(norm->earlier, norm->columns);
    add(norm->stream, norm->columns);
  }
  if (const ProjectDense* dense = chain.dense) {
    add(dense->input, dense->inputs);
    add(dense->output.projected, dense->output.columns());
    if (tile.end <= dense->side.rows) add(dense->side.product, dense->output.columns());
  }
  return ahead;
}

/// What this tile needs after its products, and what the next one needs up to its own.
CUGAT_PORTABLE Lookahead look_at(const BackwardChain& chain, Range tile, Range next) {
  Lookahead ahead;
  const auto add = [&](const void* array, Index columns, Range rows)
                       CUGAT_INLINED { ahead.add(array, columns, rows.begin, rows.end); };
  const ProjectDenseBackward& dense = *chain.dense;
  add(dense.grad_input, dense.inputs, tile);
  if (const NormalizeBackward* norm = chain.norm) {
    add(norm->forward.stream, dense.inputs, tile);
    add(norm->grad_stream, dense.inputs, tile);
    add(norm->grad_branch, dense.inputs, tile);
  }
  if (const auto* attend = chain.attend) {
    const auto& [args, epilogue] = attend->args;
    const Range targets = tile.below(attend->graph.targets);
    add(epilogue.activated, dense.inputs, targets);
    add(args.forward.output, dense.inputs, targets);
    add(Saved(args.forward.saved, attend->graph.targets, args.forward.shape).sensitivity,
        dense.inputs, targets);
  }
  add(dense.grad_projected, dense.columns, next);
  add(dense.side.grad_product, dense.columns, next.below(dense.side.rows));
  if (chain.scores != nullptr && chain.scores->forward.parameters.source != nullptr)
    add(chain.scores->forward.projected, dense.columns, next);
  add(dense.input, dense.inputs, next);
  return ahead;
}

/// Its weights are transposed.
void project_tile_backward(const ProjectDenseBackward& op, Range tile, Lookahead ahead) {
  const ProjectDenseBackward parts[] = {op, side_backward(op)};
  for (const ProjectDenseBackward& part : parts) {
    const Range rows = tile.below(part.rows);
    if (rows.begin >= rows.end) continue;
    Multiply weight = weight_product(part);
    weight.accumulate = true;
    if (part.grad_weight != nullptr) multiply_tile(weight, {0, weight.rows}, rows, ahead);
    if (part.grad_input != nullptr)
      multiply_tile(input_product(part), rows, {0, part.columns}, ahead);
  }
}

CUGAT_PORTABLE Range tile_from(Index begin, Index rows) {
  return {begin, begin + smaller(kTileRows, rows - begin)};
}

}  // namespace

void run_chain(const Context& context, const ForwardChain& chain) {
  const ProjectDense* const dense = chain.dense;
  // Large weights would evict each other and the rows that were asked for, so they go in turn.
  const bool large = dense != nullptr && !is_small_weight(dense->inputs, dense->output.columns());
  const bool long_tiles = dense == nullptr || dense->output.columns() <= 32;
  const Index grain = large        ? product_grain(forward_product(*dense))
                      : long_tiles ? 2 * kTileRows
                                   : kTileRows;
  for_each_range(context, chain.rows, grain, [&](Index begin, Index end) {
    const Range tile{begin, end};
    if (chain.norm != nullptr) normalize_tile(*chain.norm, tile);
    if (dense == nullptr) return;
    Lookahead ahead = look_at(chain, {end, large ? end : end + smaller(grain, chain.rows - end)});
    multiply_tile(forward_product(*dense), tile, {0, dense->inputs}, ahead);
    if (!dense->output.is_plain()) score_tile(dense->output, tile);
    if (!large && begin < dense->side.rows)
      multiply_tile(side_product(*dense), tile.below(dense->side.rows), {0, dense->inputs}, ahead);
  });
  if (large && dense->side.rows > 0) run(context, side_product(*dense));
}

std::size_t chain_bytes(const BackwardChain& chain) { return ChainScratch(chain, nullptr).bytes; }

void run_chain(const Context& context, const BackwardChain& chain) {
  const ChainScratch scratch(chain, context.workspace);
  if (const auto* dense = chain.dense; dense != nullptr && dense->grad_input != nullptr) {
    untranspose_right(input_product(*dense), {0, dense->columns}, scratch.weights[0]);
    if (dense->side.rows > 0)
      untranspose_right(input_product(side_backward(*dense)), {0, dense->columns},
                        scratch.weights[1]);
  }
  const ChainSums whole = SlabChain(chain, nullptr).sums;
  const Index grain = chain_slab_rows(chain.rows);
  for_each_range(context, chain.rows, grain, [&](Index begin, Index end) {
    float* const sums = scratch.sums + begin / grain * whole.size();
    __builtin_memset(sums, 0, whole.size() * sizeof(float));
    SlabChain own(chain, sums);
    own.dense.weight = scratch.weights[0];
    own.dense.side.weight = scratch.weights[1];
    for (Range tile = tile_from(begin, end); tile.begin < end; tile = tile_from(tile.end, end)) {
      if (chain.scores != nullptr) score_tile_backward(own.scores, tile);
      if (chain.dense != nullptr) {
        project_tile_backward(own.dense, tile,
                              look_at(chain, tile, tile_from(tile.end, chain.rows)));
      }
      if (chain.norm != nullptr) normalize_tile_backward(own.norm, tile);
      if (chain.attend != nullptr)
        prepare_tile(*chain.attend, context.workspace, tile.below(chain.attend->graph.targets));
    }
  });
  whole.add_up(context, scratch.sums, ceil_div(chain.rows, grain));
  if (chain.attend != nullptr) gather_sources(context, *chain.attend);
}

}  // namespace cugat::cpu::CUGAT_ISA
