// Every operation that an Engine runs. Each is a plain struct of sizes and device pointers. To add
// one, name it here, and specialise `run` for it in a file of kernels/cuda and one of kernels/cpu.
#pragma once

#include <variant>

#include "kernels/base/attention/dynamic_attention.h"
#include "kernels/base/attention/graph_ops.h"
#include "kernels/base/batching/gather.h"
#include "kernels/base/batching/links.h"
#include "kernels/base/batching/live_graph.h"
#include "kernels/base/batching/sampling.h"
#include "kernels/base/dense/head_masks.h"
#include "kernels/base/dense/pooling.h"
#include "kernels/base/dense/projection.h"
#include "kernels/base/dense/row_ops.h"
#include "kernels/base/graph/clustering.h"
#include "kernels/base/links/lists.h"
#include "kernels/base/links/ranking_loss.h"
#include "kernels/base/tables/trees.h"
#include "kernels/base/training/adam.h"
#include "kernels/base/training/loss.h"
#include "kernels/base/training/metrics.h"

namespace cugat {

using Operation = std::variant<
    // Attention: fused, then staged.
    OnGraph<Attend>, OnGraph<AttendBackward>, OnGraph<EdgeLogitsForward>,
    OnGraph<EdgeLogitsBackward>, OnGraph<SoftmaxForward>, OnGraph<SoftmaxBackward>,
    OnGraph<AggregateForward>, OnGraph<AggregateBackward>,
    // GATv2, dot products and edge features.
    OnGraph<AttendDynamic>, OnGraph<AttendDynamicBackward>, ScoreEdges, ScoreEdgesBackward,
    // The rest of a model.
    OnGraph<ProjectSparse>, OnGraph<ProjectSparseBackward>, ProjectDense, ProjectDenseBackward,
    ProjectHeads, ProjectHeadsWeightBackward, ProjectHeadsInputBackward, ScoreProjection,
    ScoresBackward, Multiply, Activate, ActivateBackward, Normalize, NormalizeBackward, MeanHeads,
    MeanHeadsBackward, HideRows, Narrow, Widen,
    // The readouts of graphs and links.
    OnGraph<Pool>, PoolBackward, ScorePairs, ScorePairsBackward,
    // The ranker of links: its walks and features, its losses, and its lists.
    CountLinks, MeasureSpectrum, WeighEntries, ClearRows, StartWalks, DescribePairs, PickVectors,
    PickRankingStep, UnitVectors, UnitVectorsBackward, SoftmaxTile, SoftmaxEdges, ScorerLoss,
    BlendWalks, StrikeOut, PickBest, SortPicks, JudgeLists,
    // Related tables: their products, their relations' slots, and their trees.
    GroupedProduct, GroupedWeightGradient, SumSlots, SumSlotsBackward, PlantRoots, PickLatest,
    ListTreeEdges, DescribeRows,
    // Ordering the nodes.
    StartClusters, SampleEdges, SampleClusters, ChooseClusters, JoinClusters, LookUp,
    // Making a batch.
    PickItems, PickLinks, PickEdges, Scan, ListEdges, NumberNodes, MarkVisible, ListVisible,
    GroupEntries, PlanRows, GatherRows, StoreRows,
    // Training.
    Loss, Validate, RocAuc, Adam, KeepBest, NextStep>;

/// An operation that needs scratch memory says so by `kUsesWorkspace`. Its two files then also
/// specialise `workspace_bytes`.
template <class Op>
concept UsesWorkspace = Op::kUsesWorkspace;

/// These share one layout of scratch memory, which follows from the graph and the shape.
template <class Op>
concept WalksGraph = requires(const Op& op) { op.graph, shape_of(op.args); };

}  // namespace cugat
