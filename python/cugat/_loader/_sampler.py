"""Calls python/binding/sampler.cpp on torch's stream, device and memory."""

import contextlib
import ctypes
import weakref
from collections.abc import Sequence
from ctypes import c_char_p, c_int32, c_int64, c_uint64, c_void_p
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cugat._loader._slicing import take_rows
from cugat._ops import _huge_pages, _native
from cugat._ops._indices import MAX_INDICES, Extent, check_graph, check_indices


class Sample(NamedTuple):
    """The seeds' rows come first, then those that each hop adds. So do the edges into them."""

    nodes: Tensor  # The graph's node in each row.
    edge_index: Tensor  # Between rows.
    edge_ids: Tensor  # Each edge's column in the graph's edge_index.
    node_counts: list[int]  # The seeds, then the rows that each hop adds.
    edge_counts: list[int]


def row_offsets(rows: Tensor, count: int) -> Tensor:
    """Where each of `count` rows begins and ends, given the rising row of each entry."""
    bounds = torch.arange(count + 1, dtype=rows.dtype, device=rows.device)
    return torch.searchsorted(rows, bounds, out_int32=True)


def _with_repeats(sample: Sample, seed_rows: Tensor) -> Sample:
    """Gives every occurrence of a seed its own row, with a copy of the edges into the seed."""
    nodes, edge_index, edge_ids, (distinct, *later_nodes), edge_counts = sample
    seeds, first_hop = len(seed_rows), sum(edge_counts[:1])
    moved = torch.arange(len(nodes), device=nodes.device) + (seeds - distinct)
    moved.scatter_reduce_(
        0, seed_rows, torch.arange(seeds, device=nodes.device), "amin", include_self=False
    )
    copied, targets = take_rows(row_offsets(edge_index[1, :first_hop], distinct), seed_rows)
    sources = edge_index[0, copied]
    sources = torch.where(sources == seed_rows[targets], targets, moved[sources])  # Self loops.
    return Sample(
        torch.cat([nodes[seed_rows], nodes[distinct:]]),
        torch.cat([torch.stack([sources, targets]), moved[edge_index[:, first_hop:]]], dim=1),
        torch.cat([edge_ids[copied], edge_ids[first_hop:]]),
        [seeds, *later_nodes],
        [len(copied), *edge_counts[1:]] if edge_counts else [],
    )


class Sampler:
    """A copy of a graph, sorted by target, on the device of `edge_index`."""

    def __init__(self, edge_index: Tensor, nodes: int, fanout: Sequence[int]) -> None:
        extent = Extent(nodes, nodes, None)
        check_graph(edge_index, extent)
        check_indices(edge_index, extent)

        targets, self._edge_ids = edge_index[1].int().sort(stable=True)
        self._row_offsets = row_offsets(targets, nodes)
        del targets
        self._edge_ids = self._edge_ids.int()
        self._neighbours = edge_index[0].int().index_select(0, self._edge_ids)
        self._open(fanout)

    def with_fanout(self, fanout: Sequence[int]) -> "Sampler":
        """Another sampler on the same arrays."""
        twin = object.__new__(Sampler)
        twin.__setstate__((self._row_offsets, self._neighbours, self._edge_ids, fanout))
        return twin

    def __getstate__(self) -> tuple[Any, ...]:
        # Copies, because torch moves a tensor that it sends to another process into shared memory,
        # and the native sampler holds the old address.
        return self._row_offsets.clone(), self._neighbours.clone(), self._edge_ids, self.fanout

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._row_offsets, self._neighbours, self._edge_ids, fanout = state
        self._open(fanout)

    def _open(self, fanout: Sequence[int]) -> None:
        self.fanout = tuple(fanout)
        self._device, self._hops = self._neighbours.device, len(fanout)
        self._library = _native.library
        self._bytes: dict[int, int] = {}
        self._handle = c_void_p()
        arrays = (self._row_offsets.cpu(), self._row_offsets, self._neighbours)
        self._invoke(
            "sampler",
            _native.new_call(self._device),
            ctypes.byref(self._handle),
            len(self._row_offsets) - 1,
            *(c_void_p(array.data_ptr()) for array in arrays),
            self._hops,
            (c_int32 * self._hops)(*(min(most, MAX_INDICES) for most in fanout)),
        )
        self._library.cugat_destroy_sampler.restype = None
        weakref.finalize(self, self._library.cugat_destroy_sampler, self._handle).atexit = False
        self._workspace_bytes(1)  # Refuses a fan-out that the kernels cannot draw.

    def sample(self, seeds: Tensor, key: int) -> Sample:
        """`seeds` is on the CPU, and holds only nodes of the graph."""
        if len(seeds) == 0:
            none = torch.empty(0, dtype=torch.int64, device=self._device)
            counts = [0] * self._hops
            return Sample(none, none.new_empty(2, 0), none.clone(), [0, *counts], counts)
        seeds, count = seeds.int().contiguous(), len(seeds)
        size = self._workspace_bytes(count)
        block = _huge_pages.empty([size // 4], torch.int32, self._device)
        call = _native.new_call(self._device)
        call.workspace, call.workspace_bytes = block.data_ptr(), size
        starts, totals = (c_int64 * 5)(), (c_int32 * (2 * self._hops + 1))()
        inputs = (self._handle, c_uint64(key), count, c_void_p(seeds.data_ptr()))
        self._invoke("sample", call, *inputs, starts, totals)

        rows, edges = [0, *totals[: self._hops + 1]], [0, *totals[self._hops + 1 :]]
        lengths = (count, rows[-1], edges[-1], edges[-1], edges[-1])
        seed_rows, nodes, sources, targets, entries = (
            block[start : start + length] for start, length in zip(starts, lengths, strict=True)
        )
        edge_index = _huge_pages.empty([2, edges[-1]], torch.int64, self._device)
        edge_index[0], edge_index[1] = sources, targets
        sample = Sample(
            nodes.long(),
            edge_index,
            self._edge_ids.index_select(0, entries).long(),
            [after - before for before, after in pairwise(rows)],
            [after - before for before, after in pairwise(edges)],
        )
        return sample if rows[1] == count else _with_repeats(sample, seed_rows.long())

    def _workspace_bytes(self, seeds: int) -> int:
        if seeds not in self._bytes:
            call = _native.new_call(self._device)
            self._invoke("sample_bytes", call, self._handle, seeds)
            self._bytes[seeds] = call.workspace_bytes
        return self._bytes[seeds]

    def _invoke(self, name: str, call: _native.Call, *arguments: object) -> None:
        function = getattr(self._library, "cugat_" + name)
        function.restype = c_char_p
        on_gpu = self._device.type == "cuda"
        with torch.cuda.device(self._device) if on_gpu else contextlib.nullcontext():
            message = function(ctypes.byref(call), *arguments)
        if message is not None:
            text = message.decode()
            raise ValueError(text) if "fan-out" in text else RuntimeError(text)
