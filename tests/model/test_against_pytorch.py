"""With dropout off and the same starting weights, the losses follow a model built of PyG layers."""

import csv
import json
import math
import os
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional
from torch_geometric.nn import GATConv
from torch_geometric.utils import subgraph, to_undirected

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build"))
NODES, FEATURES, OUTPUTS, EPOCHS, RATE, L2 = 84, 6, 3, 15, 0.01, 1e-3
LOSSES = {
    "classes": functional.cross_entropy,
    "multilabel": functional.binary_cross_entropy_with_logits,
    "regression": functional.mse_loss,
}


class Data:
    def __init__(self, task, graphs):
        torch.manual_seed(0)
        self.task, self.graph = task, torch.arange(NODES) % graphs
        self.x = torch.randn(NODES, FEATURES).double()
        self.y = {
            "classes": torch.randint(OUTPUTS, (NODES,)),
            "multilabel": torch.randint(2, (NODES, OUTPUTS)).double(),
            "regression": torch.randn(NODES, OUTPUTS).double(),
        }[task]
        pairs = torch.randint(NODES, (2, 150 * graphs))
        self.edges = pairs[:, self.graph[pairs[0]] == self.graph[pairs[1]]]
        self.validation = self.graph == graphs - 1 if graphs > 1 else torch.arange(NODES) % 3 == 0
        trained = self.y[~self.validation].double()
        self.mean, self.deviation = trained.mean(0), trained.std(0, correction=0)

    def write(self, folder):
        labels = ["label"] if self.task == "classes" else [f"y{k}" for k in range(OUTPUTS)]
        with open(folder / "nodes.csv", "w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["id", "graph", "split", *labels, *range(FEATURES)])
            for node in range(NODES):
                split = "val" if self.validation[node] else "train"
                values = self.y[node].reshape(-1).tolist() + self.x[node].tolist()
                table.writerow([node, int(self.graph[node]), split, *values])
        with open(folder / "edges.csv", "w", newline="") as file:
            csv.writer(file).writerows([("source", "target"), *self.edges.T.tolist()])
        return [folder, "--task", self.task, "--label-column", ",".join(labels)]

    def losses(self, model, nodes, scored):
        """The loss that trains, which is of standardised targets, and the one that is reported."""
        edges, _ = subgraph(nodes, to_undirected(self.edges), relabel_nodes=True)
        outputs, labels = model(self.x[nodes], edges)[scored[nodes]], self.y[nodes & scored]
        loss = LOSSES[self.task]
        if self.task != "regression":
            return loss(outputs, labels), loss(outputs, labels).item()
        reported = loss(self.mean + self.deviation * outputs, labels).item()
        return loss(outputs, (labels - self.mean) / self.deviation), reported


class Layer(GATConv):
    """GATConv with the paper's two score biases. They only ever act as their sum."""

    def __init__(self, inputs, width, heads, residual):
        super().__init__(inputs, width, heads, residual=residual)
        self.att_src_bias = torch.nn.Parameter(torch.zeros(heads))
        self.att_dst_bias = torch.nn.Parameter(torch.zeros(heads))

    def edge_updater(self, edge_index, alpha, **rest):
        alpha = (alpha[0] + self.att_src_bias, alpha[1] + self.att_dst_bias)
        return super().edge_updater(edge_index, alpha=alpha, **rest)


class Model(torch.nn.Module):
    def __init__(self, hidden, heads, residual):
        super().__init__()
        self.layers, self.identities = torch.nn.ModuleList(), []
        inputs = FEATURES
        for index, width in enumerate([*hidden, OUTPUTS]):
            adds = residual and 0 < index < len(hidden)
            self.identities.append(adds and inputs == width)
            self.layers.append(Layer(inputs, width, heads[index], adds and inputs != width))
            inputs = width * heads[index]

    def forward(self, x, edges):
        for layer, identity in zip(self.layers, self.identities, strict=True):
            y = layer(x, edges) + (x.repeat(1, layer.heads) if identity else 0)
            x = functional.elu(y)
        return y.view(len(y), -1, OUTPUTS).mean(1)

    @torch.no_grad()
    def standardise(self, mean, deviation):
        """From a file's tensors, which give the targets' units, to those that are trained."""
        last = self.layers[-1]
        last.lin.weight /= deviation.repeat(last.heads)[:, None]
        last.bias.copy_((last.bias - mean.repeat(last.heads)) / deviation.repeat(last.heads))
        last.att_src *= deviation
        last.att_dst *= deviation


def follow(model, data, batches):
    optimizer = torch.optim.Adam(model.parameters(), RATE, weight_decay=L2)
    everything = torch.ones(NODES, dtype=torch.bool)
    history, step = {"train_loss": [], "val_loss": []}, 0
    for _ in range(EPOCHS):
        losses = []
        for nodes in batches:
            step += 1
            # This epsilon turns PyTorch's Adam into TensorFlow's.
            optimizer.param_groups[0]["eps"] = 1e-8 / math.sqrt(1 - 0.999**step)
            optimizer.zero_grad()
            loss, reported = data.losses(model, nodes, ~data.validation)
            loss.backward()
            optimizer.step()
            losses.append(reported)
        history["train_loss"].append(sum(losses) / len(losses))
        history["val_loss"].append(data.losses(model, everything, data.validation)[1])
    return history


@pytest.mark.parametrize(("program", "device"), [("cugat", "cpu"), ("cugat-emulated", "cuda")])
@pytest.mark.parametrize(
    ("task", "hidden", "heads", "residual", "graphs"),
    [
        ("multilabel", [8], [2, 3], False, 1),
        ("regression", [5], [3, 1], False, 1),
        ("classes", [6, 6, 4], [1, 2, 2, 2], True, 1),
        ("multilabel", [8, 8], [2, 2, 3], True, 6),
    ],
    ids=["multilabel", "regression", "residual", "inductive"],
)
def test_losses_follow_pytorch(tmp_path, program, device, task, hidden, heads, residual, graphs):
    if program == "cugat-emulated" and not (BUILD / program).exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    data = Data(task, graphs)
    start = tmp_path / "start.safetensors"
    words = [BUILD / program, "train", *data.write(tmp_path), "--device", device, "--json"]
    words += ["--hidden", str(hidden)[1:-1], "--heads", str(heads)[1:-1], "--normalize", "none"]
    words += ["--dropout", 0, "--lr", RATE, "--l2", L2, "--batch-graphs", 2]
    words += ["--residual"] * residual

    def train(*more):
        return json.loads(subprocess.check_output([str(word) for word in [*words, *more]]))

    train("--epochs", 0, "--save", start)
    actual = train("--epochs", EPOCHS, "--init", start)["runs"][0]["history"]
    model = Model(hidden, heads, residual).double()
    model.load_state_dict(load_file(start))
    if task == "regression":
        model.standardise(data.mean, data.deviation)
    trained = data.graph < max(graphs - 1, 1)
    batches = [trained & (data.graph // 2 == batch) for batch in range(max(graphs // 2, 1))]
    for key, expected in follow(model, data, batches).items():
        assert actual[key] == pytest.approx(expected, rel=1e-4)
