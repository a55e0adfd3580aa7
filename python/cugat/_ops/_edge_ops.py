"""The operators that turn edge features into GAT's edge scores. _ops explains their arguments."""

from typing import Any

from torch import Tensor

from cugat._ops import (
    beyond_kernels,
    differentiable,
    empty_gradients,
    launch,
    one_for_each_input,
    operator,
)
from cugat._ops._indices import Extent
from cugat._ops._plans import is_eager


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


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, ctx.loops, ctx.sources, ctx.targets = inputs
    ctx.save_for_backward(*tensors)


def _gradients(ctx: Any, grad_scores: Tensor) -> Any:
    features, projection, edge_index = ctx.saved_tensors
    if beyond_kernels(grad_scores):
        return one_for_each_input(ctx, [grad_scores @ projection.T, features.T @ grad_scores])
    backward: Any = _edge_scores_backward if is_eager(grad_scores) else edge_scores_backward
    graph = (edge_index, ctx.loops, ctx.sources, ctx.targets)
    features_learn = ctx.needs_input_grad[0]
    grads = backward(features, projection, *graph, grad_scores, features_learn)
    return one_for_each_input(ctx, grads if features_learn else [None, *grads])


eager_edge_scores = differentiable(edge_scores, _edge_scores, _save, _gradients)
