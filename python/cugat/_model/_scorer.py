"""The last stage of a ranker of links: a pair's features, and its score. See docs/links.md."""

import functools
from typing import Any, NamedTuple

import torch
from numpy.polynomial import Chebyshev, Polynomial
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from cugat._model import _sides
from cugat._model._link_graph import LinkGraph
from cugat._ops._indices import Extent, check_edge_index, check_indices

_MAX_WALK_STEPS = 9
_HIDDEN_UNITS = 32
_COSINE_SCALE = 4
_RIDGE = 0.1
_PAIRS_AT_ONCE = 1 << 16


class Visible(NamedTuple):
    """What a call of the model has shown of the graph."""

    graph: LinkGraph
    edge_time: Tensor | None
    known_sides: Tensor | None


# The call that gave each tensor of vectors.
_origins = WeakIdKeyDictionary()


@functools.cache
def _ridge_filter(count: int) -> list[list[float]]:
    """Row j - 1 weighs y_3, y_5 and so on in f_j."""
    rows = []
    for turns in range(1, count + 1):
        chebyshev: Any = Chebyshev.basis(turns)
        residual = chebyshev(Polynomial([1, -2])) / chebyshev(1 + 2 * _RIDGE)
        weights = ((1 + _RIDGE) * (1 - residual) // Polynomial([_RIDGE, 1])).coef
        rows.append([*weights.tolist(), *[0.0] * (count - turns)])
    return rows


def _lower_first(first: Tensor, second: Tensor) -> list[Tensor]:
    """Orders two nodes' counts by the recent ones, and then by the degree in column 0."""
    turns = second[:, 0] < first[:, 0]
    for column in range(first.size(1) - 1, 0, -1):
        one, other = first[:, column], second[:, column]
        turns = torch.where(one == other, turns, other < one)
    return [torch.where(turns.unsqueeze(1), *both) for both in ((second, first), (first, second))]


class Scorer(nn.Module):
    _last: Visible | None = None

    def __init__(self, readout: dict[str, Any]) -> None:
        super().__init__()
        self.cosine: bool = readout["decoder"] == "both"
        self.two_vectors: bool = readout["two_vectors"]
        self.two_sided: bool = readout["two_sided"]
        self.timed: bool = readout["timed"]
        self.walk_steps: int = readout["walk_steps"]
        if not 0 <= self.walk_steps <= _MAX_WALK_STEPS:
            raise ValueError(f"its walks have {self.walk_steps} steps")
        walks = max(self.walk_steps - 1, 0)
        between = walks // 2 if self.two_sided else 3 + walks
        self.hidden = nn.Linear(self.cosine + (8 if self.timed else 2) + between, _HIDDEN_UNITS)
        self.head = nn.Linear(_HIDDEN_UNITS, 1)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of the model holds none of the caller's data."""
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return state | {"_last": None}

    def remember(self, vectors: Tensor, visible: Visible) -> None:
        self._last = _origins[vectors] = visible

    def forward(self, vectors: Tensor, pairs: Tensor) -> Tensor:
        """The score of each column of `pairs`, in the graph of the call that gave `vectors`.

        For vectors that were changed or copied since, that is the model's last call.
        """
        visible = _origins.get(vectors, self._last)  # type: ignore[no-untyped-call]
        if visible is None or visible.graph.nodes != len(vectors):
            raise ValueError(
                "this model scores a pair by the graph around it too, so it needs the vectors of "
                "all nodes, from its own call of model(x, edge_index)"
            )
        if self.timed and visible.edge_time is None:
            raise ValueError(
                "this model was trained with the times of its edges, so to score pairs it needs "
                "model(..., edge_time=), with a number for each edge of edge_index"
            )
        check_edge_index(pairs)
        check_indices(pairs, Extent(len(vectors), len(vectors), None))
        pairs = pairs.to(vectors.device, torch.int64)
        if not self.two_sided:
            return self._score(vectors, pairs, self._features(visible, pairs, None))
        sides = _sides.find_sides(visible.graph, visible.known_sides, pairs)
        pairs, within_a_side = _sides.oriented(pairs, sides)
        features = self._features(visible, pairs, sides == _sides.SOURCE)
        return self._score(vectors, pairs, features).masked_fill(within_a_side, -torch.inf)

    def _features(self, visible: Visible, pairs: Tensor, is_source: Tensor | None) -> Tensor:
        """All but the cosine. They depend on no parameter."""
        graph = visible.graph
        counts = graph.degrees.unsqueeze(1)
        if visible.edge_time is not None:
            counts = torch.cat([counts, graph.recent_counts(visible.edge_time)], dim=1)
        ends = list(counts.float()[pairs])
        features = ends if self.two_vectors else _lower_first(*ends)
        walks = graph.walks(pairs, self.walk_steps, is_source)
        if not self.two_sided:
            features += [graph.shared_neighbours(pairs), walks[:, 1:]]
        elif count := walks[:, 2::2].size(1):
            odd = walks[:, 2::2].double()  # The weights cancel, and autocast leaves these alone.
            features.append((odd @ odd.new_tensor(_ridge_filter(count)).T).float())
        return torch.cat(features, dim=1)

    def _score(self, vectors: Tensor, pairs: Tensor, features: Tensor) -> Tensor:
        halves = vectors.chunk(2, dim=1) if self.two_vectors else (vectors, vectors)
        scores = []
        parts = torch.split(pairs, _PAIRS_AT_ONCE, dim=1), torch.split(features, _PAIRS_AT_ONCE)
        for ends, rows in zip(*parts, strict=True):
            if self.cosine:
                sources, targets = map(nn.functional.embedding, ends, halves)
                cosines = (sources * targets).sum(1, keepdim=True)
                rows = torch.cat([_COSINE_SCALE * cosines.to(rows), rows], dim=1)
            inputs = (rows.asinh() / 2).to(self.hidden.weight.dtype)
            scores.append(self.head(self.hidden(inputs).relu()).squeeze(1))
        return torch.cat(scores)
