"""Plans a loader's batches for the layers that will read them.

A plan depends on the layer: on whether it adds self loops, and on how much of the batch it is
given. Making every one would take longer than the sampling, so the layers' requests are noted.
"""

import contextlib
from itertools import accumulate, product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from cugat._ops import _plans
from cugat._ops._indices import DEVICES, Extent


class _Use(NamedTuple):
    trimmed: int  # How many of the last hops the layer leaves out, as by trim_to_layer.
    loops: bool
    bipartite: bool  # Its targets are only the rows that have edges.


_USUAL = _Use(trimmed=0, loops=True, bipartite=False)


def _uses(batch: Any) -> dict[_Use, tuple[int, Extent]]:
    """How many of the first edges each use takes, and its extent. The likelier come first."""
    rows = list(accumulate(getattr(batch, "num_sampled_nodes", [])))
    edges = list(accumulate(getattr(batch, "num_sampled_edges", [])))
    whole = (batch.num_nodes, batch.edge_index.size(1))
    if not edges or len(rows) != len(edges) + 1 or (rows[-1], edges[-1]) != whole:
        rows, edges = [whole[0]] * 2, [whole[1]]  # No hops, or a transform has changed them.
    uses = {}
    for bipartite, trimmed, loops in product((False, True), range(len(edges)), (True, False)):
        sources, targets = rows[-1 - trimmed], rows[-1 - trimmed - bipartite]
        extent = Extent(sources, targets, targets if loops else None)
        uses[_Use(trimmed, loops, bipartite)] = (edges[-1 - trimmed], extent)
    return uses


class BatchPlanner:
    """Makes the plans that layers have asked of earlier batches.

    Until one has asked, the first batch of an epoch gets all plans, and the others the usual one.
    """

    def __init__(self) -> None:
        self._asked: frozenset[_Use] = frozenset()

    def plan(self, batch: Any, first: bool) -> None:
        """`batch` is whatever the user's transform returned."""
        edge_index = getattr(batch, "edge_index", None)
        if type(edge_index) is not Tensor or not hasattr(batch, "num_nodes"):
            return
        if edge_index.layout != torch.strided or edge_index.device.type not in DEVICES:
            return
        uses = _uses(batch)
        wanted = self._asked or (uses if first else {_USUAL})
        for edges, extent in {uses[use] for use in wanted if use in uses}:
            part = edge_index[:, :edges]
            with contextlib.suppress(IndexError):  # A transform has reordered the edges.
                _plans.cached(part, extent, owner=part, reused=False)

        def note(edges: int, extent: Extent) -> None:
            matches = [use for use, sizes in uses.items() if sizes == (edges, extent)]
            if self._asked.isdisjoint(matches):
                self._asked = self._asked.union(matches[:1])

        _plans.listeners[edge_index.untyped_storage()] = note
