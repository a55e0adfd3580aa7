"""A whole layer runs its projections, attention and bias as one step of autograd, on the CPU.

On a small graph, PyTorch takes longer to dispatch and record those steps than to compute them. On
a large one, their temporaries and extra passes over the nodes cost more than a narrow projection.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.modules import module as modules
from torch_geometric.nn import Linear

from cugat._ops import _huge_pages, _native
from cugat._ops._plans import is_eager

# Above this many multiplications in a projection, PyTorch's own matrix product is the one to use.
MAX_PRODUCT = 2**25
# Rows beyond these are not counted: its lead grows with the weight, not with the nodes.
_COUNTED_ROWS = 2048

_PLAIN = (Tensor, torch.nn.Parameter)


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


def launch(
    layer: str,
    plan: _native.Plan,
    call: _native.Call,
    arrays: dict[str, Tensor | None],
    saved: Tensor | None,
) -> Tensor:
    """Runs the backward pass if `saved` is given. Returns what the forward pass saved."""
    held = plan.point(call, torch.float32, arrays)
    operation = layer if saved is None else layer + "_backward"
    if saved is None:
        plan.invoke(layer + "_bytes", call)
        saved = _huge_pages.empty([call.saved_bytes], torch.uint8, plan.device)
    held.append(plan.point_saved(call, saved))
    plan.invoke(operation, call)
    return saved
