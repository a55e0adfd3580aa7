"""GAT's attention, weights and edge scores as operators. _ops explains their arguments."""

from typing import Any

import torch
from torch import Tensor

from cugat._ops import (
    _unfused,
    beyond_kernels,
    check_wide,
    differentiable,
    edges_and_factors,
    empty_gradients,
    launch,
    one_for_each_input,
    operator,
)
from cugat._ops._indices import Extent, with_loops
from cugat._ops._native import ALIGNMENT
from cugat._ops._plans import is_eager


def _extent_and_scores(
    source: Tensor, target: Tensor, edge: Tensor | None, loops: int | None
) -> tuple[Extent, dict[str, Tensor]]:
    """The graph's size, and those of the scores that are given, under the binding's names."""
    if source.dim() != 2 or source.dtype != torch.float32:
        raise ValueError(
            f"source_scores must be float32 [sources, heads], not {source.dtype} "
            f"{list(source.shape)}"
        )
    scores = {"source_scores": source, "target_scores": target}
    if edge is not None:
        scores["edge_scores"] = edge
    return Extent(source.size(0), target.size(0), loops), scores


def _saved_bytes(output: Tensor) -> int:
    """Backend::saved_bytes as a formula that a compiler can trace. The binding checks it.

    The kernels save up to four aligned arrays: one shaped like the output (always float32 on the
    CPU), two with a float32 for each target and head, and a float32 copy of a 16-bit output.
    """
    targets, heads, width = output.shape
    element = output.element_size() if output.is_cuda else torch.float32.itemsize
    if output.dtype != torch.float32:
        element += torch.float32.itemsize
    return targets * heads * (width * element + 2 * torch.float32.itemsize) + 4 * ALIGNMENT


def _attention(
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    dropout: float,
    seed: Tensor | None,
    save: bool,
) -> tuple[Tensor, Tensor]:
    """The output, and the bytes that the backward pass needs (none unless `save` is set)."""
    check_wide("values", values)
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    output = values.new_empty(extent.targets, values.size(1), values.size(2))
    # Zeroed because the kernels skip its padding, and equal inputs must give equal outputs.
    saved = values.new_zeros(_saved_bytes(output) if save else 0, dtype=torch.uint8)
    options = {"negative_slope": negative_slope, "dropout": dropout, "seed": seed}
    arrays = {"values": values, "output": output, "saved": saved if save else None, **scores}
    launch("attention", values, edge_index, extent, **options, **arrays)
    return output, saved


def _attention_backward(
    values: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    dropout: float,
    seed: Tensor | None,
    output: Tensor,
    saved: Tensor,
    grad_output: Tensor,
) -> list[Tensor]:
    """The gradients of the values and of each of the scores that is given."""
    check_wide("values", values)
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    grads = empty_gradients(values=values, **scores)
    options = {"negative_slope": negative_slope, "dropout": dropout, "seed": seed}
    arrays = {"values": values, "output": output, "saved": saved, "grad_output": grad_output}
    launch("attention_backward", values, edge_index, extent, **options, **arrays, **scores, **grads)
    return list(grads.values())


attention = operator(_attention)
attention_backward = operator(_attention_backward)


@operator
def weights(
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    edges: int,
) -> Tensor:
    """The attention weights before dropout. `edges` counts the edges after the loops are added."""
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    result = source_scores.new_empty(edges, source_scores.size(1))
    arguments = {"negative_slope": negative_slope, "weights": result, **scores}
    launch("weights", result, edge_index, extent, **arguments)
    return result


@operator
def weights_backward(
    source_scores: Tensor,
    target_scores: Tensor,
    edge_scores: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    weights: Tensor,
    grad_weights: Tensor,
) -> list[Tensor]:
    """The gradients of each of the scores that is given."""
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    grads = empty_gradients(**scores)
    scratch = grad_weights.clone(memory_format=torch.contiguous_format)  # The kernels overwrite it.
    arguments = {"negative_slope": negative_slope, "weights": weights, "grad_weights": scratch}
    launch("weights_backward", source_scores, edge_index, extent, **arguments, **scores, **grads)
    return list(grads.values())


