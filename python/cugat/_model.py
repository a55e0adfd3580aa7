"""Runs the models that `cugat train` saves. docs/model.md defines them and their file."""

import json
import os
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from cugat._attention import Graph, gat_attention
from cugat._native import MAX_INDICES

_LAYER_KEYS = ("inputs", "heads", "width", "residual")
# For a file without metadata.
_DEFAULTS: dict[str, Any] = {
    "attention": "learned",
    "directed": False,
    "hops": 1,
    "normalization": "rows",
    "mean": [],
    "deviation": [],
    "class_names": [],
    "feature_names": [],
}


class _Layer(nn.Module):
    def __init__(self, attention: str, inputs: int, heads: int, width: int, residual: str) -> None:
        super().__init__()
        self.attention, self.heads, self.width, self.residual = attention, heads, width, residual
        self.lin = nn.Linear(inputs, heads * width, bias=False)
        self.bias = nn.Parameter(torch.empty(heads * width))
        if attention == "learned":
            self.att_src = nn.Parameter(torch.empty(1, heads, width))
            self.att_dst = nn.Parameter(torch.empty(1, heads, width))
            self.att_src_bias = nn.Parameter(torch.empty(heads))
            self.att_dst_bias = nn.Parameter(torch.empty(heads))
        if residual == "projected":
            self.res = nn.Linear(inputs, heads * width, bias=False)

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        """[nodes, heads, width], before the activation."""
        output = self._attend(self.lin(x).view(-1, self.heads, self.width), graph)
        output = output + self.bias.view(self.heads, self.width)
        if self.residual == "projected":
            output = output + self.res(x).view_as(output)
        elif self.residual == "identity":
            output = output + x.unsqueeze(1)
        return output

    def _attend(self, values: Tensor, graph: Graph) -> Tensor:
        if self.attention == "learned":
            source = (values * self.att_src).sum(2) + self.att_src_bias
            target = (values * self.att_dst).sum(2) + self.att_dst_bias
            return gat_attention(graph, values, source, target)
        equal = values.new_zeros(len(values), self.heads)
        if self.attention == "const":
            return gat_attention(graph, values, equal, equal)
        # GCN: equal scores divide by the target's degree, where its square root is wanted.
        roots = graph.edge_index[1].bincount(minlength=len(values)).sqrt().to(values).view(-1, 1, 1)
        return gat_attention(graph, values / roots, equal, equal) * roots


