"""Applies a layer's linear maps to an `x` that may be sparse."""

from typing import Any

import torch
from torch import Tensor

from cugat._ops import _sparse_ops
from cugat._ops._indices import Extent
from cugat._ops._plans import cached, is_eager
from cugat.nn import _fallback
from cugat.nn._whole_layer import is_unchanged


def project(lin: Any, x: Tensor) -> Tensor:
    """lin(x). The pattern of a sparse `x` is planned once, as an edge_index is."""
    projected: Tensor = lin(x) if x.layout == torch.strided else _project_sparse(lin, x)
    return projected


def _obstacle(lin: Any, x: Tensor) -> str | None:
    if x.layout not in (torch.sparse_coo, torch.sparse_csr) or x.dense_dim() > 0:
        return "it is not a plain COO or CSR matrix"
    if x.requires_grad and torch.is_grad_enabled():
        return "it needs a gradient"
    if not is_unchanged(lin):
        return "a linear map of the layer is hooked or replaced"
    return None


def _result_dtype(weight: Tensor, x: Tensor) -> torch.dtype:
    """Checks what torch's own product would."""
    if x.size(1) != weight.size(1):
        raise ValueError(f"x must have shape [nodes, {weight.size(1)}], not {list(x.shape)}")
    if x.device != weight.device:
        raise ValueError(f"x is on {x.device}, but the layer is on {weight.device}")
    if torch.is_autocast_enabled(x.device.type):
        return torch.get_autocast_dtype(x.device.type)
    if x.dtype != weight.dtype:
        raise TypeError(f"x must be {weight.dtype}, as the layer is, not {x.dtype}")
    return x.dtype


def _pattern_and_entries(x: Tensor) -> tuple[Tensor, Tensor]:
    """A COO matrix need not be coalesced: the product adds up a cell's entries by itself."""
    if x.is_sparse:
        owner, entries = x._indices(), x._values()
        pattern = owner.flip(0)
    else:
        owner, entries = x.col_indices(), x.values()
        pattern = torch._convert_indices_from_csr_to_coo(
            x.crow_indices(), owner, out_int32=owner.dtype == torch.int32, transpose=True
        )
    extent = Extent(x.size(1), x.size(0), None)
    return cached(pattern, extent, owner, "sparse") if is_eager(x) else pattern, entries.detach()


@torch.compiler.disable  # type: ignore[untyped-decorator]  # The compiler takes no sparse tensor.
def _project_sparse(lin: Any, x: Tensor) -> Any:
    if isinstance(getattr(lin, "weight", None), torch.nn.UninitializedParameter):
        lin(torch.empty(0, x.size(1), dtype=x.dtype, device=x.device))
    if reason := _obstacle(lin, x):
        _fallback.warn_once(f"cugat: torch projects a sparse x, more slowly, because {reason}")
        return lin(x)
    dtype, outputs = _result_dtype(lin.weight, x), lin.weight.size(0)
    pattern, entries = _pattern_and_entries(x)
    dense = lin.weight.float().T
    if padding := -outputs % _sparse_ops.WIDTH_MULTIPLE:
        dense = torch.nn.functional.pad(dense, (0, padding))
    run = _sparse_ops.eager_sparse_product if is_eager(x) else _sparse_ops.sparse_product
    product = run(dense.unsqueeze(1), entries.float().unsqueeze(1), pattern, x.size(0)).squeeze(1)
    if padding:
        product = product[:, :outputs].contiguous()
    return (product if lin.bias is None else product + lin.bias).to(dtype)