def _save_attention(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    values, *scores, edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed, _save = inputs
    ctx.save_for_backward(values, *scores, edge_index, seed, *output)
    ctx.set_materialize_grads(False)  # Or autograd would fill a gradient for `saved` with zeros.


def _attention_gradients(ctx: Any, grad_output: Tensor | None, _grad_saved: None) -> Any:
    if grad_output is None:
        return one_for_each_input(ctx, [])
    values, *scores, edge_index, seed, output, saved = ctx.saved_tensors
    if beyond_kernels(grad_output):
        extent = Extent(values.size(0), output.size(0), ctx.loops)
        edges, factors = edges_and_factors(edge_index, extent, output.size(1), ctx.dropout, seed)
        inputs, graph = [values, *scores], (edges, ctx.negative_slope, factors)
        grads = _unfused.gradients(
            lambda each: _unfused.gat_attention(each[0], each[1:], *graph), inputs, grad_output
        )
    else:
        backward: Any = _attention_backward if is_eager(grad_output) else attention_backward
        options = (edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed)
        grads = backward(values, *scores, *options, output, saved, grad_output)
    return one_for_each_input(ctx, grads)


def _save_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *scores, edge_index, ctx.loops, ctx.negative_slope, _edges = inputs
    ctx.save_for_backward(*scores, edge_index, output)


def _weights_gradients(ctx: Any, grad: Tensor) -> Any:
    *scores, edge_index, output = ctx.saved_tensors
    if beyond_kernels(grad):
        graph = (with_loops(edge_index.long(), ctx.loops), ctx.negative_slope)
        grads = _unfused.gradients(lambda each: _unfused.gat_weights(each, *graph), scores, grad)
    else:
        grads = weights_backward(*scores, edge_index, ctx.loops, ctx.negative_slope, output, grad)
    return one_for_each_input(ctx, grads)


eager_attention = differentiable(attention, _attention, _save_attention, _attention_gradients)
weights.register_autograd(_weights_gradients, setup_context=_save_weights)


def _edge_scores(
    features: Tensor,
    projection: Tensor,
    edge_index: Tensor,
    loops: int | None,
    sources: int,
    targets: int,
) -> Tensor:
    """[edges, features] and [features, heads] give [edges, heads]."""
    scores = features.new_empty(features.size(0), projection.size(1))
    arrays = {"edge_features": features, "edge_projection": projection, "edge_scores": scores}
    launch("edge_scores", scores, edge_index, Extent(sources, targets, loops), **arrays)
    return scores


def _edge_scores_backward(
    features: Tensor,
    projection: Tensor,
    edge_index: Tensor,
    loops: int | None,
    sources: int,
    targets: int,
    grad_scores: Tensor,
    features_learn: bool,
) -> list[Tensor]:
    """The gradient of the features if `features_learn`, and that of the projection."""
    learning = features if features_learn else None
    grads = empty_gradients(edge_features=learning, edge_projection=projection)
    launch(
        "edge_scores_backward",
        grad_scores,
        edge_index,
        Extent(sources, targets, loops),
        edge_features=features,
        edge_projection=projection,
        grad_edge_scores=grad_scores,
        **grads,
    )
    return list(grads.values())


edge_scores = operator(_edge_scores)
edge_scores_backward = operator(_edge_scores_backward)


def _save_edge_scores(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, ctx.loops, ctx.sources, ctx.targets = inputs
    ctx.save_for_backward(*tensors)


def _edge_gradients(ctx: Any, grad_scores: Tensor) -> Any:
    features, projection, edge_index = ctx.saved_tensors
    if beyond_kernels(grad_scores):
        return one_for_each_input(ctx, [grad_scores @ projection.T, features.T @ grad_scores])
    backward: Any = _edge_scores_backward if is_eager(grad_scores) else edge_scores_backward
    graph = (edge_index, ctx.loops, ctx.sources, ctx.targets)
    features_learn = ctx.needs_input_grad[0]
    grads = backward(features, projection, *graph, grad_scores, features_learn)
    return one_for_each_input(ctx, grads if features_learn else [None, *grads])


eager_edge_scores = differentiable(edge_scores, _edge_scores, _save_edge_scores, _edge_gradients)
