"""GATv2Conv and TransformerConv as whole layers. _whole_layer says when and why."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cugat._ops import (
    _attend,
    _unfused,
    beyond_kernels,
    edges_and_factors,
    empty_gradients,
    one_for_each_input,
)
from cugat._ops._attend import Job
from cugat._ops._plans import is_eager, plan_for
from cugat.nn import _whole_layer


class _Inputs(NamedTuple):
    """Named as in the binding. The maps give the keys, the queries, the values and the root."""

    input: Tensor
    map_weights: Tensor
    map_biases: Tensor | None
    attention: Tensor | None
    bias: Tensor | None
    edge_features: Tensor | None
    edge_projection: Tensor | None


def run(
    job: Job,
    x: Tensor,
    maps: Sequence[Any],
    heads: int,
    *,
    attention: Tensor | None = None,
    bias: Tensor | None = None,
    edge_features: Tensor | None = None,
    edge_projection: Tensor | None = None,
    drop_weights: bool = True,
) -> tuple[Tensor, Tensor | None]:
    """Like _attend.dynamic, from the layer's input to its [nodes, heads * width] output.

    `maps` are the Linear modules of the keys, the queries, the values and the root. GATv2 gives the
    first one or two, and dot products the first three or all.
    """
    inputs = _Inputs(
        x,
        torch.stack([lin.weight for lin in maps]),
        None if maps[0].bias is None else torch.stack([lin.bias for lin in maps]),
        attention,
        bias,
        None if edge_features is None else edge_features.float(),
        None if edge_projection is None else edge_projection.float(),
    )
    seed = _attend.draw_seed(job)
    output, weights = WholeDynamic.apply(*inputs, seed, job, heads)
    if weights is not None and drop_weights:
        weights = _attend.dropped(job, weights, seed)
    return output, weights


class WholeDynamic(torch.autograd.Function):
    """Takes _Inputs, the seed, the job and the heads. The weights are those before dropout."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor | None]:
        *tensors, seed, job, ctx.heads = arguments
        inputs = _Inputs(*tensors)
        x, rows = inputs.input, job.weight_rows
        output = x.new_empty(x.size(0), inputs.map_weights.size(1))
        weights = None if rows is None else x.new_empty(rows, ctx.heads)
        saved = _launch(job, ctx.heads, inputs, seed, None, joined=output, weights=weights)
        ctx.save_for_backward(*tensors, seed, job.edge_index, saved)
        ctx.job = job._replace(edge_index=None)
        ctx.set_materialize_grads(False)  # Weights that the loss does not use then cost nothing.
        return output, weights

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor | None, grad_weights: Tensor | None) -> Any:
        *tensors, seed, edge_index, saved = ctx.saved_tensors
        inputs, job = _Inputs(*tensors), ctx.job._replace(edge_index=edge_index)
        grads: list[Tensor | None] = [None] * len(inputs)
        if grad_output is not None and is_eager(grad_output) and not beyond_kernels(grad_output):
            needed = dict(zip(inputs._fields, ctx.needs_input_grad, strict=False))
            spared = {name: None for name in ("input", "edge_features") if not needed[name]}
            found = empty_gradients(**(inputs._asdict() | spared))
            _launch(job, ctx.heads, inputs, seed, saved, grad_joined=grad_output, **found)
            grads = [found.get("grad_" + name) for name in inputs._fields]
            grad_output = None
        for grad, weights_only in (grad_output, False), (grad_weights, True):
            if grad is not None:
                constants = (job, ctx.heads, seed, weights_only)
                more = _unfused.gradients(_unfused_layer, inputs, constants, grad)
                grads = _unfused.add_gradients(grads, more)
        return one_for_each_input(ctx, grads)


def _launch(
    job: Job,
    heads: int,
    inputs: _Inputs,
    seed: Tensor | None,
    saved: Tensor | None,
    **arrays: Tensor | None,
) -> Tensor:
    plan = plan_for(job.edge_index, job.extent)
    maps, columns, features = inputs.map_weights.shape
    call = plan.call(heads, columns // heads, job.negative_slope, job.dropout, seed)
    call.maps, call.inputs = maps, features
    if inputs.edge_projection is not None:
        call.edge_feature_count = inputs.edge_projection.size(0)
    return _whole_layer.launch("whole_dynamic", plan, call, inputs._asdict() | arrays, saved)


def _unfused_layer(
    x: Tensor,
    map_weights: Tensor,
    map_biases: Tensor | None,
    attention: Tensor | None,
    bias: Tensor | None,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    job: Job,
    heads: int,
    seed: Tensor | None,
    weights_only: bool,
) -> Tensor:
    projected = x @ map_weights.transpose(1, 2)
    if map_biases is not None:
        projected = projected + map_biases.unsqueeze(1)
    by_head = projected.view(len(projected), len(x), heads, -1).unbind()
    maps = dict(zip(("keys", "queries", "values", "root"), by_head, strict=False))
    arrays = (maps.get("queries", maps["keys"]), maps["keys"], maps.get("values"), attention)
    edges, factors = edges_and_factors(job.edge_index, job.extent, heads, job.dropout, seed)
    graph = (edge_features, edge_projection, edges, job.negative_slope)
    if weights_only:
        return _unfused.dynamic_weights(*arrays, *graph)
    output = (_unfused.dynamic_attention(*arrays, *graph, factors) + maps.get("root", 0)).flatten(1)
    return output if bias is None else output + bias
