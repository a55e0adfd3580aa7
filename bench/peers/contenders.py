"""The ways to run a Cora epoch and one layer in PyTorch.

A contender's name is a list of words: `stock` or `tuned` PyG, `dgl`, `cudnn` or `cugat.nn`; then
any of `dense` features, `compile`, and `graph` for a CUDA graph.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch_geometric.nn
from common.inputs import Data
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.utils import add_self_loops, remove_self_loops, sort_edge_index

from peers import cudnn_layers
from peers.peer_model import SparseFeatures, attend, judge, project

DROPOUT = 0.6
LAYER_INPUTS = 64

Step = Callable[[], list[Tensor]]


@dataclass
class Contender:
    step: Step
    answer: list[Tensor]  # What must agree among the contenders of one case.


@dataclass
class Graph:
    edges: Any  # A tensor, or for DGL its own kind of graph.
    attributes: Tensor | None = None

    @property
    def edge_dim(self) -> int | None:
        return None if self.attributes is None else self.attributes.shape[1]


def _conv(
    words: list[str], inputs: int, width: int, heads: int, layer: str = "GATConv", **options: Any
) -> Any:
    """The same weights for every contender. Tuned ones have their loops added once, beforehand."""
    package = torch_geometric.nn
    if "cugat.nn" in words:
        import cugat.nn

        package = cugat.nn
    if layer != "TransformerConv":
        options["add_self_loops"] = "tuned" not in words
    torch.manual_seed(0)
    return getattr(package, layer)(inputs, width, heads, **options)


def graph_for(
    edges: Tensor, nodes: int, words: list[str], layer: str = "GATConv", edge_features: int = 0
) -> Graph:
    """The same edges and features for every contender, in the form that suits it."""
    edges = remove_self_loops(edges)[0]
    torch.manual_seed(2)
    shape = (edges.shape[1], edge_features)
    attributes = torch.randn(shape, device=edges.device) if edge_features else None
    if "tuned" in words or "cudnn" in words:
        if layer != "TransformerConv":
            edges, attributes = add_self_loops(edges, attributes, "mean", nodes)
        edges, attributes = sort_edge_index(edges, attributes, nodes, sort_by_row=False)
    if "dgl" in words:
        from peers import dgl_layers

        return Graph(dgl_layers.graph_of(edges, nodes))
    return Graph(edges, attributes)


def _for_library(conv: Any, words: list[str]) -> Any:
    if "dgl" not in words:
        return conv
    from peers import dgl_layers

    return dgl_layers.GATConv(conv)


def _captured(step: Step) -> Step:
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        results = step()

    def replay(_inputs: Step = step) -> list[Tensor]:  # The graph reads what `step` keeps alive.
        graph.replay()
        return results

    return replay


class _CoraModel(nn.Module):
    """The model of PyG's own example."""

    def __init__(self, words: list[str], inputs: int, classes: int) -> None:
        super().__init__()
        self.first = _conv(words, inputs, 8, 8, dropout=DROPOUT)
        self.second = _conv(words, 64, classes, 1, dropout=DROPOUT)
        self.sparse = "tuned" in words and "dense" not in words
        if self.sparse:
            self.weight = nn.Parameter(self.first.lin.weight.detach().T.contiguous())
            self.first.lin = nn.Identity()
        self.first, self.second = (_for_library(conv, words) for conv in (self.first, self.second))

    def forward(self, x: Any, edges: Tensor) -> Tensor:
        if self.sparse:
            x = project(x, self.weight, DROPOUT, self.training)
        else:
            x = functional.dropout(x, DROPOUT, self.training)
        x = functional.dropout(functional.elu(self.first(x, edges)), DROPOUT, self.training)
        logits: Tensor = self.second(x, edges)
        return logits


def epoch(data: Data, words: list[str], edges: Tensor) -> Contender:
    """A training step and a validation pass, with nothing read back."""
    model = _CoraModel(words, data.features.shape[1], int(data.labels.max()) + 1).to(edges.device)
    x = SparseFeatures(data.features) if model.sparse else data.features
    forward = torch.compile(model, dynamic=False) if "compile" in words else model
    optimizer = torch.optim.Adam(
        model.parameters(),
        lr=0.005,
        weight_decay=5e-4,
        fused=True if "tuned" in words and "dgl" not in words else None,  # torch 2.3 cannot.
        capturable="graph" in words,
    )

    @torch.no_grad()
    def logits() -> Tensor:
        model.eval()
        output: Tensor = forward(x, edges)
        return output

    def step() -> list[Tensor]:
        model.train()
        optimizer.zero_grad()
        loss = functional.cross_entropy(forward(x, edges)[data.train], data.labels[data.train])
        torch.autograd.backward(loss)
        optimizer.step()
        return list(judge(logits(), data, data.validation))

    answer = [logits()]
    return Contender(_captured(step) if "graph" in words else step, answer)


def _differentiated(
    forward: Callable[[], Tensor], leaves: list[Tensor], gradient: Tensor, words: list[str]
) -> Contender:
    def step() -> list[Tensor]:
        output = forward()
        return [output.detach(), *torch.autograd.grad(output, leaves, gradient)]

    chosen = _captured(step) if "graph" in words else step
    return Contender(chosen, chosen())


def _leaves(x: Tensor, conv: Any) -> list[Tensor]:
    """The softmax cancels the keys' bias, so its gradient is rounding error, which cannot agree."""
    return [x, *(tensor for name, tensor in conv.named_parameters() if name != "lin_key.bias")]


def layer(name: str, x: Tensor, gradient: Tensor, words: list[str], graph: Graph) -> Contender:
    """A whole layer of the class `name`, forward and backward, always on the same graph."""
    _, heads, width = gradient.shape
    conv = _conv(words, x.shape[1], width, heads, name, edge_dim=graph.edge_dim).to(x.device)
    conv = _for_library(conv, words)
    arguments = (x, graph.edges, graph.attributes)
    module = torch.compile(conv, dynamic=False) if "compile" in words else conv
    forward = (
        cudnn_layers.forward(conv, *arguments) if "cudnn" in words else lambda: module(*arguments)
    )
    return _differentiated(forward, _leaves(x, conv), gradient.flatten(1), words)


def changing_layer(
    name: str, x: Tensor, gradient: Tensor, words: list[str], graphs: list[Graph]
) -> Contender:
    """The same on a new edge_index tensor at every step, as a data loader gives them."""
    _, heads, width = gradient.shape
    conv = _conv(words, x.shape[1], width, heads, name, edge_dim=graphs[0].edge_dim).to(x.device)
    module = torch.compile(conv, dynamic=True) if "compile" in words else conv
    upcoming = itertools.cycle(graphs)

    def forward() -> Any:
        graph = next(upcoming)
        return module(x, graph.edges.clone(), graph.attributes)

    return _differentiated(forward, _leaves(x, conv), gradient.flatten(1), words)


def attention(leaves: list[Tensor], gradient: Tensor, edges: Tensor) -> Contender:
    """PyG from the values and scores on: the work of cugat-bench's layer cases."""
    conv = torch_geometric.nn.GATConv(1, 1)
    return _differentiated(lambda: attend(conv, edges, *leaves), leaves, gradient, [])
