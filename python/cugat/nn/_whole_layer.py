"""A whole layer runs its projections, attention and bias as one step of autograd, on the CPU.

On a small graph, PyTorch takes longer to dispatch and record those steps than to compute them. On
a large one, their temporaries and extra passes over the nodes cost more than a narrow projection.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.modules import module as modules
from torch_geometric.nn import Linear

from cugat import _ops
from cugat._ops import _huge_pages, _native, _unfused
from cugat._ops._attend import Job, draw_seed, dropped
from cugat._ops._plans import is_eager, plan_for
from cugat._ops._unfused import Dynamic

# Above this many multiplications in a projection, PyTorch's own matrix product is the one to use.
MAX_PRODUCT = 2**25
# Rows beyond these are not counted: its lead grows with the weight, not with the nodes.
_COUNTED_ROWS = 2048

_PLAIN = (Tensor, torch.nn.Parameter)
_MEASURE, _FORWARD, _BACKWARD = range(3)  # As cugat::LayerPass.
_OPTIONAL_GRADIENTS = ("input", "edge_features")  # The kernels write all the others.


def is_unchanged(lin: Any) -> bool:
    """Whether a call to `lin` is its product and nothing else."""
    return type(lin) is Linear and not (
        modules._has_any_global_hook()  # type: ignore[no-untyped-call]
        or lin._forward_pre_hooks  # A lazy layer has one, too.
        or lin._forward_hooks
        or lin._backward_pre_hooks
        or lin._backward_hooks
        or "forward" in lin.__dict__
    )


def applies(x: Tensor, maps: Sequence[Any], *others: Tensor | None) -> bool:
    """Whether the kernels may read the parameters of `maps` in place of calls to them."""
    if not x.is_cpu or not is_eager(x) or x.layout != torch.strided or x.dim() != 2:
        return False
    if not all(map(is_unchanged, maps)):
        return False
    weights, biases = [lin.weight for lin in maps], [lin.bias for lin in maps]
    for tensor in x, *weights, *biases, *others:
        if tensor is not None and not (
            tensor.dtype == torch.float32 and tensor.is_cpu and type(tensor) in _PLAIN
        ):
            return False
    return (
        0 < min(x.size(0), _COUNTED_ROWS) * weights[0].numel() <= MAX_PRODUCT
        and all(weight.shape == (weights[0].size(0), x.size(1)) for weight in weights)
        and len({bias is None for bias in biases}) == 1
        and not torch.is_autocast_enabled("cpu")
        and _native.runs_on_cpu(x.device)
    )


class GatInputs(NamedTuple):
    """GATConv's, named as in the binding. The vectors are [1, heads, width]."""

    input: Tensor
    weight: Tensor
    source_vector: Tensor
    target_vector: Tensor
    bias: Tensor | None
    edge_scores: Tensor | None


class DynamicInputs(NamedTuple):
    """Those of the other two. The maps give the keys, the queries, the values and the root."""

    input: Tensor
    map_weights: Tensor
    map_biases: Tensor | None
    attention: Tensor | None
    bias: Tensor | None
    edge_features: Tensor | None
    edge_projection: Tensor | None


