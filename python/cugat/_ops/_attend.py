"""Runs the operators for both the public functions and the PyG layers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from cugat import _ops
from cugat._ops import _dynamic_ops, _gat_ops, _unfused
from cugat._ops._indices import Extent, with_loops
from cugat._ops._plans import is_eager
from cugat._ops._unfused import Dynamic, Scores

# Takes the edges, their weights and their messages, and sums them in place of the kernels.
Observer = Callable[[Tensor, Tensor, Tensor], Tensor]


class Job(NamedTuple):
    """What every kind of attention is told, besides its arrays."""

    edge_index: Tensor
    extent: Extent
    dropout: float
    # The number of edges, added loops included, if the weights are wanted. The caller counts them
    # because a compiler must know the shape of the weights without reading `edge_index`.
    weight_rows: int | None
    negative_slope: float = 0.0
    observer: Observer | None = None  # An explainer's. It comes with no dropout.


def _check_devices(job: Job, *tensors: Tensor | None) -> None:
    """A stray meta tensor would skip the operators' own checks."""
    device = job.edge_index.device
    for tensor in tensors:
        if tensor is not None and tensor.device != device:
            raise ValueError(f"an input is on {tensor.device}, but the graph is on {device}")


def draw_seed(job: Job) -> Tensor | None:
    """Checks the job's numbers, and draws the seed of its dropout."""
    if not 0 <= job.dropout <= 1:
        raise ValueError(f"dropout must be from 0 to 1, not {job.dropout}")
    if not abs(job.negative_slope) < math.inf:
        raise ValueError(f"negative_slope must be finite, not {job.negative_slope}")
    # Drawn by torch, as a tensor, so that manual_seed, checkpointing and graph replay all see it.
    return torch.randint(2**62, (1,), device=job.edge_index.device) if job.dropout > 0 else None


def dropped(job: Job, weights: Tensor, seed: Tensor | None) -> Tensor:
    if seed is None:
        return weights
    sources, targets, loops = job.extent
    factors: Tensor = _ops.dropout_factors(
        job.edge_index, loops, sources, targets, *weights.shape, job.dropout, seed
    )
    return weights * factors


def _backward_follows(*inputs: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs)


def _float(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.float()


def _observed(
    job: Job, sums: Tensor, weights: Tensor, like: Tensor
) -> tuple[Tensor, Tensor | None]:
    output = sums.view(-1, *like.shape[1:]).to(like.dtype)
    return output, None if job.weight_rows is None else weights


def edge_scores(job: Job, features: Tensor, projection: Tensor) -> Tensor:
    """features @ projection, in float32 even under autocast."""
    _check_devices(job, features, projection)
    sources, targets, loops = job.extent
    run = _gat_ops.eager_edge_scores if is_eager(features) else _gat_ops.edge_scores
    scores: Tensor = run(
        features.float(), projection.float(), job.edge_index, loops, sources, targets
    )
    return scores


def gat(job: Job, values: Tensor, scores: Scores) -> tuple[Tensor, Tensor | None]:
    """The output, and the weights after dropout if the job wants them."""
    scores = (scores[0].float(), scores[1].float(), _float(scores[2]))
    _check_devices(job, values, *scores)
    if job.observer is not None:
        edges = with_loops(job.edge_index.long(), job.extent.loops)
        weights = _unfused.gat_weights(scores, edges, job.negative_slope)
        return _observed(job, job.observer(edges, weights, values[edges[0]]), weights, values)
    save = _backward_follows(values, *scores)
    seed = draw_seed(job)
    options = (job.edge_index, job.extent.loops, job.negative_slope)
    run = _gat_ops.eager_attention if is_eager(values) else _gat_ops.attention
    output, _ = run(values, *scores, *options, job.dropout, seed, save)
    return output, None if job.weight_rows is None else gat_weights(job, scores, seed)


def gat_weights(job: Job, scores: Scores, seed: Tensor | None) -> Tensor:
    """The weights after dropout, from float32 scores."""
    options = (job.edge_index, job.extent.loops, job.negative_slope, job.weight_rows)
    return dropped(job, _gat_ops.weights(*scores, *options), seed)


def dynamic(job: Job, arrays: Dynamic, drop_weights: bool = True) -> tuple[Tensor, Tensor | None]:
    """Like gat. Without `drop_weights`, the weights that are returned are those before dropout."""
    queries, keys, values, attention, features, projection = arrays
    inputs = (queries, keys, values, _float(attention), _float(features), _float(projection))
    _check_devices(job, *inputs)
    if job.observer is not None:
        edges, arrays = with_loops(job.edge_index.long(), job.extent.loops), Dynamic(*inputs)
        weights = arrays.weights(edges, job.negative_slope)
        messages = arrays.messages(edges[0])
        return _observed(job, job.observer(edges, weights, messages), weights, keys)
    seed = draw_seed(job)
    options = (job.edge_index, job.extent.loops, job.negative_slope, job.dropout, seed)
    eager = is_eager(queries)
    run = _dynamic_ops.eager_dynamic_attention if eager else _dynamic_ops.dynamic_attention
    output, weights, _, _ = run(*inputs, *options, job.weight_rows, _backward_follows(*inputs))
    if job.weight_rows is None:
        return output, None
    return output, dropped(job, weights, seed) if drop_weights else weights
