"""The stages that a saved model is made of. Their parameters are the file's tensors, by name."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from cugat._model._edge_inputs import edge_input_count
from cugat._model._readouts import Decoder, Pool
from cugat._model._scorer import Scorer
from cugat._ops._attention import Graph, dot_attention, gat_attention, gatv2_attention


def _tensor(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape))


class Layer(nn.Module):
    """The paper's layer. It gives [nodes, heads, width], before the activation."""

    def __init__(self, attention: str, inputs: int, heads: int, width: int, residual: str) -> None:
        super().__init__()
        self.attention, self.heads, self.width, self.residual = attention, heads, width, residual
        self.lin = nn.Linear(inputs, heads * width, bias=False)
        self.bias = _tensor(heads * width)
        if attention == "learned":
            self.att_src, self.att_dst = _tensor(1, heads, width), _tensor(1, heads, width)
            self.att_src_bias, self.att_dst_bias = _tensor(heads), _tensor(heads)
        if residual == "projected":
            self.res = nn.Linear(inputs, heads * width, bias=False)

    def forward(self, x: Tensor, graph: Graph, edge_scores: Tensor | None = None) -> Tensor:
        output = self._attend(self.lin(x).view(-1, self.heads, self.width), graph, edge_scores)
        output = output + self.bias.view(self.heads, self.width)
        if self.residual == "projected":
            output = output + self.res(x).view_as(output)
        elif self.residual == "identity":
            output = output + x.unsqueeze(1)
        return output

    def _attend(self, values: Tensor, graph: Graph, edge_scores: Tensor | None) -> Tensor:
        if self.attention == "learned":
            source = (values * self.att_src).sum(2) + self.att_src_bias
            target = (values * self.att_dst).sum(2) + self.att_dst_bias
            return gat_attention(graph, values, source, target, edge_scores=edge_scores)
        equal = values.new_zeros(len(values), self.heads)
        if self.attention == "const":
            return gat_attention(graph, values, equal, equal)
        # Equal scores divide by the target's degree. GCN wants the root of each end's degree.
        degrees = graph.edge_index[1].bincount(minlength=len(values)).clamp(min=1)
        roots = degrees.sqrt().to(values).view(-1, 1, 1)
        return gat_attention(graph, values / roots, equal, equal) * roots


class Activate(nn.Module):
    """Concatenates the heads, if there are any, and applies `function`."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        return self.function(x.flatten(1))


class AverageHeads(nn.Module):
    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        return x.mean(1)


class Project(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = _tensor(outputs, inputs), _tensor(outputs)

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        return nn.functional.linear(x, self.weight, self.bias)


class Encode(Project):
    """Its last inputs may be one-hot, one for each known node. It takes each row's place there."""

    def forward(self, x: Tensor, places: Any) -> Tensor:
        output = nn.functional.linear(x, self.weight[:, : x.size(1)], self.bias)
        if places is None:
            return output
        vectors = nn.functional.embedding(places.clamp(min=0), self.weight[:, x.size(1) :].T)
        return output + vectors.masked_fill(places.unsqueeze(1) < 0, 0)


