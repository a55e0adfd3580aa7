"""Finds the plan for an edge_index.

Operators can take only tensors and numbers, so a plan travels as a *frozen* edge_index: a private
copy that nothing writes to, whose storage keeps the plan alive. Autograd saves that copy, so the
backward pass finds the forward pass's plan whatever has happened to the cache or the original.

Any other edge_index is looked up by its storage, and _changes tells whether it still matches.
"""

import weakref
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from cugat._ops import _changes
from cugat._ops._indices import Extent, check_graph
from cugat._ops._native import Plan, runs_on_cpu

CACHED_GRAPHS = 64
# After this many passes over a large graph, its rows are put in the order of its clusters. A batch
# that is seen once gets fewer.
PASSES_BEFORE_CLUSTERING = 32

# How an edge_index follows from the user's tensor. A sparse matrix's needs more than one.
Form = Literal["given", "flipped", "sparse"]


@dataclass
class _Planned:
    extent: Extent
    plan: Plan
    passes: int | None = 0  # None once the plan is final.
    non_loops: Tensor | None = None


class _Entry(NamedTuple):
    frozen: Tensor
    owner: weakref.ref[torch.UntypedStorage]  # Drops the entry when the user's tensor is freed.
    watch: _changes.Watch


_plans: weakref.WeakKeyDictionary[torch.UntypedStorage, _Planned] = weakref.WeakKeyDictionary()
_cache: OrderedDict[tuple[object, ...], _Entry] = OrderedDict()
# Each is told the number of edges and the extent of every plan that is asked of its storage.
listeners: weakref.WeakKeyDictionary[torch.UntypedStorage, Callable[[int, Extent], None]]
listeners = weakref.WeakKeyDictionary()


def is_eager(tensor: Tensor) -> bool:
    """False while a compiler or a dispatch mode records the calls.

    All work must then be left to the operators, which find the plan when they run.
    """
    if torch.compiler.is_compiling() or type(tensor) not in (Tensor, torch.nn.Parameter):
        return False
    return torch._C._len_torch_dispatch_stack() == 0


def _capturing(tensor: Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


def freeze(edge_index: Tensor, extent: Extent) -> Tensor:
    """Builds a plan and returns the frozen copy that stands for it."""
    check_graph(edge_index, extent)
    if _capturing(edge_index):
        raise RuntimeError(
            "a graph cannot be planned during a CUDA graph capture: run the layer once before, "
            "on the same edge_index tensor"
        )
    if torch.is_inference_mode_enabled():
        with torch.inference_mode(False):  # A later call may have to save the copy for autograd.
            return freeze(edge_index, extent)
    frozen = edge_index.clone(memory_format=torch.contiguous_format)
    _plans[frozen.untyped_storage()] = _Planned(extent, Plan(frozen, extent))
    return frozen


def _matches(entry: _Entry, edge_index: Tensor, owner: Tensor, form: Form) -> bool:
    if form == "sparse":
        return torch.equal(entry.frozen, edge_index)
    return entry.watch.is_same(entry.frozen, edge_index, owner)


def cached(
    edge_index: Tensor, extent: Extent, owner: Tensor, form: Form = "given", reused: bool = True
) -> Tensor:
    """Like freeze, but reuses the last plan for `owner` if the indices are still the same.

    `owner` is the user's tensor: `edge_index` itself, or the one that it was computed from. Without
    `reused`, the caller knows that it is no buffer for one graph after another.
    """
    storage = owner.untyped_storage()
    if listener := listeners.get(storage):
        listener(edge_index.size(1), extent)
    layout = (owner.storage_offset(), owner.shape, owner.stride(), owner.dtype)
    key = (id(storage), *layout, form, extent)
    entry = _cache.pop(key, None)
    if entry is not None and _capturing(edge_index):
        # The host cannot read a result during a capture, so each replay compares on the device.
        _changes.assert_same(entry.frozen, edge_index)
        # Replays use the plan even if the cache drops it, so it is held until `owner` is freed.
        weakref.finalize(storage, lambda frozen: None, entry.frozen)
    elif entry is None or not _matches(entry, edge_index, owner, form):
        del entry  # Frees a stale plan before the new one is built.
        drop = _cache.pop  # The module's globals may be gone when the last tensors are freed.
        entry = _Entry(
            freeze(edge_index, extent),
            weakref.ref(storage, lambda _: drop(key, None)),
            _changes.Watch(owner, _changes.PROBATION if reused else 0),
        )
    _cache[key] = entry
    if len(_cache) > CACHED_GRAPHS:
        _cache.popitem(last=False)
    return entry.frozen


def non_loops(frozen: Tensor) -> Tensor:
    """The numbers of the edges that are not self loops. Only the first call waits for a GPU."""
    planned = _plans[frozen.untyped_storage()]
    if planned.non_loops is None:
        with torch.inference_mode(False):  # A later call may have to save them for autograd.
            planned.non_loops = (frozen[0] != frozen[1]).nonzero().squeeze(1)
    return planned.non_loops


def _clusters_pay(device: torch.device) -> bool:
    """A CPU prefetches its gathers anyway, and loses more on scattered rows than it gains."""
    return not runs_on_cpu(device)


def _count_pass(planned: _Planned, frozen: Tensor) -> None:
    """Both plans give a row or an edge the same results, so a backward pass may take either."""
    passes = planned.passes
    if passes is None or _capturing(frozen):  # A CUDA graph holds the plan's addresses.
        planned.passes = None
    elif passes < PASSES_BEFORE_CLUSTERING:
        planned.passes = passes + 1
    else:
        planned.passes = None
        if _clusters_pay(frozen.device):
            planned.plan = planned.plan.by_clusters(frozen, planned.extent)


def plan_for(edge_index: Tensor, extent: Extent) -> Plan:
    """The plan that a frozen edge_index stands for; for any other, a cached or a new one."""
    planned = _plans.get(edge_index.untyped_storage())
    if planned is None or planned.extent != extent:
        edge_index = cached(edge_index, extent, owner=edge_index)
        planned = _plans[edge_index.untyped_storage()]
    _count_pass(planned, edge_index)
    return planned.plan
