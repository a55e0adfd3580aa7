"""cugat's model and recipe on PyG's GATConv, and the sparse projection that speeds PyG up."""

import math
from typing import Any

import torch
from common.inputs import Data
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv


class SparseFeatures:
    """Dropout and projection on the non-zero features alone. Both passes are one gather."""

    def __init__(self, dense: Tensor) -> None:
        rows, self.columns = dense.nonzero(as_tuple=True)
        self.values = dense[rows, self.columns]
        self.by_column = self.columns.argsort(stable=True)
        self.rows = rows[self.by_column]
        self.row_starts = torch.searchsorted(rows, torch.arange(len(dense), device=dense.device))
        self.column_starts = torch.searchsorted(
            self.columns[self.by_column], torch.arange(dense.shape[1], device=dense.device)
        )


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, values: Tensor, x: SparseFeatures) -> Tensor:
        ctx.save_for_backward(values, x.by_column, x.rows, x.column_starts)
        return functional.embedding_bag(
            x.columns, weight.detach(), x.row_starts, mode="sum", per_sample_weights=values
        )

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, by_column, rows, starts = ctx.saved_tensors
        grad_weight = functional.embedding_bag(
            rows, gradient.contiguous(), starts, mode="sum", per_sample_weights=values[by_column]
        )
        return grad_weight, None, None


def project(x: Tensor | SparseFeatures, weight: Tensor, rate: float, training: bool) -> Tensor:
    """dropout(x) weight"""
    if isinstance(x, Tensor):
        return functional.dropout(x, rate, training) @ weight
    values = functional.dropout(x.values, rate, training)
    product: Tensor = _SparseProduct.apply(weight, values, x)
    return product


def attend(conv: GATConv, edges: Tensor, values: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """What GATConv.forward does once it has the scores."""
    size = (len(source), len(target))
    weights = conv.edge_updater(edges, alpha=(source, target), edge_attr=None, size=size)
    output: Tensor = conv.propagate(edges, x=(values, None), alpha=weights, size=size)
    return output


def _glorot(fans: int, *shape: int) -> nn.Parameter:
    bound = math.sqrt(6 / fans)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class _Layer(nn.Module):
    """GATConv, with the paper's score biases and its dropout on the projected features."""

    def __init__(self, inputs: int, heads: int, width: int, recipe: dict[str, Any]) -> None:
        super().__init__()
        self.recipe = recipe
        self.conv = GATConv(1, 1, dropout=recipe["attention_dropout"]).requires_grad_(False)
        self.weight = _glorot(inputs + width, inputs, heads * width)
        self.vectors = _glorot(width + 1, 2, heads, width)
        self.score_biases = nn.Parameter(torch.zeros(2, heads))
        self.bias = nn.Parameter(torch.zeros(heads, width))

    def forward(self, x: Tensor | SparseFeatures, edges: Tensor) -> Tensor:
        z = project(x, self.weight, self.recipe["input_dropout"], self.training)
        z = z.view(-1, *self.bias.shape)
        source, target = ((z * self.vectors[i]).sum(-1) + self.score_biases[i] for i in (0, 1))
        values = functional.dropout(z, self.recipe["feature_dropout"], self.training)
        return attend(self.conv, edges, values, source, target) + self.bias


class PaperModel(nn.Module):
    """`recipe` is the object of that name in the output of `cugat train --json`."""

    def __init__(self, inputs: int, classes: int, recipe: dict[str, Any]) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        for heads, width in zip(recipe["heads"], [*recipe["hidden"], classes], strict=True):
            self.layers.append(_Layer(inputs, heads, width, recipe))
            inputs = heads * width

    def forward(self, x: Tensor | SparseFeatures, edges: Tensor) -> Tensor:
        output: Tensor = self.layers[0](x, edges)
        for layer in list(self.layers)[1:]:
            output = layer(functional.elu(output.flatten(1)), edges)
        return output.mean(1)


def judge(logits: Tensor, data: Data, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """The loss and the accuracy."""
    logits, labels = logits[nodes], data.labels[nodes]
    return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()


def train(data: Data, recipe: dict[str, Any], seed: int) -> Tensor:
    """The logits of the epoch that the two-criterion early stop keeps."""
    torch.manual_seed(seed)
    model = PaperModel(data.features.shape[1], int(data.labels.max()) + 1, recipe)
    model.to(data.edges.device)
    mostly_zero = data.features.count_nonzero() < data.features.numel() / 8
    x = SparseFeatures(data.features) if mostly_zero else data.features
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(trained, recipe["lr"], weight_decay=recipe["l2"], fused=True)
    best_loss, best_accuracy, waited = math.inf, -math.inf, 0
    for _ in range(recipe["epochs"]):
        optimizer.zero_grad()
        torch.autograd.backward(judge(model.train()(x, data.edges), data, data.train)[0])
        optimizer.step()
        with torch.no_grad():
            logits: Tensor = model.eval()(x, data.edges)
        loss, accuracy = map(float, judge(logits, data, data.validation))
        if not math.isfinite(loss):
            raise ArithmeticError(f"PyG's validation loss is {loss}")
        criteria = (loss <= best_loss, accuracy >= best_accuracy)
        best_loss, best_accuracy = min(loss, best_loss), max(accuracy, best_accuracy)
        if all(criteria):
            kept = logits
        waited = 0 if any(criteria) else waited + 1
        if waited >= recipe["patience"]:
            break
    return kept
