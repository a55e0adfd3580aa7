"""The stages that turn the nodes' rows into those of graphs, or into the logits of pairs."""

import operator
from typing import Any

import torch
from torch import Tensor, nn

from cugat._ops._attention import Graph, gat_attention
from cugat._ops._indices import check_edge_index

_POOLINGS = ("mean-and-sum", "mean", "sum", "attention")


def _members(batch: Tensor | None, rows: Tensor, graphs: int | None) -> Graph:
    """An edge from each node to its graph."""
    nodes = torch.arange(len(rows), device=rows.device)
    needed = int(batch is None)  # Without `batch` there is one graph, even if it has no nodes.
    if batch is None:
        batch = torch.zeros_like(nodes)
    if batch.shape != nodes.shape or batch.is_floating_point():
        raise ValueError(f"batch must hold the number of a graph for each of {len(rows)} nodes")
    if len(batch):
        needed = max(int(batch.max()) + 1, 0)
    graphs = needed if graphs is None else operator.index(graphs)
    if graphs < needed:
        raise ValueError(f"batch needs {needed} graphs, but batch_size is {graphs}")
    return Graph(torch.stack([nodes, batch.long()]), (len(rows), graphs))


class Pool(nn.Module):
    """Each graph attends over its nodes, so the sums repeat bit for bit on a GPU too."""

    def __init__(self, readout: dict[str, Any], columns: int) -> None:
        super().__init__()
        self.kind, self.typical_nodes = readout["pooling"], readout["typical_nodes"]
        if self.kind not in _POOLINGS:
            raise ValueError(f"its pooling is {self.kind!r}")
        self.outputs = 2 * columns if self.kind == "mean-and-sum" else columns
        if self.kind == "attention":
            self.gate = nn.Linear(columns, 1, bias=False)

    def forward(self, x: Tensor, batch: Tensor | None, graphs: int | None = None) -> Tensor:
        members = _members(batch, x, graphs)
        scores = self.gate(x) if self.kind == "attention" else x.new_zeros(len(x), 1)
        none = x.new_zeros(members.num_targets, 1)
        means = gat_attention(members, x.unsqueeze(1), scores, none, negative_slope=1.0).squeeze(1)
        if self.kind in ("mean", "attention"):
            return means
        sizes = members.edge_index[1].bincount(minlength=len(means)).unsqueeze(1)
        sums = means * (sizes / self.typical_nodes).to(means)
        return sums if self.kind == "sum" else torch.cat([means, sums], dim=1)


class Decoder(nn.Module):
    def __init__(self, two_vectors: bool) -> None:
        super().__init__()
        self.two_vectors = two_vectors
        self.threshold = nn.Parameter(torch.empty(1))

    def forward(self, vectors: Tensor, pairs: Tensor) -> Tensor:
        """The logit of each column of `pairs`, which is laid out as an edge_index is."""
        check_edge_index(pairs)
        sides = vectors.chunk(2, dim=1) if self.two_vectors else (vectors, vectors)
        sources, targets = map(nn.functional.embedding, pairs.long(), sides)
        return (sources * targets).sum(1) - self.threshold
