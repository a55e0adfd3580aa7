"""Decides when a layer must run on PyG's own code, and says why, once."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch_geometric.nn.aggr import SumAggregation

from cugat._ops._indices import DEVICES
from cugat._ops._native import PRECISIONS
from cugat.nn import _overrides

_said: set[str] = set()


# The decorator has it run while a compiler traces, and break no graph.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def warn_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        warnings.warn(message, stacklevel=2)


def _is_transformed() -> bool:
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        return True
    return (
        torch.onnx.is_in_onnx_export() if torch.compiler.is_compiling() else torch._C._is_tracing()
    )


def obstacle(layer: Any, x_source: Tensor, x_target: Tensor | None, edge_index: Any) -> str | None:
    """Why this call cannot be fused, if it cannot."""
    if not isinstance(edge_index, Tensor):
        return f"edge_index is a {type(edge_index).__name__}, not a torch tensor"
    if x_source.device.type not in DEVICES:
        return f"it runs on a {x_source.device.type} device"
    if x_source.dtype not in PRECISIONS and x_source.is_floating_point():
        return f"its input is {x_source.dtype}"
    if type(layer.aggr_module) is not SumAggregation:
        return f"its aggr is {layer.aggr}, not a sum"
    if layer.flow != "source_to_target" and (
        x_source is not x_target or edge_index.layout != torch.strided
    ):
        return "its flow is reversed, on a pair of inputs or a sparse edge_index"
    if layer.explain:
        return "an explainer is masking its edges"
    if reason := _overrides.changed_step(layer):
        return reason
    if (lin_edge := layer.lin_edge) is not None and not _overrides.is_linear(lin_edge):
        return "its lin_edge is hooked, or is not a linear map without bias"
    if _is_transformed():
        return "torch.func, forward-mode differentiation, torch.jit.trace or ONNX is watching it"
    return None


def announce(layer: Any, reason: str) -> None:
    warn_once(f"cugat: {type(layer).__name__} runs on PyG's unfused code, because {reason}")
