"""Finds the plan for an edge_index.

Operators can take only tensors and numbers, so a plan travels as a *frozen* edge_index: a private
copy that nothing writes to, whose storage keeps the plan alive. Autograd saves that copy, so the
backward pass finds the forward pass's plan whatever has happened to the cache or the original.

Any other edge_index is looked up by its storage and then compared with the frozen copy. Its version
counter would not do: writes through NumPy, `.data` or inference mode leave that as it was.
"""

import weakref
from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import Tensor

from cugat._native import DEVICES, MAX_INDICES, Plan

CACHED_GRAPHS = 64
_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


class Extent(NamedTuple):
    """What a plan depends on, besides the indices."""

    sources: int
    targets: int
    loops: int | None  # If set, self loops are removed, then added to this many nodes.


class _Entry(NamedTuple):
    frozen: Tensor
    owner: weakref.ref[torch.UntypedStorage]  # Drops the entry when the user's tensor is freed.


_plans: weakref.WeakKeyDictionary[torch.UntypedStorage, tuple[Extent, Plan]]
_plans = weakref.WeakKeyDictionary()
_cache: OrderedDict[tuple[object, ...], _Entry] = OrderedDict()


def is_eager(tensor: Tensor) -> bool:
    """False while a compiler or a dispatch mode records the calls.

    All work must then be left to the operators, which find the plan when they run.
    """
    if torch.compiler.is_compiling() or type(tensor) not in (Tensor, torch.nn.Parameter):
        return False
    return torch._C._len_torch_dispatch_stack() == 0


def check_edge_index(edge_index: Tensor) -> None:
    """Checks all that does not depend on the indices themselves."""
    if not isinstance(edge_index, Tensor):
        raise TypeError(f"edge_index must be a tensor, not {type(edge_index).__name__}")
    if edge_index.dtype not in _INTEGERS:
        raise ValueError(f"edge_index must hold integers, not {edge_index.dtype}")
    if edge_index.layout != torch.strided:
        raise ValueError(f"edge_index must be a dense tensor, not {edge_index.layout}")
    if edge_index.dim() != 2 or edge_index.size(0) != 2:
        raise ValueError(f"edge_index must have shape [2, edges], not {list(edge_index.shape)}")


def with_loops(edge_index: Tensor, loops: int | None) -> Tensor:
    """The edges in the order that every per-edge array follows."""
    if loops is None:
        return edge_index
    nodes = torch.arange(loops, dtype=edge_index.dtype, device=edge_index.device)
    return torch.cat([edge_index[:, edge_index[0] != edge_index[1]], nodes.expand(2, -1)], dim=1)


def _check_indices(edge_index: Tensor, extent: Extent) -> None:
    """Runs before the indices are narrowed to 32 bits, which could wrap a bad one into range."""
    edges = edge_index.size(1) + (extent.loops or 0)
    for name, count in ("sources", extent.sources), ("targets", extent.targets), ("edges", edges):
        if not 0 <= count <= MAX_INDICES:
            raise ValueError(f"the number of {name} must be from 0 to {MAX_INDICES}, not {count}")
    if edge_index.size(1) == 0:
        return
    # Each row by itself: a reduction to two numbers along a long axis is slow on the CPU.
    extremes = torch.stack([end for row in edge_index for end in row.aminmax()]).view(2, 2).tolist()
    for row, (role, nodes) in enumerate([("source", extent.sources), ("target", extent.targets)]):
        for index in extremes[row]:
            if not 0 <= index < nodes:
                edge = int((edge_index[row] == index).nonzero()[0])
                raise IndexError(
                    f"edge {edge} has {role} index {index}, outside the range [0, {nodes})"
                )


def _capturing(tensor: Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


def freeze(edge_index: Tensor, extent: Extent) -> Tensor:
    """Builds a plan and returns the frozen copy that stands for it."""
    check_edge_index(edge_index)
    if edge_index.device.type not in DEVICES:
        raise ValueError(f"edge_index must be on the CPU or a CUDA GPU, not {edge_index.device}")
    if _capturing(edge_index):
        raise RuntimeError(
            "a graph cannot be planned during a CUDA graph capture: run the layer once before, "
            "on the same edge_index tensor"
        )
    _check_indices(edge_index, extent)
    with torch.inference_mode(False):  # A later call may have to save the copy for autograd.
        frozen = edge_index.clone(memory_format=torch.contiguous_format)
        plan = Plan(with_loops(frozen.int(), extent.loops), extent.sources, extent.targets)
    _plans[frozen.untyped_storage()] = (extent, plan)
    return frozen


def cached(edge_index: Tensor, extent: Extent, owner: Tensor) -> Tensor:
    """Like freeze, but reuses the last plan for `owner` if the indices are still the same.

    `owner` is the user's tensor: `edge_index` itself, or the one that it was computed from.
    """
    storage = owner.untyped_storage()
    key = (id(storage), owner.storage_offset(), owner.shape, owner.stride(), owner.dtype, extent)
    entry = _cache.pop(key, None)
    if entry is not None and _capturing(edge_index):
        # The host cannot read a result during a capture, so each replay compares on the device.
        same = (entry.frozen == edge_index).all()
        torch._assert_async(same, "edge_index has changed since its plan was built")
        # Replays use the plan even if the cache drops it, so it is held until `owner` is freed.
        weakref.finalize(storage, lambda frozen: None, entry.frozen)
    elif entry is None or not torch.equal(entry.frozen, edge_index):
        del entry  # Frees a stale plan before the new one is built.
        drop = _cache.pop  # The module's globals may be gone when the last tensors are freed.
        entry = _Entry(freeze(edge_index, extent), weakref.ref(storage, lambda _: drop(key, None)))
    _cache[key] = entry
    if len(_cache) > CACHED_GRAPHS:
        _cache.popitem(last=False)
    return entry.frozen


def plan_for(edge_index: Tensor, extent: Extent) -> Plan:
    """The plan that a frozen edge_index stands for; for any other, a cached or a new one."""
    planned_extent, plan = _plans.get(edge_index.untyped_storage(), (None, None))
    if plan is None or planned_extent != extent:
        _, plan = _plans[cached(edge_index, extent, owner=edge_index).untyped_storage()]
    return plan
