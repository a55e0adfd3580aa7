"""The rows and the edges that a model of related tables takes: all of them, or a tree a seed."""

from typing import NamedTuple

import torch
from torch import Tensor

from cugat._model._table_layout import Direction, Layout
from cugat._ops._attention import Graph


class Sources:
    """Each target's sources in one direction, oldest first, and equally old ones by their rows."""

    def __init__(self, edges: Tensor, times: Tensor) -> None:
        self.edges = edges
        self._times, self._oldest_first = times.sort(stable=True)
        self._stride = len(times) + 1
        self._keys = (
            (edges[1] * self._stride + self._oldest_first.argsort()[edges[0]]).sort().values
        )

    def before(self, targets: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        """The number of each target's sources before its time, and where they end."""
        firsts = targets * self._stride
        ends = torch.searchsorted(self._keys, firsts + torch.searchsorted(self._times, times))
        return ends - torch.searchsorted(self._keys, firsts), ends

    def latest(self, targets: Tensor, times: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """The rows of those sources, and for each its target's place among `targets`."""
        counts, ends = self.before(targets, times)
        counts = counts.clamp(max=most)
        parents = torch.repeat_interleave(counts)
        places = torch.arange(len(parents), device=ends.device) + (ends - counts.cumsum(0))[parents]
        return self._oldest_first[self._keys[places] % self._stride], parents


class Taken(NamedTuple):
    """For each set of a layout its rows and their seeds' times, and for each bundle its edges."""

    rows: list[Tensor]
    seed_times: list[Tensor]
    graphs: list[Graph]


def whole_database(
    layout: Layout, sources: dict[Direction, Sources], times: dict[int, Tensor]
) -> Taken:
    own_times = [times[each.table] for each in layout.sets]
    rows = [torch.arange(len(each), device=each.device) for each in own_times]
    graphs = [
        Graph(sources[direction].edges, (len(rows[source]), len(rows[target])))
        for direction, target, source in layout.bundles
    ]
    return Taken(rows, [torch.zeros_like(each) for each in own_times], graphs)


def trees(
    layout: Layout, sources: dict[Direction, Sources], fanout: list[int], seeds: Tensor, at: Tensor
) -> Taken:
    taken = Taken([seeds], [at], [])
    for direction, target, _ in layout.bundles:
        asked, times = fanout[layout.sets[target].hop], taken.seed_times[target]
        most = direction.most if asked < 0 else min(asked, direction.most)
        rows, parents = sources[direction].latest(taken.rows[target], times, most)
        edges = torch.stack([torch.arange(len(rows), device=rows.device), parents])
        taken.rows.append(rows)
        taken.seed_times.append(times[parents])
        taken.graphs.append(Graph(edges, (len(rows), len(times))))
    return taken