class Normalize(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.weight, self.bias = _tensor(columns), _tensor(columns)

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        return nn.functional.layer_norm(x, self.weight.shape, self.weight, self.bias, eps=1e-5)


class AddLabels(nn.Module):
    """Takes the known labels where the other stages take the graph."""

    def __init__(self, inputs: int, columns: int) -> None:
        super().__init__()
        self.weight = _tensor(columns, inputs)

    def forward(self, x: Tensor, known: Tensor | None) -> Tensor:
        return x if known is None else x + nn.functional.linear(known.to(x), self.weight)


class Block(Layer):
    """The general recipe's residual block: the paper's layer on normalised rows."""

    def __init__(self, attention: str, heads: int, width: int, edge_inputs: int) -> None:
        super().__init__(attention, heads * width, heads, width, "projected")
        self.norm = Normalize(heads * width)
        if edge_inputs:
            self.att_edge = _tensor(edge_inputs, heads)

    def forward(self, x: Tensor, graph: Graph, edge_inputs: Tensor | None = None) -> Tensor:
        return x + self._layer(self.norm(x, graph), graph, edge_inputs).relu()

    def _layer(self, rows: Tensor, graph: Graph, edge_inputs: Tensor | None) -> Tensor:
        scores = None if edge_inputs is None else edge_inputs @ self.att_edge
        return super().forward(rows, graph, scores).flatten(1)


class DynamicBlock(nn.Module):
    """The same with GATv2 or dot-product attention."""

    def __init__(self, attention: str, heads: int, width: int, edge_inputs: int) -> None:
        super().__init__()
        self.attention, self.heads, self.width = attention, heads, width
        columns = heads * width
        # In the order in which the attention takes their results.
        self._inputs = ["lin_query", "lin_key", "lin_value"]
        if attention == "gatv2":
            self._inputs = ["lin_r", "lin_l"]
            self.att = _tensor(1, heads, width)
        for name in self._inputs:
            self.add_module(name, nn.Linear(columns, columns, bias=False))
        self.norm = Normalize(columns)
        self.res, self.bias = nn.Linear(columns, columns, bias=False), _tensor(columns)
        if edge_inputs:
            self.lin_edge = nn.Linear(edge_inputs, columns, bias=False)

    def forward(self, x: Tensor, graph: Graph, edge_inputs: Tensor | None = None) -> Tensor:
        return x + self._layer(self.norm(x, graph), graph, edge_inputs).relu()

    def _layer(self, rows: Tensor, graph: Graph, edge_inputs: Tensor | None) -> Tensor:
        shape = (-1, self.heads, self.width)
        queries, keys, *values = (
            self.get_submodule(name)(rows).view(shape) for name in self._inputs
        )
        edges: dict[str, Any] = {}
        if edge_inputs is not None:
            projection = self.lin_edge.weight.T.reshape(shape)
            edges = {"edge_features": edge_inputs, "edge_projection": projection}
        if self.attention == "gatv2":
            attended = gatv2_attention(graph, queries, keys, self.att[0], **edges)
        else:
            attended = dot_attention(graph, queries, keys, values[0], **edges)
        result: Tensor = attended.flatten(1) + self.bias + self.res(rows)
        return result


class LinearBlock(Block):
    """A ranker's block: the layer alone, with no LayerNorm and no ReLU."""

    def __init__(self, attention: str, heads: int, width: int, edge_inputs: int) -> None:
        super().__init__(attention, heads, width, edge_inputs)
        del self.norm

    def forward(self, x: Tensor, graph: Graph, edge_inputs: Tensor | None = None) -> Tensor:
        return self._layer(x, graph, edge_inputs)


class LinearDynamicBlock(DynamicBlock):
    """The same with GATv2 or dot-product attention."""

    def __init__(self, attention: str, heads: int, width: int, edge_inputs: int) -> None:
        super().__init__(attention, heads, width, edge_inputs)
        del self.norm

    def forward(self, x: Tensor, graph: Graph, edge_inputs: Tensor | None = None) -> Tensor:
        return self._layer(x, graph, edge_inputs)


class UnitVectors(nn.Module):
    """Scales each of a node's vectors to length 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        vectors = torch.unflatten(x, 1, (-1, self.width)).float()  # The epsilon is 0 in float16.
        return (vectors * (vectors.square().sum(2, keepdim=True) + 1e-12).rsqrt()).flatten(1).to(x)


def paper_stages(description: dict[str, Any]) -> dict[str, nn.Module]:
    """The stages in order, each under the prefix of its tensors' names."""
    attention, layers = description["attention"], description["layers"]
    activation = torch.relu if attention == "gcn" else nn.functional.elu
    stages: dict[str, nn.Module] = {}
    for index, layer in enumerate(layers):
        stages[f"layers.{index}"] = Layer(
            attention, layer["inputs"], layer["heads"], layer["width"], layer["residual"]
        )
        if index + 1 < len(layers):
            stages[f"activations.{index}"] = Activate(activation)
    return stages | {"average": AverageHeads()}


def _readout(readout: dict[str, Any], columns: int, outputs: int) -> dict[str, nn.Module]:
    level = readout["level"]
    if level == "nodes":
        return {"head": Project(columns, outputs)}
    if level == "links":
        two = readout["two_vectors"]
        return {"head": Project(columns, 2 * outputs if two else outputs), "decoder": Decoder(two)}
    if level != "graphs":
        raise ValueError(f"it predicts {level!r}")
    pool = Pool(readout, columns)
    return {
        "pool": pool,
        "readout": Project(pool.outputs, columns),
        "activations.1": Activate(torch.relu),
        "head": Project(columns, outputs),
    }


def _ranker_stages(description: dict[str, Any]) -> dict[str, nn.Module]:
    """Those after the encoder."""
    blocks, readout = description["blocks"], description["readout"]
    if readout["level"] != "links" or readout["decoder"] not in ("walks", "both"):
        raise ValueError(f"it predicts {readout['level']} with the decoder {readout['decoder']!r}")
    heads, width, outputs = blocks["heads"], blocks["width"], blocks["outputs"]
    attention, edge_inputs = description["attention"], edge_input_count(description)
    block = LinearDynamicBlock if attention in ("gatv2", "dot") else LinearBlock
    stages: dict[str, nn.Module] = {
        f"blocks.{index}": block(attention, heads, width, edge_inputs)
        for index in range(blocks["depth"])
    }
    return stages | {
        "head": Project(heads * width, 2 * outputs if readout["two_vectors"] else outputs),
        "unit": UnitVectors(outputs),
        "scorer": Scorer(readout),
    }


def general_stages(description: dict[str, Any], inputs: int) -> dict[str, nn.Module]:
    blocks = description["blocks"]
    heads, width, outputs = blocks["heads"], blocks["width"], blocks["outputs"]
    columns = heads * width
    stages: dict[str, nn.Module] = {
        "encoder": Encode(inputs + len(description["node_ids"]), columns)
    }
    if description["readout"].get("decoder", "dot") != "dot":
        return stages | _ranker_stages(description)
    if blocks.get("label_inputs"):
        known = outputs if description["task"] == "classes" else 2 * outputs
        stages["labels"] = AddLabels(known, columns)
    stages["activations.0"] = Activate(torch.relu)
    attention = description["attention"]
    block = DynamicBlock if attention in ("gatv2", "dot") else Block
    for index in range(blocks["depth"]):
        stages[f"blocks.{index}"] = block(attention, heads, width, edge_input_count(description))
    stages["norm"] = Normalize(columns)
    return stages | _readout(description["readout"], columns, outputs)
