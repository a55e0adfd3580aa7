"""GATConv as a whole layer. _whole_layer says when and why."""

from typing import Any

import torch
from torch import Tensor

from cugat import _native, _unfused, _whole_layer
from cugat._attend import Job
from cugat._ops import beyond_kernels, edges_and_factors, one_for_each_input
from cugat._plans import is_eager, plan_for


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
    """Gives [nodes, heads * width]. The vectors are [1, heads, width]."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        source_vector: Tensor,
        target_vector: Tensor,
        bias: Tensor | None,
        edge_scores: Tensor | None,
        seed: Tensor | None,
        job: Job,
    ) -> Tensor:
        inputs = (x, weight, source_vector, target_vector, bias, edge_scores)
        output = x.new_empty(x.size(0), weight.size(0))
        plan = plan_for(job.edge_index, job.extent)
        saved = _run(plan, job, inputs, seed, None, bias=bias, joined=output)
        ctx.save_for_backward(*inputs, seed, job.edge_index, saved)
        ctx.job = job._replace(edge_index=None)  # type: ignore[arg-type]
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> Any:
        *inputs, seed, edge_index, saved = ctx.saved_tensors
        x, weight, source_vector, target_vector, bias, edge_scores = inputs
        job = ctx.job
        if beyond_kernels(grad_output) or not is_eager(grad_output):
            heads = source_vector.size(1)
            edges, factors = edges_and_factors(edge_index, job.extent, heads, job.dropout, seed)
            constants = (edges, job.negative_slope, factors)
            grads = _unfused.gradients(_unfused_layer, inputs, constants, grad_output)
            return one_for_each_input(ctx, grads)
        by_name = {
            "grad_input": x.new_empty(x.shape) if ctx.needs_input_grad[0] else None,
            "grad_weight": x.new_empty(weight.shape),
            "grad_source_vector": x.new_empty(source_vector.shape),
            "grad_target_vector": x.new_empty(target_vector.shape),
            "grad_bias": x.new_empty(weight.size(0)),
            "grad_edge_scores": None if edge_scores is None else x.new_empty(edge_scores.shape),
        }
        plan = plan_for(edge_index, job.extent)
        _run(plan, job, inputs, seed, saved, grad_joined=grad_output, **by_name)
        if bias is None:
            by_name["grad_bias"] = None
        return *by_name.values(), None, None


def _run(
    plan: _native.Plan,
    job: Job,
    inputs: Any,
    seed: Tensor | None,
    saved: Tensor | None,
    **arrays: Tensor | None,
) -> Tensor:
    x, weight, source_vector, target_vector, _bias, edge_scores = inputs
    _, heads, width = source_vector.shape
    call = plan.call(heads, width, job.negative_slope, job.dropout, seed)
    call.inputs = x.size(1)
    arrays |= {"input": x, "weight": weight, "edge_scores": edge_scores}
    arrays |= {"source_vector": source_vector, "target_vector": target_vector}
    return _whole_layer.launch("whole_gat", plan, call, arrays, saved)
