"""The ways to run a Cora epoch and one layer in PyTorch.

A contender's name is a list of words: `stock` or `tuned` PyG, `cudnn` or `cugat.nn`; then any of
`dense` features, `compile`, and `graph` for a CUDA graph.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from inputs import Data
from peer_model import SparseFeatures, attend, judge, project
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import add_self_loops, remove_self_loops, sort_edge_index

DROPOUT = 0.6
LAYER_INPUTS = 64
MIN_CUDNN_VERSION = 92800
MIN_CUDNN_CAPABILITY = (8, 0)

Step = Callable[[], list[Tensor]]


@dataclass
class Contender:
    step: Step
    answer: list[Tensor]  # What must agree among the contenders of one case.


def _conv_class(words: list[str]) -> Any:
    if "cugat.nn" not in words:
        return GATConv
    import cugat.nn

    return cugat.nn.GATConv


def _conv(words: list[str], inputs: int, width: int, heads: int, dropout: float = 0.0) -> Any:
    """The same weights for every contender. Tuned ones have their loops added once, beforehand."""
    torch.manual_seed(0)
    loops = "tuned" not in words
    return _conv_class(words)(inputs, width, heads, dropout=dropout, add_self_loops=loops)


def edges_for(data: Data, words: list[str]) -> Tensor:
    edges: Tensor = remove_self_loops(data.edges)[0]
    if "tuned" in words or "cudnn" in words:
        edges = add_self_loops(edges, num_nodes=data.nodes)[0]
        edges = sort_edge_index(edges, num_nodes=data.nodes, sort_by_row=False)
    return edges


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
        self.first = _conv(words, inputs, 8, 8, DROPOUT)
        self.second = _conv(words, 64, classes, 1, DROPOUT)
        self.sparse = "tuned" in words and "dense" not in words
        if self.sparse:
            self.weight = nn.Parameter(self.first.lin.weight.detach().T.contiguous())
            self.first.lin = nn.Identity()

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
        fused=True if "tuned" in words else None,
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


def cudnn_obstacle() -> str | None:
    """Why cuDNN's mha_gat cannot run here, if it cannot."""
    try:
        cudnn = importlib.import_module("cudnn")
        version = cudnn.backend_version()
        has_gat = hasattr(importlib.import_module("cudnn.gnn"), "mha_gat")
    except (ImportError, OSError, RuntimeError) as error:
        return f"cudnn.gnn of nvidia-cudnn-frontend cannot be loaded: {error}"
    if not has_gat:
        return "this nvidia-cudnn-frontend has no mha_gat"
    if version < MIN_CUDNN_VERSION:
        return f"mha_gat needs cuDNN 9.28, and this is {version // 10000}.{version // 100 % 100}"
    if (capability := torch.cuda.get_device_capability()) < MIN_CUDNN_CAPABILITY:
        return "mha_gat needs sm_80, and this GPU is sm_{}{}".format(*capability)
    return None


def _cudnn_forward(conv: Any, x: Tensor, edges: Tensor) -> Callable[[], Tensor]:
    from cudnn.gnn import CscGraph, mha_gat

    offsets = torch.searchsorted(edges[1], torch.arange(len(x) + 1, device=x.device))
    graph = CscGraph(offsets.int(), edges[0].int(), num_src_nodes=len(x))

    def forward() -> Tensor:
        vectors = torch.cat([conv.att_src.flatten(), conv.att_dst.flatten()])
        output: Tensor = mha_gat(graph, conv.lin(x), vectors, num_heads=conv.heads) + conv.bias
        return output

    return forward


def layer(x: Tensor, gradient: Tensor, heads: int, words: list[str], edges: Tensor) -> Contender:
    """A whole GATConv, forward and backward."""
    conv = _conv(words, x.shape[1], gradient.shape[1] // heads, heads).to(x.device)
    module = torch.compile(conv, dynamic=False) if "compile" in words else conv
    forward = _cudnn_forward(conv, x, edges) if "cudnn" in words else lambda: module(x, edges)
    return _differentiated(forward, [x, *conv.parameters()], gradient, words)


def attention(leaves: list[Tensor], gradient: Tensor, edges: Tensor) -> Contender:
    """PyG from the values and scores on: the work of cugat-bench's layer cases."""
    conv = GATConv(1, 1)
    return _differentiated(lambda: attend(conv, edges, *leaves), leaves, gradient, [])
