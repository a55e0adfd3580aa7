"""PyG's two loaders, giving batches for the general model. The features stay on the device."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader, NeighborLoader
from torch_geometric.utils import trim_to_layer, unbatch_edge_index

from peers.general_model import Batch


def whole_graphs(edges: Tensor, graph_ids: Tensor) -> list[Any]:
    """`edges` are sorted by target."""
    members = torch.split(torch.arange(len(graph_ids)), graph_ids.bincount().tolist())
    parts = unbatch_edge_index(edges, graph_ids, len(members))
    return [
        Data(edge_index=part, nodes=nodes, num_nodes=len(nodes), number=torch.tensor([number]))
        for number, (part, nodes) in enumerate(zip(parts, members, strict=True))
    ]


class GraphBatches:
    def __init__(self, graphs: list[Any], depth: int, device: str, **options: Any) -> None:
        self.loader, self.depth, self.device = DataLoader(graphs, **options), depth, device

    def __iter__(self) -> Iterator[Batch]:
        for data in self.loader:
            data = data.to(self.device, non_blocking=True)
            layers = [(data.edge_index, len(data.nodes))] * self.depth
            yield Batch(data.number, layers, data.nodes, data.batch)


class SampledBatches:
    """`graph.edge_index` is sorted by target."""

    def __init__(
        self, graph: Any, seeds: Tensor, fanout: list[int], device: str, **options: Any
    ) -> None:
        self.loader = NeighborLoader(graph, fanout, seeds, is_sorted=True, **options)
        self.device = device

    def __iter__(self) -> Iterator[Batch]:
        for data in self.loader:
            nodes, edges = (
                part.to(self.device, non_blocking=True) for part in (data.n_id, data.edge_index)
            )
            counts = (data.num_sampled_nodes, data.num_sampled_edges)
            rows, layers = nodes, []
            for layer in range(len(data.num_sampled_edges)):
                rows, edges, _ = trim_to_layer(layer, *counts, rows, edges)
                # The last hop's nodes are only sources, so their outputs are spared too.
                layers.append((edges, len(rows) - data.num_sampled_nodes[-1 - layer]))
            yield Batch(nodes[: data.batch_size], layers, nodes)
