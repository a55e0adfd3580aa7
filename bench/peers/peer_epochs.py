"""A peer's epochs of the general model: on one graph, on batches of graphs, or on samples."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch_geometric
from common import meters
from common.inputs import BenchError
from torch import Tensor
from torch.nn import functional

from peers import interpreter, peer_model, pyg_batches
from peers.general_model import Attend, Batch, GeneralModel

TOLERANCE = 1e-4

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


def settings(cores: int) -> list[tuple[int, int]]:
    """The numbers of the loader's workers and of torch's threads that are tried."""
    half = max(cores // 2, 1)
    return list(dict.fromkeys([(0, cores), (half, half), (half, cores), (cores, cores)]))


class _Training:
    def __init__(self, peer: str, data: dict[str, Any], model: dict[str, Any], device: str) -> None:
        self.data, self.device = data, device
        self.recipe = recipe = model["recipe"]
        attend, self.loader = LIBRARIES[peer](data, recipe["depth"], bool(recipe["fanout"]), device)
        self.inputs, self.labels = data["inputs"].to(device), data["labels"].to(device)
        self.model = GeneralModel(
            model["description"], model["tensors"], recipe["dropout"], attend
        ).to(device)
        # torch 2.3 has no fused Adam on the CPU.
        fused = device == "cuda" or torch.__version__ >= (2, 4)  # type: ignore[operator]
        self.optimizer = torch.optim.Adam(self.model.parameters(), recipe["lr"], fused=fused)

    def _losses(self, batch: Batch) -> Tensor:
        logits = self.model(self.inputs, batch)
        return functional.cross_entropy(logits, self.labels[batch.scored], reduction="none")

    @torch.no_grad()
    def _judge(self, batches: Iterable[Batch]) -> float:
        self.model.eval()
        return float(torch.cat([self._losses(batch) for batch in batches]).double().mean())

    def test_loss(self) -> float:
        """Over every edge, through the loader that the epochs use."""
        test, every = self.data["test"], [-1] * self.recipe["depth"]
        return self._judge(self.loader(test, every, batch_size=len(test)))

    def epochs(self, workers: int) -> Callable[[], float]:
        """Starts the workers, and gives a function that trains and validates once."""
        options = {"batch_size": self.recipe["batch_size"], "num_workers": workers}
        options |= {"persistent_workers": workers > 0}
        options |= {"pin_memory": True} if self.device == "cuda" else {}
        training, validation = (
            self.loader(self.data[part], self.recipe["fanout"], shuffle=part == "train", **options)
            for part in ("train", "validation")
        )

        def step(batch: Batch) -> None:
            self.model.train()
            self.optimizer.zero_grad()
            torch.autograd.backward(self._losses(batch).mean())
            self.optimizer.step()

        def epoch() -> float:
            for batch in training:
                step(batch)
            return self._judge(validation)

        step(next(iter(training)))
        self._judge(validation)
        return epoch


def measure(
    peer: str, data: dict[str, Any], model: dict[str, Any], device: str, repeats: int
) -> dict[str, Any]:
    """Checks the peer against cugat's test loss, then times it at the best of its settings."""
    training = _Training(peer, data, model, device)
    if not math.isclose(loss := training.test_loss(), model["test_loss"], rel_tol=TOLERANCE):
        raise BenchError(f"its test loss is {loss:.6f}, and cugat's is {model['test_loss']:.6f}")

    def times(workers: int, threads: int, count: int) -> list[float]:
        torch.set_num_threads(threads)
        epoch = training.epochs(workers)
        return [meters.time_once(epoch, device) for _ in range(count)]

    cores = torch.get_num_threads()
    if not model["recipe"]["fanout"] and len(data["graph_ids"]) == 0:
        return meters.summary(times(0, cores, repeats))
    trials = {setting: times(*setting, 1) for setting in settings(cores)}
    workers, threads = best = min(trials, key=trials.__getitem__)
    samples = trials[best] + (times(*best, repeats - 1) if repeats > 1 else [])
    return meters.summary(samples) | {"workers": workers, "threads": threads}
