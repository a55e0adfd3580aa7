"""The kernels as torch.library operators, with their shapes and their gradients.

`edge_index` and `loops` name the graph (see _plans); the scores' rows give its sizes. Per-edge
arrays follow _plans.with_loops. Operators hold no state: dropout is a function of `seed`.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from cugat import _unfused
from cugat._native import ALIGNMENT, PRECISIONS, Plan
from cugat._plans import Extent, is_eager, plan_for, with_loops

# Inductor copies a CUDA graph's inputs to buffers of its own and refills those between replays, so
# it must leave out the operators that look at the contents of edge_index.
_operator = partial(torch.library.custom_op, mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))


def check_values(values: Tensor) -> None:
    if values.dim() != 3:
        raise ValueError(
            f"values must have shape [sources, heads, width], not {list(values.shape)}"
        )
    if values.dtype not in PRECISIONS:
        raise TypeError(f"values must be float32, bfloat16 or float16, not {values.dtype}")


def _plan(edge_index: Tensor, loops: int | None, source: Tensor, target: Tensor) -> Plan:
    if source.dim() != 2 or source.dtype != torch.float32:
        raise ValueError(
            f"source_scores must be float32 [sources, heads], not {source.dtype} "
            f"{list(source.shape)}"
        )
    return plan_for(edge_index, Extent(source.size(0), target.size(0), loops))


def _empty_like(*tensors: Tensor | None) -> list[Tensor]:
    return [tensor.new_empty(tensor.shape) for tensor in tensors if tensor is not None]


def _attention_outputs(values: Tensor, targets: int, save: bool) -> tuple[Tensor, Tensor]:
    """Tracing needs the size of `saved` as a formula; the binding checks that it is enough."""
    _, heads, width = values.shape
    element = values.element_size() if values.is_cuda else 4
    saved_bytes = targets * heads * (8 + width * element) + 3 * ALIGNMENT if save else 0
    # Zeroed because the kernels skip its padding, and equal inputs must give equal outputs.
    saved = values.new_zeros(saved_bytes, dtype=torch.uint8)
    return values.new_empty(targets, heads, width), saved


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
    """The output, and what the backward pass needs if `save` is set."""
    check_values(values)
    plan = _plan(edge_index, loops, source_scores, target_scores)
    output, saved = _attention_outputs(values, target_scores.size(0), save)
    plan.run(
        "attention",
        values,
        negative_slope=negative_slope,
        dropout=dropout,
        seed=seed,
        saved=saved if save else None,
        values=values,
        source_scores=source_scores,
        target_scores=target_scores,
        edge_scores=edge_scores,
        output=output,
    )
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
    check_values(values)
    grads = _empty_like(values, source_scores, target_scores, edge_scores)
    _plan(edge_index, loops, source_scores, target_scores).run(
        "attention_backward",
        values,
        negative_slope=negative_slope,
        dropout=dropout,
        seed=seed,
        saved=saved,
        values=values,
        source_scores=source_scores,
        target_scores=target_scores,
        edge_scores=edge_scores,
        output=output,
        grad_output=grad_output,
        grad_values=grads[0],
        grad_source_scores=grads[1],
        grad_target_scores=grads[2],
        grad_edge_scores=None if edge_scores is None else grads[3],
    )
    return grads


@_operator("cugat::weights")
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
    plan = _plan(edge_index, loops, source_scores, target_scores)
    result = source_scores.new_empty(edges, source_scores.size(1))
    plan.run(
        "weights",
        source_scores,
        negative_slope=negative_slope,
        source_scores=source_scores,
        target_scores=target_scores,
        edge_scores=edge_scores,
        weights=result,
    )
    return result


@_operator("cugat::weights_backward")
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
    grads = _empty_like(source_scores, target_scores, edge_scores)
    _plan(edge_index, loops, source_scores, target_scores).run(
        "weights_backward",
        source_scores,
        negative_slope=negative_slope,
        source_scores=source_scores,
        target_scores=target_scores,
        edge_scores=edge_scores,
        weights=weights,
        grad_weights=grad_weights.clone(memory_format=torch.contiguous_format),
        grad_source_scores=grads[0],
        grad_target_scores=grads[1],
        grad_edge_scores=None if edge_scores is None else grads[2],
    )
    return grads


@_operator("cugat::dropout_factors")
def dropout_factors(
    edge_index: Tensor,
    loops: int | None,
    sources: int,
    targets: int,
    edges: int,
    heads: int,
    dropout: float,
    seed: Tensor,
) -> Tensor:
    """What `attention` multiplies each weight by: the weights' gradient when all else is one."""
    factors = seed.new_empty(edges, heads, dtype=torch.float32)
    values = factors.new_ones(sources, heads, 1)
    plan_for(edge_index, Extent(sources, targets, loops)).run(
        "aggregate_backward",
        values,
        dropout=dropout,
        seed=seed,
        values=values,
        weights=torch.ones_like(factors),
        grad_output=factors.new_ones(targets, heads, 1),
        grad_values=torch.empty_like(values),
        grad_weights=factors,
    )
    return factors


