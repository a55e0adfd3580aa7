"""A peer's epochs of the general model: on one graph, on batches of graphs, or on samples."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch_geometric
from torch import Tensor
from torch.nn import functional

from peers import interpreter, peer_model, pyg_batches
from peers.general_model import Attend, Batch, GeneralModel
from peers.training import Training

# From the nodes or graphs to score, a fan-out, and the options of torch's DataLoader.
Loader = Callable[..., Iterable[Batch]]


def _in_pyg(data: dict[str, Any], depth: int, sampled: bool, device: str) -> tuple[Attend, Loader]:
    edges, nodes = data["edges"], len(data["inputs"])
    attend = functools.partial(peer_model.attend, torch_geometric.nn.GATConv(1, 1))
    if sampled:
        interpreter.need("pyg_lib", "--pyg-python")
        graph = torch_geometric.data.Data(edge_index=edges, num_nodes=nodes)
        return attend, functools.partial(pyg_batches.SampledBatches, graph, device=device)
    if len(data["graph_ids"]) == 0:
        return attend, _one_batch([(edges.to(device), nodes)] * depth, device)
    graphs = pyg_batches.whole_graphs(edges, data["graph_ids"])
    return attend, lambda scored, _, **options: pyg_batches.GraphBatches(
        [graphs[number] for number in scored.tolist()], depth, device, **options
    )


def _in_dgl(data: dict[str, Any], depth: int, sampled: bool, device: str) -> tuple[Attend, Loader]:
    interpreter.need("dgl", "--dgl-python")
    from peers import dgl_layers

    edges, nodes = data["edges"], len(data["inputs"])
    if sampled:
        graph = dgl_layers.graph_of(edges, nodes, torch.int64)
        return dgl_layers.attend, functools.partial(dgl_layers.SampledBatches, graph)
    layers = [(dgl_layers.graph_of(edges, nodes), nodes)] * depth
    return dgl_layers.attend, _one_batch(layers, device)


def _in_graphbolt(data: dict[str, Any], *_: object) -> tuple[Attend, Loader]:
    interpreter.need("dgl", "--dgl-python")
    from peers import dgl_layers

    graph = dgl_layers.graphbolt_graph_of(data["edges"], len(data["inputs"]))
    return dgl_layers.attend, functools.partial(dgl_layers.GraphBoltBatches, graph)


LIBRARIES: dict[str, Callable[[dict[str, Any], int, bool, str], tuple[Attend, Loader]]] = {
    "pyg": _in_pyg,
    "dgl": _in_dgl,
    "dgl graphbolt": _in_graphbolt,
}


def _one_batch(layers: list[tuple[Any, int]], device: str) -> Loader:
    return lambda scored, _, **options: [Batch(scored.to(device), layers)]


class _Training(Training):
    def __init__(self, peer: str, data: dict[str, Any], model: dict[str, Any], device: str) -> None:
        self.data, self.device = data, device
        self.recipe = recipe = model["recipe"]
        self.has_loader = bool(recipe["fanout"]) or len(data["graph_ids"]) > 0
        attend, self.loader = LIBRARIES[peer](data, recipe["depth"], bool(recipe["fanout"]), device)
        self.inputs, self.labels = data["inputs"].to(device), data["labels"].to(device)
        self.model = GeneralModel(
            model["description"], model["tensors"], recipe["dropout"], attend
        ).to(device)
        # torch 2.3 has no fused Adam on the CPU.
        fused = device == "cuda" or torch.__version__ >= (2, 4)  # type: ignore[operator]
        self.optimizer = torch.optim.Adam(self.model.parameters(), recipe["lr"], fused=fused)

    def losses(self, batch: Batch) -> Tensor:
        logits = self.model(self.inputs, batch)
        return functional.cross_entropy(logits, self.labels[batch.scored], reduction="none")

    def batches(self, part: str, **options: Any) -> Iterable[Batch]:
        items = self.data[part]
        if part == "test":  # Over every edge, through the loader that the epochs use.
            return self.loader(items, [-1] * self.recipe["depth"], batch_size=len(items))
        options |= {"batch_size": self.recipe["batch_size"]}
        return self.loader(items, self.recipe["fanout"], **options)


def measure(
    peer: str, data: dict[str, Any], model: dict[str, Any], device: str, repeats: int
) -> dict[str, Any]:
    return _Training(peer, data, model, device).measure(model["test_loss"], repeats)