class WholeLayer(torch.autograd.Function):
    """Takes the tensors of one of those classes, then the seed, the job, the heads and the class.

    Gives [nodes, heads * width], and the weights before dropout if a dynamic layer wants them.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor | None]:
        *tensors, seed, job, ctx.heads, ctx.kind = arguments
        inputs, x = dict(zip(ctx.kind._fields, tensors, strict=False)), tensors[0]
        output, weights = x.new_empty(x.size(0), tensors[1].size(-2)), None
        if ctx.kind is DynamicInputs:
            ctx.set_materialize_grads(False)  # Unused weights then cost nothing.
            if job.weight_rows is not None:
                weights = x.new_empty(job.weight_rows, ctx.heads)
        saved = _launch(ctx, job, seed, None, inputs | {"joined": output, "weights": weights})
        ctx.save_for_backward(*tensors, seed, job.edge_index, saved)
        ctx.job = job._replace(edge_index=None)
        return output, weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_weights: Tensor | None) -> Any:
        *tensors, seed, edge_index, saved = ctx.saved_tensors
        job = ctx.job._replace(edge_index=edge_index)
        grads: list[Tensor | None] = [None] * len(tensors)
        if grad is not None and is_eager(grad) and not _ops.beyond_kernels(grad):
            arrays, needed = {"grad_joined": grad}, ctx.needs_input_grad
            for at, name in enumerate(ctx.kind._fields):
                tensor = arrays[name] = tensors[at]
                if tensor is not None and (needed[at] or name not in _OPTIONAL_GRADIENTS):
                    grads[at] = arrays["grad_" + name] = tensor.new_empty(tensor.shape)
            _launch(ctx, job, seed, saved, arrays)
            grad = None
        for unserved, weights_only in (grad, False), (grad_weights, True):
            if unserved is not None:
                layer = partial(_unfused_layer, ctx.kind, job, ctx.heads, seed, weights_only)
                more = _unfused.gradients(layer, tensors, unserved)
                grads = _unfused.add_gradients(grads, more)
        return _ops.one_for_each_input(ctx, grads)


def _launch(
    ctx: Any, job: Job, seed: Tensor | None, saved: Tensor | None, arrays: dict[str, Any]
) -> Tensor:
    """Runs the backward pass if `saved` is given. Returns what the forward pass saved."""
    plan, is_gat = plan_for(job.edge_index, job.extent), ctx.kind is GatInputs
    layer = "whole_gat" if is_gat else "whole_dynamic"
    *maps, columns, features = arrays["weight" if is_gat else "map_weights"].shape
    call = plan.call(ctx.heads, columns // ctx.heads, job.negative_slope, job.dropout, seed)
    call.inputs = features
    if not is_gat:
        (call.maps,) = maps
        if arrays["edge_projection"] is not None:
            call.edge_feature_count = arrays["edge_projection"].size(0)
    held = plan.point(call, torch.float32, arrays)
    step = _FORWARD if saved is None else _BACKWARD
    if saved is None:
        plan.invoke(layer, call, _MEASURE)
        saved = _huge_pages.empty([call.saved_bytes], torch.uint8, plan.device)
    held.append(plan.point_saved(call, saved))
    plan.invoke(layer, call, step)
    return saved


def _unfused_layer(
    kind: type[GatInputs | DynamicInputs],
    job: Job,
    heads: int,
    seed: Tensor | None,
    weights_only: bool,
    tensors: Sequence[Any],
) -> Tensor:
    inputs = kind(*tensors)
    edges, factors = _ops.edges_and_factors(job.edge_index, job.extent, heads, job.dropout, seed)
    by_head = (len(inputs.input), heads, -1)
    if isinstance(inputs, GatInputs):
        values = (inputs.input @ inputs.weight.T).view(by_head)
        source, target = ((values * v).sum(2) for v in (inputs.source_vector, inputs.target_vector))
        scores = (source, target, inputs.edge_scores)
        output = _unfused.gat_attention(values, scores, edges, job.negative_slope, factors)
    else:
        projected = inputs.input @ inputs.map_weights.transpose(1, 2)
        if inputs.map_biases is not None:
            projected = projected + inputs.map_biases.unsqueeze(1)
        each = projected.view(len(projected), *by_head).unbind()
        maps = dict(zip(("keys", "queries", "values", "root"), each, strict=False))
        nodes = (maps.get("queries", maps["keys"]), maps["keys"], maps.get("values"))
        arrays = Dynamic(*nodes, inputs.attention, inputs.edge_features, inputs.edge_projection)
        if weights_only:
            return arrays.weights(edges, job.negative_slope)
        output = arrays.output(edges, job.negative_slope, factors) + maps.get("root", 0)
    return output.flatten(1) if inputs.bias is None else output.flatten(1) + inputs.bias


def dynamic(
    job: Job,
    x: Tensor,
    maps: Sequence[Any],
    heads: int,
    edge_features: Tensor | None,
    edge_projection: Tensor | None,
    attention: Tensor | None = None,
    bias: Tensor | None = None,
    drop_weights: bool = True,
) -> tuple[Tensor, Tensor | None]:
    """Like _attend.dynamic, from the layer's input to its [nodes, heads * width] output.

    `maps` are the Linear modules of the keys, the queries, the values and the root. GATv2 gives the
    first one or two, and dot products the first three or all.
    """
    map_weights = torch.stack([lin.weight for lin in maps])
    map_biases = None if maps[0].bias is None else torch.stack([lin.bias for lin in maps])
    if edge_features is not None and edge_projection is not None:
        edge_features, edge_projection = edge_features.float(), edge_projection.float()
    inputs = (x, map_weights, map_biases, attention, bias, edge_features, edge_projection)
    seed = draw_seed(job)
    output, weights = WholeLayer.apply(*inputs, seed, job, heads, DynamicInputs)
    return output, dropped(job, weights, seed) if weights is not None and drop_weights else weights