class Model(nn.Module):
    """A saved model with its preprocessing. Get one from load_model. It applies no dropout.

    Attributes:
        class_names: One for each output, or empty if the file has none.
        feature_names: The columns that `x` must have, in order, or empty if the file has none.
    """

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__()
        self._description = description
        self.class_names: list[str] = description["class_names"]
        self.feature_names: list[str] = description["feature_names"]
        self.layers = nn.ModuleList(
            _Layer(description["attention"], *map(sizes.__getitem__, _LAYER_KEYS))
            for sizes in description["layers"]
        )

    def graph(self, edge_index: Tensor, num_nodes: int, batch: Tensor | None = None) -> Graph:
        """The edges that the model attends over: reversed, merged, looped and expanded as saved.

        `batch` numbers each node's graph, for a model that attends over all nodes of a graph.
        """
        given = Graph(edge_index, num_nodes).edge_index
        nodes = torch.arange(num_nodes, device=given.device)
        hops = self._description["hops"]
        if hops == "all":
            members = [nodes] if batch is None else [nodes[batch == g] for g in torch.unique(batch)]
            if (count := sum(len(part) ** 2 for part in members)) > MAX_INDICES:
                raise ValueError(f"global attention needs {count} edges; the most is {MAX_INDICES}")
            pairs = [torch.cartesian_prod(part, part).T for part in members]
            return Graph(torch.cat(pairs, dim=1), num_nodes)

        def pattern(edges: Tensor) -> Tensor:
            ones = torch.ones(edges.size(1), device=edges.device)
            size = (num_nodes, num_nodes)
            return torch.sparse_coo_tensor(edges, ones, size, check_invariants=False).coalesce()

        reverse = [] if self._description["directed"] else [given.flip(0)]
        one_hop = pattern(torch.cat([given, nodes.expand(2, -1), *reverse], dim=1))
        reached = one_hop.indices()
        for _ in range(hops - 1):
            before, reached = reached, (pattern(reached) @ one_hop).coalesce().indices()
            if reached.size(1) == before.size(1):
                break
        return Graph(reached, num_nodes)

    def forward(self, x: Tensor, edge_index: Tensor | Graph) -> Tensor:
        """Logits, [nodes, outputs], from raw features and either raw edges or `self.graph(...)`."""
        inputs = self._description["layers"][0]["inputs"]
        if x.dim() != 2 or x.size(1) != inputs:
            raise ValueError(f"x must have shape [nodes, {inputs}], not {list(x.shape)}")
        graph = edge_index if isinstance(edge_index, Graph) else self.graph(edge_index, len(x))
        activate = torch.relu if self._description["attention"] == "gcn" else nn.functional.elu
        *hidden, last = self.layers
        x = self._normalize(x.to_dense()).to(next(self.parameters()).dtype)
        for layer in hidden:
            x = activate(layer(x, graph).flatten(1))
        logits: Tensor = last(x, graph).mean(1)
        return logits

    def _normalize(self, x: Tensor) -> Tensor:
        kind = self._description["normalization"]
        if kind == "none":
            return x
        x = x.double()  # As the command line does: a sum or a difference may cancel.
        if kind == "rows":
            sums = x.sum(1, keepdim=True)
            return x / sums.masked_fill(sums == 0, 1)
        mean, deviation = (x.new_tensor(self._description[key]) for key in ("mean", "deviation"))
        if len(mean) == 0:
            deviation, mean = torch.std_mean(x, dim=0, correction=0)
        return (x - mean) / deviation.masked_fill(deviation == 0, 1)


def _describe(metadata: dict[str, str], tensors: dict[str, Tensor]) -> dict[str, Any]:
    if "cugat_format" in metadata:
        if (version := metadata["cugat_format"]) != "1":
            raise ValueError(f"it has format {version!r}, and this cugat reads format 1")
        return dict(json.loads(metadata["cugat_model"]))
    layers: list[dict[str, Any]] = []
    while not layers or f"layers.{len(layers)}.lin.weight" in tensors:
        prefix = f"layers.{len(layers)}."
        _, inputs = tensors[prefix + "lin.weight"].shape
        _, heads, width = tensors[prefix + "att_src"].shape
        residual = "projected" if prefix + "res.weight" in tensors else "none"
        layers.append({"inputs": inputs, "heads": heads, "width": width, "residual": residual})
    return _DEFAULTS | {"layers": layers}


def _parameters(model: Model, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Adds what PyG leaves out: biases of zero, and copies of what its averaged heads share."""
    tensors = {n: t.float() for n, t in tensors.items() if not n.startswith("checkpoint.")}
    last = model._description["layers"][-1]
    for name in (f"layers.{len(model.layers) - 1}.{part}" for part in ("bias", "res.weight")):
        if name in tensors and tensors[name].shape[:1] == (last["width"],):
            tensors[name] = torch.cat([tensors[name]] * last["heads"])
    biases = {n: p for n, p in model.named_parameters() if n.endswith("bias")}
    return {name: torch.zeros(bias.shape) for name, bias in biases.items()} | tensors


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads any file that `cugat predict --model` takes. The model is on the CPU.

    Raises:
        ValueError: The file is damaged, or holds another kind of model.
    """
    try:
        with safe_open(os.fspath(path), framework="pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        with torch.device("meta"):  # Allocates nothing for sizes that the tensors may not bear out.
            model = Model(_describe(metadata, tensors))
        model.load_state_dict(_parameters(model, tensors), assign=True)
    except KeyError as error:
        raise ValueError(f"{path} is not a cugat model: it has no {error}") from error
    except (SafetensorError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a cugat model: {error}") from error
    return model.eval()
