"""cugat's model of related tables on PyG's HeteroConv. It loads cugat's model files.

A node type is a table's number, and an edge type's name is a direction's: see docs/tables.md.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, HeteroConv

from peers import peer_model
from peers.peer_model import SparseFeatures

EdgeType = tuple[str, str, str]


@dataclass
class Rows:
    """A batch's rows of one table."""

    features: Tensor | SparseFeatures | None
    context: Tensor
    places: Tensor | None  # Each one's vector, or the number of vectors if it has none.


@dataclass
class Batch:
    rows: dict[str, Rows]
    # For each block, its edges, and how many leading rows of each table it computes.
    layers: list[tuple[dict[EdgeType, Tensor], dict[str, int]]]
    scored: Tensor  # Rows of the labelled table.
    labels: Tensor


def _under(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key[len(prefix) :]: value for key, value in tensors.items() if key.startswith(prefix)}


def _loaded(module: nn.Module, tensors: dict[str, Tensor]) -> Any:
    module.load_state_dict(tensors)
    return module


def _linear(weight: Tensor) -> Any:
    return _loaded(nn.Linear(weight.shape[1], len(weight), bias=False), {"weight": weight})


class _Encoder(nn.Module):
    def __init__(self, tensors: dict[str, Tensor], vectors: int, rate: float) -> None:
        super().__init__()
        self.context, self.rate = _linear(tensors["context.weight"]), rate
        weight = tensors.get("features.weight", tensors["context.weight"][:, :0]).T
        features = len(weight) - vectors
        self.features = nn.Parameter(weight[:features].clone(memory_format=torch.contiguous_format))
        self.vectors = nn.Parameter(torch.cat([weight[features:], torch.zeros(1, weight.shape[1])]))

    def forward(self, rows: Rows) -> Tensor:
        total: Tensor = self.context(rows.context)
        if rows.features is not None:
            total = total + peer_model.project(
                rows.features, self.features, self.rate, self.training
            )
        if rows.places is not None:
            ones = (rows.places < len(self.vectors) - 1).float()[:, None]
            kept = functional.dropout(ones, self.rate, self.training)
            total = total + kept * self.vectors.index_select(0, rows.places)
        return total.relu()


class _Direction(nn.Module):
    """GATConv's message passing, with scores that are projections of the two rows."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.conv, self.lin = GATConv(1, 1).requires_grad_(False), _linear(tensors["lin.weight"])
        self.att_src = nn.Parameter(tensors["att_src"].clone())
        self.att_dst = nn.Parameter(tensors["att_dst"].clone())

    def forward(self, x: Tensor | tuple[Tensor, Tensor], edges: Tensor, targets: int) -> Tensor:
        source, target = (x, x) if isinstance(x, Tensor) else x
        values = self.lin(source).unflatten(1, (self.att_src.shape[1], -1))
        scores = source @ self.att_src, target[:targets] @ self.att_dst
        return peer_model.attend(self.conv, edges, values, *scores).flatten(1)


class _Block(nn.Module):
    def __init__(self, tensors: dict[str, Tensor], kinds: Iterable[EdgeType]) -> None:
        super().__init__()
        self.norm = _loaded(nn.LayerNorm(len(tensors["norm.bias"])), _under(tensors, "norm."))
        own = _under(tensors, "tables.")
        self.own = nn.ModuleDict({key.split(".")[0]: _linear(own[key]) for key in own})
        found = {kind: _under(tensors, f"directions.{kind[1]}.") for kind in kinds}
        self.conv = HeteroConv({kind: _Direction(each) for kind, each in found.items() if each})

    def forward(
        self, x: dict[str, Tensor], edges: dict[EdgeType, Tensor], targets: dict[str, int]
    ) -> dict[str, Tensor]:
        rows = {table: self.norm(each) for table, each in x.items()}
        edges = {kind: each for kind, each in edges.items() if kind[2] in targets}
        heard = self.conv(rows, edges, {kind: targets[kind[2]] for kind in edges})
        own = {table: self.own[table](rows[table][:count]) for table, count in targets.items()}
        return {
            table: (each + heard[table] if table in heard else each).relu()
            for table, each in own.items()
        }


class TableModel(nn.Module):
    """`schema` and `tensors` are a model file's, which holds only what can reach a prediction."""

    def __init__(
        self,
        schema: dict[str, Any],
        tensors: dict[str, Tensor],
        recipe: dict[str, Any],
        kinds: list[EdgeType],
    ) -> None:
        super().__init__()
        self.labelled, self.rate = str(schema["labelled"]), recipe["dropout"]
        self.encoders = nn.ModuleDict()
        for number, table in enumerate(schema["tables"]):
            if own := _under(tensors, f"tables.{number}."):
                vectors = len(table["node_ids"])
                self.encoders[str(number)] = _Encoder(own, vectors, recipe["input_dropout"])
        self.blocks = nn.ModuleList(
            _Block(_under(tensors, f"blocks.{layer}."), kinds) for layer in range(recipe["depth"])
        )
        outputs, columns = tensors["head.weight"].shape
        self.norm = _loaded(nn.LayerNorm(columns), _under(tensors, "norm."))
        self.head = _loaded(nn.Linear(columns, outputs), _under(tensors, "head."))

    def _drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.rate, self.training)

    def forward(self, batch: Batch) -> Tensor:
        """The logits of `batch.scored`."""
        x = {table: self._drop(self.encoders[table](rows)) for table, rows in batch.rows.items()}
        for block, (edges, targets) in zip(self.blocks, batch.layers, strict=True):
            changes = block(x, edges, targets)
            x = {table: x[table][: len(each)] + self._drop(each) for table, each in changes.items()}
        logits: Tensor = self.head(self.norm(x[self.labelled].index_select(0, batch.scored)))
        return logits
