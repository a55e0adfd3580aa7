"""The operators of GATv2 and dot-product attention, with their gradients.

_unfused.Dynamic explains their arrays, and _ops their other arguments.
"""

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
    listed_edges,
    one_for_each_input,
    operator,
)
from cugat._ops._indices import Extent
from cugat._ops._plans import is_eager
from cugat._ops._unfused import Dynamic


def _by_name(*inputs: Tensor | None) -> dict[str, Any]:
    return dict(zip(Dynamic._fields, inputs, strict=True))


def _dynamic_attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor | None,
    attention: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    dropout: float,
    seed: Tensor | None,
    weight_rows: int | None,
    save: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The output, the weights before dropout, and two arrays for the backward pass.

    `weight_rows` counts the edges after the loops are added. Without it the weights are empty.
    The last two are the softmax's statistics and, in 16 bits, the output before it was rounded.
    They are empty unless `save` is set.
    """
    check_wide("queries", queries)
    targets, heads, _ = queries.shape
    output = queries.new_empty(queries.shape)
    statistics = queries.new_zeros((2, targets, heads) if save else 0, dtype=torch.float32)
    rounds = save and queries.dtype != torch.float32
    unrounded = statistics.new_empty(queries.shape if rounds else 0)
    weights = statistics.new_empty(0 if weight_rows is None else weight_rows, heads)
    launch(
        "dynamic_attention",
        queries,
        edge_index,
        Extent(keys.size(0), targets, loops),
        negative_slope=negative_slope,
        dropout=dropout,
        seed=seed,
        output=output,
        statistics=statistics if save else None,
        unrounded_output=unrounded if rounds else None,
        weights=None if weight_rows is None else weights,
        **_by_name(queries, keys, values, attention, edge_features, edge_projection),
    )
    return output, weights, statistics, unrounded


def _dynamic_attention_backward(
    queries: Tensor,
    keys: Tensor,
    values: Tensor | None,
    attention: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    edge_index: Tensor,
    loops: int | None,
    negative_slope: float,
    dropout: float,
    seed: Tensor | None,
    output: Tensor,
    statistics: Tensor,
    unrounded: Tensor,
    grad_output: Tensor,
    features_learn: bool,
) -> list[Tensor]:
    """The gradient of each input that is given; of the edge features only if `features_learn`."""
    check_wide("queries", queries)
    inputs = _by_name(queries, keys, values, attention, edge_features, edge_projection)
    grads = empty_gradients(**(inputs if features_learn else inputs | {"edge_features": None}))
    launch(
        "dynamic_attention_backward",
        queries,
        edge_index,
        Extent(keys.size(0), queries.size(0), loops),
        negative_slope=negative_slope,
        dropout=dropout,
        seed=seed,
        output=output,
        statistics=statistics,
        unrounded_output=None if queries.dtype == torch.float32 else unrounded,
        grad_output=grad_output,
        **inputs,
        **grads,
    )
    return list(grads.values())


dynamic_attention = operator(_dynamic_attention)
dynamic_attention_backward = operator(_dynamic_attention_backward)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    *tensors, ctx.loops, ctx.negative_slope, ctx.dropout, seed, ctx.weight_rows, _ = inputs
    attended, weights, *kept = output
    ctx.save_for_backward(*tensors, seed, attended, *kept)
    ctx.mark_non_differentiable(*kept, *([weights] if ctx.weight_rows is None else []))
    ctx.set_materialize_grads(False)  # Weights that the loss does not use then cost nothing.


def _gradients(ctx: Any, grad: Tensor | None, grad_weights: Tensor | None, *_: None) -> Any:
    *inputs, edge_index, seed, output, statistics, unrounded = ctx.saved_tensors
    grads: list[Tensor | None] = [None] * len(inputs)
    if grad is not None and beyond_kernels(grad):
        extent = Extent(inputs[1].size(0), output.size(0), ctx.loops)
        edges, factors = edges_and_factors(edge_index, extent, output.size(1), ctx.dropout, seed)
        constants = (edges, ctx.negative_slope, factors)
        grads = _unfused.gradients(lambda each: Dynamic(*each).output(*constants), inputs, grad)
    elif grad is not None:
        run: Any = _dynamic_attention_backward if is_eager(grad) else dynamic_attention_backward
        features_learn = ctx.needs_input_grad[Dynamic._fields.index("edge_features")]
        options = (edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed)
        found = iter(run(*inputs, *options, output, statistics, unrounded, grad, features_learn))
        for at, name in enumerate(Dynamic._fields):
            if inputs[at] is not None and (features_learn or name != "edge_features"):
                grads[at] = next(found)
    if grad_weights is not None and ctx.weight_rows is not None:
        graph = (listed_edges(edge_index, ctx.loops, ctx.weight_rows), ctx.negative_slope)
        more = _unfused.gradients(lambda each: Dynamic(*each).weights(*graph), inputs, grad_weights)
        grads = _unfused.add_gradients(grads, more)
    return one_for_each_input(ctx, grads)


eager_dynamic_attention = differentiable(dynamic_attention, _dynamic_attention, _save, _gradients)
