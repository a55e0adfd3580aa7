"""Tells whether an edge_index still has the contents that were planned.

To read the result of a comparison, the host must wait for the GPU. A tensor's version counter needs
no wait, but misses writes through `.data`, through another library or by a CUDA graph. So the
counter is believed only of a tensor that has not been seen to change behind its back, and the
device goes on comparing: its assertion stops the stream before a kernel could use a stale plan.
"""

import weakref

import torch
from torch import Tensor

# Comparisons that a tensor must pass before its counter is believed. That is more than a model has
# layers, so a buffer that is refilled in each step gives itself away first.
PROBATION = 16

_untracked: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()


def must_wait(tensor: Tensor) -> bool:
    """Whether to read a result about this tensor makes the host wait."""
    return tensor.is_cuda


def assert_same(frozen: Tensor, edge_index: Tensor) -> None:
    """Compares on the device, with no wait."""
    torch._assert_async(
        (frozen == edge_index).all(),
        "edge_index has changed since its plan was built; after a write that PyTorch does not "
        "track, call torch.autograd.graph.increment_version(edge_index)",
    )


def _counter_holder(tensor: Tensor) -> Tensor:
    """Views share their base's counter, but another tensor on the same storage may not."""
    return tensor if tensor._base is None else tensor._base


class Watch:
    """Follows one tensor, from when a copy of it is planned."""

    def __init__(self, owner: Tensor, comparisons_left: int) -> None:
        self._comparisons_left = comparisons_left
        self._note(owner)

    def _note(self, owner: Tensor) -> None:
        self._holder = weakref.ref(_counter_holder(owner))
        self._version = None if owner.is_inference() else owner._version

    def _looks_unchanged(self, owner: Tensor) -> bool:
        if self._version is None or self._holder() is not _counter_holder(owner):
            return False
        return self._version == owner._version

    def is_same(self, frozen: Tensor, edge_index: Tensor, owner: Tensor) -> bool:
        """`edge_index` must follow from `owner` alone, and always in the same way."""
        if not must_wait(edge_index):
            return torch.equal(frozen, edge_index)
        storage, looks_unchanged = owner.untyped_storage(), self._looks_unchanged(owner)
        if looks_unchanged and self._comparisons_left <= 0 and storage not in _untracked:
            assert_same(frozen, edge_index)
            return True
        if not torch.equal(frozen, edge_index):
            if looks_unchanged:
                _untracked.add(storage)
            return False
        self._comparisons_left -= 1
        self._note(owner)
        return True
