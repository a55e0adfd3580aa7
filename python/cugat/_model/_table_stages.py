"""The stages of a model of related tables. Their parameters are the file's tensors, by name."""

from typing import Any

import torch
from torch import Tensor, nn

from cugat._model import _preprocessing
from cugat._model._table_layout import Bundle, RowSet
from cugat._ops._attention import Graph, dot_attention, gat_attention, gatv2_attention

_MATRICES = {
    "learned": ["lin"],
    "gatv2": ["lin_l", "lin_r"],
    "dot": ["lin_query", "lin_key", "lin_value"],
}


class TableEncoder(nn.Module):
    def __init__(self, table: dict[str, Any], directions: int, columns: int) -> None:
        super().__init__()
        self._scaling = table | {"normalization": "ranks"}
        ranked = _preprocessing.ranked_features(self._scaling)
        self._scaled = len(table["feature_names"]) + len(ranked) + len(table["missing_flags"])
        shifted = any(table["mean"]) or any(table["feature_offsets"])
        # Columns of zeros and ones, such as words, are only clipped, and so they can stay sparse.
        self._plain = (
            self._scaled == len(table["mean"]) and set(table["deviation"]) == {1} and not shifted
        )
        if inputs := self._scaled + len(table["node_ids"]):
            self.features = nn.Linear(inputs, columns, bias=False)
        self.context = nn.Linear(directions + table["dated"] + 1, columns, bias=False)

    def forward(self, x: Tensor, places: Tensor | None, context: Tensor) -> Tensor:
        """`x` is raw, and `places` has each row's among the table's vectors, or -1. No ReLU yet."""
        h: Tensor = self.context(context.to(self.context.weight.dtype))
        if x.is_sparse and self._plain:
            x, limit = x.coalesce(), _preprocessing.MAX_DEVIATIONS
            values = x.values().nan_to_num().clamp(-limit, limit).to(h.dtype)
            x = torch.sparse_coo_tensor(x.indices(), values, x.shape, check_invariants=False)
            h = h + torch.sparse.mm(x, self.features.weight[:, : self._scaled].T)
        elif self._scaled:
            scaled = _preprocessing.scale_features(self._scaling, x.to_dense()).to(h.dtype)
            h = h + nn.functional.linear(scaled, self.features.weight[:, : self._scaled])
        if places is not None:
            vectors = self.features.weight[:, self._scaled :].T
            own = nn.functional.embedding(places.clamp(min=0), vectors)
            h = h + own.masked_fill(places.unsqueeze(1) < 0, 0)
        return h


class DirectionAttention(nn.Module):
    def __init__(self, attention: str, heads: int, width: int) -> None:
        super().__init__()
        self.attention, self.heads, self.width = attention, heads, width
        for name in _MATRICES[attention]:
            self.add_module(name, nn.Linear(heads * width, heads * width, bias=False))
        if attention == "learned":
            self.att_src = nn.Parameter(torch.empty(heads * width, heads))
            self.att_dst = nn.Parameter(torch.empty(heads * width, heads))

    def forward(self, graph: Graph, sources: Tensor, targets: Tensor, att: Tensor) -> Tensor:
        def project(name: str, rows: Tensor) -> Tensor:
            return torch.unflatten(self.get_submodule(name)(rows), 1, (self.heads, self.width))

        if self.attention == "learned":
            scores = sources @ self.att_src, targets @ self.att_dst
            return gat_attention(graph, project("lin", sources), *scores)
        if self.attention == "gatv2":
            queries, keys = project("lin_r", targets), project("lin_l", sources)
            return gatv2_attention(graph, queries, keys, att[0])
        keys, values = project("lin_key", sources), project("lin_value", sources)
        return dot_attention(graph, project("lin_query", targets), keys, values)


class TableBlock(nn.Module):
    """Updates the rows of `sets` along `bundles`."""

    def __init__(
        self, attention: str, heads: int, width: int, sets: list[RowSet], bundles: list[Bundle]
    ) -> None:
        super().__init__()
        self._sets, self._bundles, columns = sets, bundles, heads * width
        self.norm = nn.LayerNorm(columns)
        self.tables = nn.ModuleDict(
            {str(each.table): nn.Linear(columns, columns, bias=False) for each in sets}
        )
        numbers = sorted({each.direction.number for each in bundles})
        self.directions = nn.ModuleDict(
            {str(number): DirectionAttention(attention, heads, width) for number in numbers}
        )
        has_vector = attention == "gatv2" and bundles
        self.att = nn.Parameter(torch.empty(1, heads, width)) if has_vector else None

    def forward(self, h: list[Tensor], graphs: list[Graph]) -> list[Tensor]:
        normal = [self.norm(rows) for rows in h]
        sums = [self.tables[str(each.table)](normal[at]) for at, each in enumerate(self._sets)]
        for (direction, target, source), graph in zip(self._bundles, graphs, strict=False):
            attend = self.directions[str(direction.number)]
            gathered = attend(graph, normal[source], normal[target], self.att)
            sums[target] = sums[target] + gathered.flatten(1)
        return [rows + update.relu() for rows, update in zip(h, sums, strict=False)]
