"""Graph attention as functions, for models that do not use PyTorch Geometric."""

import operator
from typing import Literal, overload

import torch
from torch import Tensor

from cugat import _ops
from cugat._ops import _attend
from cugat._ops._indices import Extent, check_edge_index, with_loops
from cugat._ops._plans import freeze, is_eager
from cugat._ops._unfused import Dynamic


class Graph:
    """A checked copy of a graph, with the plan that the kernels follow. Build it once.

    Args:
        edge_index: Integers, [2, edges]: sources in row 0 and targets in row 1. Duplicates are
            kept. The graph lives on this tensor's device and ignores later changes to it.
        num_nodes: The number of nodes, or (sources, targets) for a bipartite graph.
        add_self_loops: Remove all self loops, then append one for each node that is both a source
            and a target.
    """

    _observer: _attend.Observer | None = None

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


def _job(graph: Graph, dropout: float, return_weights: bool, slope: float = 0.0) -> _attend.Job:
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be a cugat.Graph, not {type(graph).__name__}")
    edges, extent = graph._edges, graph._extent
    rows = with_loops(edges.int(), extent.loops).size(1) if return_weights else None
    return _attend.Job(edges, extent, dropout, rows, slope, graph._observer)


def _check_shape(name: str, array: Tensor, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, not {list(array.shape)}")


def _check_nodes(graph: Graph, queries: Tensor, **at_sources: Tensor) -> None:
    _ops.check_wide("queries", queries)
    _check_shape("queries", queries, graph.num_targets, *queries.shape[1:])
    for name, array in at_sources.items():
        _check_shape(name, array, graph.num_sources, *queries.shape[1:])


def _flat_projection(
    features: Tensor | None, projection: Tensor | None, *outputs: int
) -> Tensor | None:
    """Checks the pair, and gives the projection as a matrix."""
    if features is None and projection is None:
        return None
    if features is None or projection is None:
        raise ValueError("give edge_features and edge_projection together")
    if features.dim() != 2 or features.size(1) == 0:
        raise ValueError(
            f"edge_features must have shape [edges, 1 or more features], not {list(features.shape)}"
        )
    _check_shape("edge_projection", projection, features.size(1), *outputs)
    return projection.flatten(1)


@overload
def gat_attention(
    graph: Graph,
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    *,
    edge_scores: Tensor | None = None,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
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
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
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
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """For each target i and head, the sum over its sources j of weight_ij * values_j.

    The weights are the softmax over j of
    LeakyReLU(source_scores_j + target_scores_i + edge_scores_ij). A target without edges gets
    zeros. No message is stored for each edge, and all arithmetic is float32.

    Args:
        graph: The edges.
        values: [sources, heads, width], in float32, bfloat16 or float16.
        source_scores: [sources, heads].
        target_scores: [targets, heads].
        edge_scores: [edges, heads], in the order of `graph.edge_index`.
        edge_features: [edges, features], in the same order.
        edge_projection: [features, heads]. Its product with `edge_features` is added to the edge
            scores.
        negative_slope: LeakyReLU's slope below zero.
        dropout: The share of weights to drop. Pass 0 when evaluating.
        return_weights: Also return the weights after dropout: float32 [edges, heads], with
            gradients.

    Returns:
        [targets, heads, width], in the dtype of `values`.
    """
    job = _job(graph, dropout, return_weights, negative_slope)
    _ops.check_wide("values", values)
    heads = values.size(1)
    _check_shape("source_scores", source_scores, graph.num_sources, heads)
    _check_shape("target_scores", target_scores, graph.num_targets, heads)
    projection = _flat_projection(edge_features, edge_projection, heads)
    if edge_features is not None and projection is not None:
        projected = _attend.edge_scores(job, edge_features, projection)
        if edge_scores is not None:
            _check_shape("edge_scores", edge_scores, *projected.shape)
        edge_scores = projected if edge_scores is None else edge_scores + projected
    output, weights = _attend.gat(job, values, (source_scores, target_scores, edge_scores))
    return output if weights is None else (output, weights)


@overload
def gatv2_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    attention: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: Literal[False] = False,
) -> Tensor: ...


@overload
def gatv2_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    attention: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: Literal[True],
) -> tuple[Tensor, Tensor]: ...


def gatv2_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    attention: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
    return_weights: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """GATv2 (Brody et al. 2022): for each target i and head, the sum of weight_ij * keys_j.

    The weights are the softmax over i's sources j of
    attention . LeakyReLU(queries_i + keys_j + edge_features_ij @ edge_projection).

    Args:
        queries: [targets, heads, width], in float32, bfloat16 or float16.
        keys: [sources, heads, width], in the same dtype.
        attention: [heads, width].
        edge_projection: [features, heads, width].

    The other arguments and the result are as for gat_attention.
    """
    job = _job(graph, dropout, return_weights, negative_slope)
    _check_nodes(graph, queries, keys=keys)
    _check_shape("attention", attention, *queries.shape[1:])
    projection = _flat_projection(edge_features, edge_projection, *queries.shape[1:])
    arrays = Dynamic(queries, keys, None, attention, edge_features, projection)
    output, weights = _attend.dynamic(job, arrays)
    return output if weights is None else (output, weights)


@overload
def dot_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    dropout: float = 0.0,
    return_weights: Literal[False] = False,
) -> Tensor: ...


@overload
def dot_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    dropout: float = 0.0,
    return_weights: Literal[True],
) -> tuple[Tensor, Tensor]: ...


def dot_attention(
    graph: Graph,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    dropout: float = 0.0,
    return_weights: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """Scaled dot products: for each target i and head, the sum of weight_ij * (values_j + c_ij).

    c_ij is edge_features_ij @ edge_projection, or 0. The weights are the softmax over i's sources
    j of queries_i . (keys_j + c_ij) / sqrt(width).

    Args:
        queries: [targets, heads, width], in float32, bfloat16 or float16.
        keys: [sources, heads, width], in the same dtype.
        values: Like `keys`.
        edge_projection: [features, heads, width].

    The other arguments and the result are as for gat_attention.
    """
    job = _job(graph, dropout, return_weights)
    _check_nodes(graph, queries, keys=keys, values=values)
    projection = _flat_projection(edge_features, edge_projection, *queries.shape[1:])
    arrays = Dynamic(queries, keys, values, None, edge_features, projection)
    output, weights = _attend.dynamic(job, arrays)
    return output if weights is None else (output, weights)
