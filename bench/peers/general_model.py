"""cugat's general model in PyTorch, over a peer's attention. It loads cugat's model files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import global_add_pool

# From a graph, the values [sources, heads, width] and the scores of the sources and the targets.
Attend = Callable[[Any, Tensor, Tensor, Tensor], Tensor]


@dataclass
class Batch:
    scored: Tensor  # The nodes or graphs that the loss is taken on.
    layers: list[
        tuple[Any, int]
    ]  # For each block, its graph and how many leading rows it computes.
    nodes: Tensor | None = (
        None  # The rows of the inputs; None for all, which `scored` then indexes.
    )
    graph_of: Tensor | None = None  # For whole graphs: each node's place in `scored`.


class _Block(nn.Module):
    def __init__(self, heads: int, width: int, attend: Attend) -> None:
        super().__init__()
        columns, self.attend = heads * width, attend
        self.norm = nn.LayerNorm(columns)
        self.lin, self.res = (nn.Linear(columns, columns, bias=False) for _ in range(2))
        self.att_src, self.att_dst = (nn.Parameter(torch.zeros(1, heads, width)) for _ in range(2))
        self.att_src_bias, self.att_dst_bias = (nn.Parameter(torch.zeros(heads)) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(columns))

    def forward(self, x: Tensor, graph: Any, targets: int) -> Tensor:
        rows = self.norm(x)
        values = self.lin(rows).view(-1, *self.att_src.shape[1:])
        source = (values * self.att_src).sum(2) + self.att_src_bias
        target = (values[:targets] * self.att_dst).sum(2) + self.att_dst_bias
        own = functional.linear(rows[:targets], self.res.weight, self.bias)
        return (self.attend(graph, values, source, target).flatten(1) + own).relu()


class GeneralModel(nn.Module):
    """`description` and `tensors` are a model file's. Pooling is by mean and sum."""

    def __init__(
        self, description: dict[str, Any], tensors: dict[str, Tensor], rate: float, attend: Attend
    ) -> None:
        super().__init__()
        sizes, self.rate = description["blocks"], rate
        columns, inputs = tensors["encoder.weight"].shape
        self.encoder = nn.Linear(inputs, columns)
        self.blocks = nn.ModuleList(
            _Block(sizes["heads"], sizes["width"], attend) for _ in range(sizes["depth"])
        )
        self.norm = nn.LayerNorm(columns)
        if "readout" in description:
            self.typical_nodes = description["readout"]["typical_nodes"]
            self.readout = nn.Linear(2 * columns, columns)
        self.head = nn.Linear(columns, sizes["outputs"])
        self.load_state_dict(tensors)

    def _drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.rate, self.training)

    def forward(self, inputs: Tensor, batch: Batch) -> Tensor:
        """The logits of `batch.scored`."""
        x = inputs if batch.nodes is None else inputs.index_select(0, batch.nodes)
        x = self._drop(self.encoder(x).relu())
        for block, (graph, targets) in zip(self.blocks, batch.layers, strict=True):
            x = x[:targets] + self._drop(block(x, graph, targets))
        x = self.norm(x[batch.scored] if batch.nodes is None else x)
        if batch.graph_of is not None:
            sums = global_add_pool(x, batch.graph_of, len(batch.scored))
            sizes = global_add_pool(torch.ones_like(x[:, :1]), batch.graph_of, len(batch.scored))
            pooled = torch.cat([sums / sizes, sums / self.typical_nodes], dim=1)
            x = self._drop(self.readout(pooled).relu())
        logits: Tensor = self.head(x)
        return logits
