"""DGL as a peer: its GATConv with a PyG layer's weights, its attention, and its two samplers."""

from collections.abc import Iterator
from typing import Any

import dgl
import torch
from dgl import graphbolt
from torch import Tensor, nn
from torch.nn import functional

from peers.general_model import Batch


def graph_of(edges: Tensor, nodes: int, index_type: torch.dtype = torch.int32) -> Any:
    """With every sparse format built beforehand."""
    graph = dgl.graph((edges[0], edges[1]), num_nodes=nodes, idtype=index_type)
    graph.create_formats_()
    return graph


def graphbolt_graph_of(edges: Tensor, nodes: int) -> Any:
    """`edges` are sorted by target."""
    offsets = torch.searchsorted(edges[1], torch.arange(nodes + 1))
    return graphbolt.fused_csc_sampling_graph(offsets.int(), edges[0].int())


class GATConv(nn.Module):
    """With PyG's parameters, in PyG's order. The graph must have its loops."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        self.layer = dgl.nn.GATConv(
            *(conv.in_channels, conv.out_channels, conv.heads),
            attn_drop=conv.dropout,
            allow_zero_in_degree=True,  # It spares a check at every call.
        )
        self.layer.attn_l, self.layer.attn_r = conv.att_src, conv.att_dst
        self.layer.bias, self.layer.fc = conv.bias, conv.lin

    def forward(self, x: Tensor, graph: Any, attributes: None = None) -> Tensor:
        output: Tensor = self.layer(graph, x).flatten(1)
        return output


def attend(graph: Any, values: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """What DGL's GATConv does once it has the scores."""
    logits = functional.leaky_relu(
        dgl.ops.u_add_v(graph, source[..., None], target[..., None]), 0.2
    )
    output: Tensor = dgl.ops.u_mul_e_sum(graph, values, dgl.ops.edge_softmax(graph, logits))
    return output


class SampledBatches:
    """DGL's DataLoader over its fused NeighborSampler."""

    def __init__(self, graph: Any, seeds: Tensor, fanout: list[int], **options: Any) -> None:
        sampler = dgl.dataloading.NeighborSampler(fanout[::-1])  # It lists the seeds' hop last.
        self.loader = dgl.dataloading.DataLoader(graph, seeds, sampler, **options)

    def __iter__(self) -> Iterator[Batch]:
        for nodes, seeds, blocks in self.loader:
            yield Batch(seeds, [(block, block.num_dst_nodes()) for block in blocks], nodes)


class GraphBoltBatches:
    """The same from GraphBolt, DGL's newer sampler."""

    def __init__(
        self, graph: Any, seeds: Tensor, fanout: list[int], num_workers: int = 0, **options: Any
    ) -> None:
        options.pop("persistent_workers", None)  # Its workers always are.
        items = graphbolt.ItemSampler(graphbolt.ItemSet(seeds.int(), names="seeds"), **options)
        samples = items.sample_neighbor(graph, fanout[::-1])
        self.loader = graphbolt.DataLoader(samples, num_workers=num_workers)

    def __iter__(self) -> Iterator[Batch]:
        for batch in self.loader:
            layers = [(block, block.num_dst_nodes()) for block in batch.blocks]
            yield Batch(batch.seeds, layers, batch.input_nodes)
