"""GATConv as a whole layer. _whole_layer says when and why."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from cugat._ops import (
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
    """Named as in the binding. The vectors are [1, heads, width]."""

    input: Tensor
    weight: Tensor
    source_vector: Tensor
    target_vector: Tensor
    bias: Tensor | None
    edge_scores: Tensor | None


def _unfused_layer(
    x: Tensor,
    weight: Tensor,
    source_vector: Tensor,
    target_vector: Tensor,
    bias: Tensor | None,
    edge_scores: Tensor | None,
    *constants: Any,
) -> Tensor:
    values = (x @ weight.T).view(-1, *source_vector.shape[1:])
    scores = ((values * source_vector).sum(2), (values * target_vector).sum(2), edge_scores)
    output = _unfused.gat_attention(values, *scores, *constants).flatten(1)
    return output if bias is None else output + bias


class WholeGat(torch.autograd.Function):
    """Takes _Inputs, the seed and the job. Gives [nodes, heads * width]."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *tensors, seed, job = arguments
        inputs = _Inputs(*tensors)
        output = inputs.input.new_empty(inputs.input.size(0), inputs.weight.size(0))
        saved = _launch(job, inputs, seed, None, joined=output)
        ctx.save_for_backward(*tensors, seed, job.edge_index, saved)
        ctx.job = job._replace(edge_index=None)
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> Any:
        *tensors, seed, edge_index, saved = ctx.saved_tensors
        inputs, job = _Inputs(*tensors), ctx.job._replace(edge_index=edge_index)
        if beyond_kernels(grad_output) or not is_eager(grad_output):
            heads = inputs.source_vector.size(1)
            edges, factors = edges_and_factors(edge_index, job.extent, heads, job.dropout, seed)
            constants = (edges, job.negative_slope, factors)
            grads = _unfused.gradients(_unfused_layer, inputs, constants, grad_output)
            return one_for_each_input(ctx, grads)
        spared = {} if ctx.needs_input_grad[0] else {"input": None}
        found = empty_gradients(**(inputs._asdict() | spared))
        grads = [found.get("grad_" + name) for name in inputs._fields]
        if inputs.bias is None:  # The kernel writes its gradient all the same.
            found["grad_bias"] = grad_output.new_empty(grad_output.size(1))
        _launch(job, inputs, seed, saved, grad_joined=grad_output, **found)
        return one_for_each_input(ctx, grads)


def _launch(
    job: Job, inputs: _Inputs, seed: Tensor | None, saved: Tensor | None, **arrays: Tensor | None
) -> Tensor:
    plan = plan_for(job.edge_index, job.extent)
    _, heads, width = inputs.source_vector.shape
    call = plan.call(heads, width, job.negative_slope, job.dropout, seed)
    call.inputs = inputs.input.size(1)
    return _whole_layer.launch("whole_gat", plan, call, inputs._asdict() | arrays, saved)
