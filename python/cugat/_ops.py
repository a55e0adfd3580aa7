"""The kernels as torch.library operators, with their gradients.

An operator takes only tensors and numbers. So the graph arrives as `edge_index` and `loops`, which
_plans turns into a plan, and dropout arrives as a `seed`, of which its mask is a pure function.
Arrays with a row for each edge follow the order of _plans.with_loops.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._library.custom_ops import CustomOpDef
from torch._subclasses import FakeTensor

from cugat import _unfused
from cugat._native import ALIGNMENT, PRECISIONS
from cugat._plans import Extent, is_eager, plan_for, with_loops


def _operator(function: Callable[..., Any]) -> CustomOpDef:
    """Registers `function` as torch.ops.cugat.<its name>.

    To learn the shapes of the outputs, a compiler calls the same function on tensors that have no
    data. So each allocates its outputs itself, and leaves all work on the data to _launch.
    """
    name = "cugat::" + function.__name__.removeprefix("_")
    # Inductor's CUDA graphs refill their input buffers between replays, which would give edge_index
    # contents that its plan has not seen. The tag keeps the operator out of those graphs.
    tags = (torch.Tag.cudagraph_unsafe,)
    operator = torch.library.custom_op(name, function, mutates_args=(), tags=tags)
    operator.register_fake(function)
    return operator


def _launch(kernel: str, like: Tensor, edges: Tensor, extent: Extent, **arguments: Any) -> None:
    if not (like.is_meta or isinstance(like, FakeTensor)):
        plan_for(edges, extent).run(kernel, like, **arguments)


def check_values(values: Tensor) -> None:
    if values.dim() != 3:
        raise ValueError(
            f"values must have shape [sources, heads, width], not {list(values.shape)}"
        )
    if values.dtype not in PRECISIONS:
        raise TypeError(f"values must be float32, bfloat16 or float16, not {values.dtype}")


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


def _empty_gradients(**inputs: Tensor) -> dict[str, Tensor]:
    return {"grad_" + name: tensor.new_empty(tensor.shape) for name, tensor in inputs.items()}


def _saved_bytes(output: Tensor) -> int:
    """Backend::saved_bytes as a formula that a compiler can trace. The binding checks it.

    The kernels save three aligned arrays: one shaped like the output (always float32 on the CPU),
    and two with a float32 for each target and head.
    """
    targets, heads, width = output.shape
    element = output.element_size() if output.is_cuda else torch.float32.itemsize
    return targets * heads * (width * element + 2 * torch.float32.itemsize) + 3 * ALIGNMENT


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
    check_values(values)
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    output = values.new_empty(extent.targets, values.size(1), values.size(2))
    # Zeroed because the kernels skip its padding, and equal inputs must give equal outputs.
    saved = values.new_zeros(_saved_bytes(output) if save else 0, dtype=torch.uint8)
    options = {"negative_slope": negative_slope, "dropout": dropout, "seed": seed}
    arrays = {"values": values, "output": output, "saved": saved if save else None, **scores}
    _launch("attention", values, edge_index, extent, **options, **arrays)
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
    extent, scores = _extent_and_scores(source_scores, target_scores, edge_scores, loops)
    grads = _empty_gradients(values=values, **scores)
    options = {"negative_slope": negative_slope, "dropout": dropout, "seed": seed}
    arrays = {"values": values, "output": output, "saved": saved, "grad_output": grad_output}
    _launch(
        "attention_backward", values, edge_index, extent, **options, **arrays, **scores, **grads
    )
    return list(grads.values())


attention = _operator(_attention)
attention_backward = _operator(_attention_backward)


@_operator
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
    _launch("weights", result, edge_index, extent, **arguments)
    return result


@_operator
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
    grads = _empty_gradients(**scores)
    scratch = grad_weights.clone(memory_format=torch.contiguous_format)  # The kernels overwrite it.
    arguments = {"negative_slope": negative_slope, "weights": weights, "grad_weights": scratch}
    _launch("weights_backward", source_scores, edge_index, extent, **arguments, **scores, **grads)
    return list(grads.values())


@_operator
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
    """What dropout multiplies each weight by, [edges, heads].

    No kernel writes the mask out. But a weight's gradient is its factor times a value times the
    output's gradient, so the backward kernel yields the factors when those two are all ones.
    """
    factors = seed.new_empty(edges, heads, dtype=torch.float32)
    values = factors.new_ones(sources, heads, 1)
    _launch(
        "aggregate_backward",
        values,
        edge_index,
        Extent(sources, targets, loops),
        dropout=dropout,
        seed=seed,
        values=values,
        weights=torch.ones_like(factors),
        grad_output=factors.new_ones(targets, heads, 1),
        grad_values=torch.empty_like(values),
        grad_weights=factors,
    )
    return factors


def _one_for_each_input(ctx: Any, grads: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
    """Autograd wants a None for each input after those that have gradients."""
    return *grads, *[None] * (len(ctx.needs_input_grad) - len(grads))


def _save_attention(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    values, *scores, edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed, _save = inputs
    ctx.save_for_backward(values, *scores, edge_index, seed, *output)
    ctx.set_materialize_grads(False)  # Or autograd would fill a gradient for `saved` with zeros.


def _attention_gradients(ctx: Any, grad_output: Tensor | None, _grad_saved: None) -> Any:
    if grad_output is None:
        return _one_for_each_input(ctx, [])
    values, *scores, edge_index, seed, output, saved = ctx.saved_tensors
    if torch.is_grad_enabled():  # create_graph=True: the gradients need gradients of their own.
        edges = with_loops(edge_index.long(), ctx.loops)
        sources, targets, heads = values.size(0), output.size(0), output.size(1)
        factors = 1.0
        if seed is not None:
            factors = dropout_factors(
                edge_index, ctx.loops, sources, targets, edges.size(1), heads, ctx.dropout, seed
            )
        constants = (edges, ctx.negative_slope, factors)
        grads = _unfused.gradients(_unfused.attention, [values, *scores], constants, grad_output)
    else:
        backward: Any = _attention_backward if is_eager(grad_output) else attention_backward
        inputs = (values, *scores, edge_index, ctx.loops, ctx.negative_slope, ctx.dropout, seed)
        grads = backward(*inputs, output, saved, grad_output)
    return _one_for_each_input(ctx, grads)


def _save_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *scores, edge_index, ctx.loops, ctx.negative_slope, _edges = inputs
    ctx.save_for_backward(*scores, edge_index, output)


def _weights_gradients(ctx: Any, grad_weights: Tensor) -> Any:
    *scores, edge_index, output = ctx.saved_tensors
    if torch.is_grad_enabled():  # As in _attention_gradients.
        constants = (with_loops(edge_index.long(), ctx.loops), ctx.negative_slope)
        grads = _unfused.gradients(_unfused.weights, scores, constants, grad_weights)
    else:
        inputs = (*scores, edge_index, ctx.loops, ctx.negative_slope)
        grads = weights_backward(*inputs, output, grad_weights)
    return _one_for_each_input(ctx, grads)


attention.register_autograd(_attention_gradients, setup_context=_save_attention)
weights.register_autograd(_weights_gradients, setup_context=_save_weights)


class EagerAttention(torch.autograd.Function):
    """`attention` without torch's dispatcher, which takes longer than a small graph's kernels."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor]:
        outputs = _attention(*inputs)
        _save_attention(ctx, inputs, outputs)
        return outputs

    backward = staticmethod(_attention_gradients)
