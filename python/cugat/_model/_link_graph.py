"""The undirected graph in which a ranker of links counts and walks. docs/links.md defines it."""

import functools

import torch
from torch import Tensor

from cugat._ops import _sparse_ops
from cugat._ops._indices import Extent
from cugat._ops._plans import freeze, is_eager

_RECENT_PARTS = (100, 20, 5)
_MAX_LOOKUPS = 512  # As DescribePairs::kMaxLookups.
_PAIRS_AT_ONCE = 2048  # So their lookups take at most about 100 MB.
_WALK_BYTES = 256 << 20
_CPU_BLOCK, _GPU_BLOCK = 64, 256


class LinkGraph:
    """Each link lies once in the row of each of its ends, and a row is in the nodes' order.

    It is sorted when it is first needed, so a call that wants only vectors does not pay for it.
    """

    def __init__(self, edges: Tensor, nodes: int) -> None:
        self.edges, self.nodes = edges, nodes

    @functools.cached_property
    def _keys(self) -> Tensor:
        ends = self.edges[:, self.edges[0] != self.edges[1]]
        keys: Tensor = torch.unique(ends * self.nodes + ends.flip(0))
        return keys

    @functools.cached_property
    def entries(self) -> Tensor:
        """[2, 2 x links]: a row's node, and its neighbour."""
        return torch.stack([self._keys // self.nodes, self._keys % self.nodes])

    @functools.cached_property
    def degrees(self) -> Tensor:
        return self.entries[0].bincount(minlength=self.nodes)

    def recent_counts(self, edge_time: Tensor) -> Tensor:
        """[nodes, 3]: each node's links among the newest. A link is as old as its first edge."""
        if len(self._keys) == 0:
            return self.degrees.new_zeros(self.nodes, len(_RECENT_PARTS))
        kept = self.edges[0] != self.edges[1]
        ends, times = self.edges[:, kept], edge_time[kept].repeat(2)
        places = torch.searchsorted(self._keys, (ends * self.nodes + ends.flip(0)).flatten())
        first = times.new_empty(len(self._keys))
        first.scatter_reduce_(0, places, times, "amin", include_self=False)
        own, other = self.entries
        newest = first[own < other].sort(descending=True).values
        limits = [newest[(len(newest) - 1) // parts] for parts in _RECENT_PARTS]
        counts = [own[first >= limit].bincount(minlength=self.nodes) for limit in limits]
        return torch.stack(counts, dim=1)

    def shared_neighbours(self, pairs: Tensor) -> Tensor:
        """[pairs, 3]: the sums of 1, 1 / log(degree) and 1 / degree over the common neighbours."""
        degrees = self.degrees.double()
        terms = torch.stack([torch.ones_like(degrees), degrees.clamp(min=2).log(), degrees], dim=1)
        terms, starts = terms.reciprocal(), self.degrees.cumsum(0) - self.degrees
        parts = torch.split(pairs, _PAIRS_AT_ONCE, dim=1)
        return torch.cat([self._look_up(part, starts, terms) for part in parts]).float()

    def _look_up(self, pairs: Tensor, starts: Tensor, terms: Tensor) -> Tensor:
        """Looks the shorter row up in the longer one; of two hubs, only evenly spaced entries."""
        ends = pairs.sort(0).values
        brief, wide = torch.where(
            self.degrees[ends[0]] <= self.degrees[ends[1]], ends, ends.flip(0)
        )
        lengths = self.degrees[brief]
        lookups = lengths.clamp(max=_MAX_LOOKUPS)
        pair = torch.repeat_interleave(lookups)
        turn = torch.arange(len(pair), device=pair.device) - (lookups.cumsum(0) - lookups)[pair]
        middles = self.entries[1, starts[brief][pair] + turn * lengths[pair] // lookups[pair]]
        wanted = wide[pair] * self.nodes + middles
        places = torch.searchsorted(self._keys, wanted).clamp(max=len(self._keys) - 1)
        found = self._keys[places] == wanted
        sums = terms.new_zeros(len(lengths), 3).index_add_(0, pair[found], terms[middles[found]])
        return sums * (lengths.double() / lookups.clamp(min=1)).unsqueeze(1)

    def walks(self, pairs: Tensor, steps: int, is_source: Tensor | None) -> Tensor:
        """[pairs, steps]: y_1, y_2 and so on. `is_source` is for the nodes of a two-sided graph."""
        result = torch.zeros(pairs.size(1), steps, dtype=torch.float32, device=pairs.device)
        if result.numel() == 0 or len(self._keys) == 0:
            return result
        degrees = self.degrees.double()
        shifted = degrees + degrees.sum() / (degrees > 0).sum()
        squares = degrees.square() / shifted
        if is_source is None:
            norm = squares.sum()
            radius = norm / degrees.sum()
        else:
            norm = (squares[is_source].sum() * squares[~is_source].sum()).sqrt()
            radius = 2 * norm / degrees.sum()
        weights = (shifted[self.entries].prod(0).rsqrt() / radius).float().unsqueeze(1)

        # W is symmetric, so the walks start from the end that has fewer different nodes.
        if len(torch.unique(pairs[1])) < len(torch.unique(pairs[0])):
            pairs = pairs.flip(0)
        queries, query_of = torch.unique(pairs[0], return_inverse=True)
        block = self._block(len(queries))
        blocks = query_of // block
        members = blocks.argsort().split(blocks.bincount().tolist())
        eager = is_eager(weights)
        product = _sparse_ops.eager_sparse_product if eager else _sparse_ops.sparse_product
        for own, asked in zip(queries.split(block), members, strict=True):
            reach = result.new_zeros(self.nodes, 1, block)
            reach[own, 0, torch.arange(len(own), device=own.device)] = 1
            others, columns = pairs[1, asked], query_of[asked] % block
            for step in range(steps):
                reach = product(reach, weights, self._planned, self.nodes)
                result[asked, step] = reach[others, 0, columns]
        leading = degrees.clamp(min=1) / shifted.sqrt()
        return result * (norm / leading[pairs].prod(0)).float().unsqueeze(1)

    @functools.cached_property
    def _planned(self) -> Tensor:
        return freeze(self.entries.flip(0), Extent(self.nodes, self.nodes, None))

    def _block(self, queries: int) -> int:
        """How many nodes walk at once. A step holds two matrices of floats."""
        multiple = _sparse_ops.WIDTH_MULTIPLE
        most = _GPU_BLOCK if self.edges.is_cuda else _CPU_BLOCK
        fitting = min(_WALK_BYTES // (8 * self.nodes), most, queries + multiple - 1)
        return max(fitting // multiple, 1) * multiple

    def __getstate__(self) -> dict[str, object]:
        return {"edges": self.edges, "nodes": self.nodes}