_attention_op = _operator("cugat::attention")(_attention)
_attention_backward_op = _operator("cugat::attention_backward")(_attention_backward)

_attention_op.register_fake(lambda *args: _attention_outputs(args[0], args[2].size(0), args[-1]))
_attention_backward_op.register_fake(lambda *args: _empty_like(*args[:4]))
weights.register_fake(lambda source, *args: source.new_empty(args[-1], source.size(1)))
weights_backward.register_fake(lambda *args: _empty_like(*args[:3]))
dropout_factors.register_fake(lambda *args: args[-1].new_empty(args[4:6], dtype=torch.float32))


def _save_attention(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.loops, ctx.negative_slope, ctx.dropout, seed, _ = inputs
    ctx.save_for_backward(*tensors, seed, *output)
    ctx.set_materialize_grads(False)  # Or autograd would fill a gradient for `saved` with zeros.


def _attention_gradients(ctx: Any, grad_output: Tensor | None, _: None) -> tuple[Any, ...]:
    if grad_output is None:
        return (None,) * 10
    *inputs, edge_index, seed, output, saved = ctx.saved_tensors
    if torch.is_grad_enabled():
        edges = with_loops(edge_index.long(), ctx.loops)
        sizes = (inputs[0].size(0), output.size(0), edges.size(1), output.size(1))
        factors = 1.0
        if seed is not None:
            factors = dropout_factors(edge_index, ctx.loops, *sizes, ctx.dropout, seed)
        grads = _unfused.gradients(
            _unfused.attention, inputs, (edges, ctx.negative_slope, factors), grad_output
        )
    else:
        options = (edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed)
        backward: Any = _attention_backward if is_eager(grad_output) else _attention_backward_op
        grads = backward(*inputs, *options, output, saved, grad_output)
    return *grads, *[None] * (10 - len(grads))


def _save_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, ctx.loops, ctx.negative_slope, _ = inputs
    ctx.save_for_backward(*tensors, output)


def _weights_gradients(ctx: Any, grad_weights: Tensor) -> tuple[Any, ...]:
    *inputs, edge_index, output = ctx.saved_tensors
    if torch.is_grad_enabled():
        edges = with_loops(edge_index.long(), ctx.loops)
        grads = _unfused.gradients(
            _unfused.weights, inputs, (edges, ctx.negative_slope), grad_weights
        )
    else:
        options = (edge_index, ctx.loops, ctx.negative_slope)
        grads = weights_backward(*inputs, *options, output, grad_weights)
    return *grads, *[None] * (7 - len(grads))


_attention_op.register_autograd(_attention_gradients, setup_context=_save_attention)
weights.register_autograd(_weights_gradients, setup_context=_save_weights)


class _DirectAttention(torch.autograd.Function):
    """cugat::attention without the dispatcher, which takes longer than a small graph's kernels."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        outputs = _attention(*inputs)
        _save_attention(ctx, inputs, outputs)
        return outputs

    backward = staticmethod(_attention_gradients)


def attention(values: Tensor, *arguments: Any) -> Tensor:
    """The output of cugat::attention, for the same arguments."""
    direct = is_eager(values)
    output: Tensor = (_DirectAttention.apply if direct else _attention_op)(values, *arguments)[0]
    return output
