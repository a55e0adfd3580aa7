"""Graph attention as a function, for models that do not use PyTorch Geometric."""

import math
import operator
from typing import Literal, overload

import torch
from torch import Tensor

from cugat import _ops
from cugat._plans import Extent, check_edge_index, freeze, is_eager, with_loops


class Graph:
    """A checked copy of a graph, with the plan that the kernels follow. Build it once.

    Args:
        edge_index: Integers, [2, edges]: sources in row 0 and targets in row 1. Duplicates are
            kept. The graph lives on this tensor's device and ignores later changes to it.
        num_nodes: The number of nodes, or (sources, targets) for a bipartite graph.
        add_self_loops: Remove all self loops, then append one for each node that is both a source
            and a target.
    """

    def __init__(
        self, edge_index: Tensor, num_nodes: int | tuple[int, int], *, add_self_loops: bool = False
    ) -> None:
        check_edge_index(edge_index)
        pair = num_nodes if isinstance(num_nodes, tuple | list) else (num_nodes, num_nodes)
        sources, targets = map(operator.index, pair)
        self._extent = Extent(sources, targets, min(sources, targets) if add_self_loops else None)
        self._edges = freeze(edge_index, self._extent) if is_eager(edge_index) else edge_index

    @property
    def num_sources(self) -> int:
        return self._extent.sources

    @property
    def num_targets(self) -> int:
        return self._extent.targets

    @property
    def edge_index(self) -> Tensor:
        """A new int64 tensor of the edges, in the order that edge scores and weights follow."""
        return with_loops(self._edges.to(torch.int64, copy=True), self._extent.loops)

    def __repr__(self) -> str:
        return (
            f"Graph(num_sources={self.num_sources}, num_targets={self.num_targets}, "
            f"device='{self._edges.device}')"
        )


def attend(
    edge_index: Tensor,
    loops: int | None,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    negative_slope: float,
    dropout: float,
    weight_rows: int | None,
) -> tuple[Tensor, Tensor | None]:
    """The output and the weights, which are computed only if `weight_rows` is given.

    `weight_rows` is the number of edges, added loops included. The caller counts them because a
    compiler must know the shape of the weights without reading `edge_index`.
    """
    if not 0 <= dropout <= 1:
        raise ValueError(f"dropout must be from 0 to 1, not {dropout}")
    if not abs(negative_slope) < math.inf:
        raise ValueError(f"negative_slope must be finite, not {negative_slope}")
    edge_scores = None if edge_scores is None else edge_scores.float()
    scores = (source_scores.float(), target_scores.float(), edge_scores)
    for tensor in values, *scores:  # A stray meta tensor would skip the operators' own checks.
        if tensor is not None and tensor.device != edge_index.device:
            raise ValueError(
                f"an input is on {tensor.device}, but the graph is on {edge_index.device}"
            )
    save = torch.is_grad_enabled() and any(
        tensor is not None and tensor.requires_grad for tensor in (values, *scores)
    )
    # Drawn by torch, as a tensor, so that manual_seed, checkpointing and graph replay all see it.
    seed = torch.randint(2**62, (1,), device=values.device) if dropout > 0 else None
    attention = _ops.EagerAttention.apply if is_eager(values) else _ops.attention
    output, _ = attention(values, *scores, edge_index, loops, negative_slope, dropout, seed, save)
    if weight_rows is None:
        return output, None
    weights = _ops.weights(*scores, edge_index, loops, negative_slope, weight_rows)
    if seed is not None:
        sources, targets, heads = values.size(0), output.size(0), output.size(1)
        weights = weights * _ops.dropout_factors(
            edge_index, loops, sources, targets, weight_rows, heads, dropout, seed
        )
    return output, weights


@overload
def gat_attention(
    graph: Graph,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    *,
    edge_scores: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: Literal[False] = False,
) -> Tensor: ...


@overload
def gat_attention(
    graph: Graph,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    *,
    edge_scores: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: Literal[True],
) -> tuple[Tensor, Tensor]: ...


def gat_attention(
    graph: Graph,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    *,
    edge_scores: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """For each target i and head, the sum over its sources j of weight_ij * values_j.

    The weights are the softmax over j of
    LeakyReLU(source_scores_j + target_scores_i + edge_scores_ij). A target without edges gets
    zeros. Nothing is stored for each edge, and all arithmetic is float32.

    Args:
        graph: The edges.
        values: [sources, heads, width], in float32, bfloat16 or float16.
        source_scores: [sources, heads].
        target_scores: [targets, heads].
        edge_scores: [edges, heads], in the order of `graph.edge_index`.
        negative_slope: LeakyReLU's slope below zero.
        dropout: The share of weights to drop. Pass 0 when evaluating.
        return_weights: Also return the weights after dropout: float32 [edges, heads], with
            gradients.

    Returns:
        [targets, heads, width], in the dtype of `values`.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be a cugat.Graph, not {type(graph).__name__}")
    _ops.check_values(values)
    sources, targets, loops = graph._extent
    for name, scores, rows in (
        ("source_scores", source_scores, sources),
        ("target_scores", target_scores, targets),
    ):
        if scores.shape != (rows, values.size(1)):
            raise ValueError(
                f"{name} must have shape {[rows, values.size(1)]}, not {list(scores.shape)}"
            )
    output, weights = attend(
        graph._edges,
        loops,
        values,
        source_scores,
        target_scores,
        edge_scores,
        negative_slope,
        dropout,
        weight_rows=with_loops(graph._edges.int(), loops).size(1) if return_weights else None,
    )
    return output if weights is None else (output, weights)
