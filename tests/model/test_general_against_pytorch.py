"""The general model against one in float64 PyTorch, written from docs/model.md.

The two share the starting weights, what was measured of the features, and the dropout masks.
"""

import csv
import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional
from torch_geometric.utils import remove_self_loops, scatter, softmax, to_undirected

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build"))
NODES, FEATURES, OUTPUTS, EPOCHS, SEED = 90, 5, 3, 20, 4
DEPTH, HEADS, WIDTH = 3, 2, 6  # A head of 6 is padded to 8.
RATE, DECAY, DROPOUT, INPUT_DROPOUT = 0.01, 0.1, 0.2, 0.1
BLIND_STEPS = 0.3


def split_mix(seed, counter):
    x = (seed + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def avalanche(x):
    x = (x ^ x >> 16) * np.uint32(0x21F0AAAD)
    x = (x ^ x >> 15) * np.uint32(0x735A2D97)
    return x ^ x >> 15


def kept(epoch, site, rate, rows, columns):
    """The mask of kernels/base/runtime/dropout.h."""
    key = split_mix(split_mix(split_mix(SEED, 0), epoch), site)
    rows, columns = np.uint32(rows)[:, None], np.uint32(columns)[None]
    mixed = avalanche(rows ^ np.uint32(key % 2**32)) + np.uint32(key >> 32)
    draws = avalanche(mixed + columns * np.uint32(0x9E3779B9))
    return torch.from_numpy(draws >= int(float(np.float32(rate)) * 2**32))


class Tables:
    def __init__(self, task, edge_columns, reads_repeats):
        torch.manual_seed(1)
        self.task = task
        self.x = torch.randn(NODES, FEATURES).exp().double()
        self.x[::7, 1] = math.nan
        self.x[:, 2] = (self.x[:, 2] > 1).double()
        self.y = {
            "classes": torch.arange(NODES) % 7 % OUTPUTS,
            "multilabel": (torch.rand(NODES, OUTPUTS) < 0.3).double(),
            "regression": (torch.randn(NODES, OUTPUTS) * torch.tensor([1, 50, 0.01]) + 3).double(),
        }[task]
        if task != "classes":
            self.y[::5, 1] = math.nan
        self.given = torch.randint(NODES, (2, 110))
        self.flags = (torch.rand(110, edge_columns) < 0.5).double()  # Scaling leaves these alone.
        self.edges, means = to_undirected(*remove_self_loops(self.given, self.flags), reduce="mean")
        counts = torch.zeros(NODES, NODES).index_put(tuple(self.given), torch.ones(1), True)
        repeats = counts.maximum(counts.T)[tuple(self.edges)].double()
        assert repeats.max() > 1
        self.edge_inputs = torch.cat([means, *[repeats.log()[:, None]] * reads_repeats], 1)
        self.train, self.validation = torch.arange(NODES) % 4 == 0, torch.arange(NODES) % 4 == 1

        # The trainer numbers its rows by their distance from the training nodes.
        distance = torch.where(self.train, 0, DEPTH + 1)
        for _ in range(DEPTH):
            reached = scatter(distance[self.edges[0]] + 1, self.edges[1], 0, NODES, "min")
            distance = torch.where(reached > 0, distance.minimum(reached), distance)
        self.rows = distance.argsort(stable=True).argsort().numpy()

    def write(self, folder):
        labels = ["label"] if self.task == "classes" else [f"y{k}" for k in range(OUTPUTS)]
        with open(folder / "nodes.csv", "w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["id", "split", *labels, *(f"x{k}" for k in range(FEATURES))])
            for node in range(NODES):
                values = self.y[node].reshape(-1).tolist() + self.x[node].tolist()
                cells = ["" if math.isnan(value) else value for value in values]
                table.writerow([node, ["train", "val", "test", ""][node % 4], *cells])
        with open(folder / "edges.csv", "w", newline="") as file:
            header = ["source", "target", *(f"f{k}" for k in range(self.flags.size(1)))]
            rows = torch.cat([self.given.T, self.flags.long()], 1)
            csv.writer(file).writerows([header, *rows.tolist()])
        return [folder, "--task", self.task, "--label-column", ",".join(labels)]

    def inputs(self, description):
        x = self.x
        mean, deviation = (x.new_tensor(description[key]) for key in ("mean", "deviation"))
        columns = [((x - mean) / deviation).clamp(-5, 5)]
        scores = np.linspace(-3, 3, 97)
        for values, knots in zip(x.T.numpy(), description["quantiles"], strict=True):
            if knots:
                ranks = [
                    scores[np.equal(knots, value)].mean() if value in knots
                    else np.interp(value, knots, scores)
                    for value in values
                ]  # fmt: skip
                columns.append(x.new_tensor(ranks)[:, None])
        columns.append(x[:, 1:2].isnan().double())
        columns.append(self.edges[1].bincount(minlength=NODES).double().log1p()[:, None])
        columns.append(scatter(self.edge_inputs, self.edges[1], 0, NODES, "mean"))
        return torch.cat(columns, 1).nan_to_num()


class Reference:
    def __init__(self, data, checkpoint, label_inputs, balanced, feature_dropout):
        self.data, self.label_inputs, self.balanced = data, label_inputs, balanced
        self.feature_dropout = feature_dropout
        with safe_open(checkpoint, "pt") as file:
            description = json.loads(file.metadata()["cugat_model"])
        self.x, self.attention = data.inputs(description), description["attention"]
        self.weights = {
            name: tensor.double().requires_grad_()
            for name, tensor in tensors_of(checkpoint, "current").items()
        }
        self.y, self.units = data.y, 1
        if data.task == "regression":
            mean = data.y[data.train].nanmean(0)
            self.units = ((data.y[data.train] - mean) ** 2).nanmean(0)
            self.y = (data.y - mean) / self.units.sqrt()

    def messages(self, block, u, value_mask):
        """Each edge's logits and values."""

        def project(name, x):
            return functional.linear(x, w[f"{name}.weight"]).view(-1, HEADS, WIDTH)

        w = {name.removeprefix(f"{block}."): weight for name, weight in self.weights.items()}
        (source, target), features = self.data.edges, self.data.edge_inputs
        if self.attention == "learned":
            z = project("lin", u)
            s, t = ((z * w[f"att_{end}"]).sum(2) + w[f"att_{end}_bias"] for end in ("src", "dst"))
            edge = features @ w["att_edge"] if features.numel() else 0
            return functional.leaky_relu(s[source] + t[target] + edge, 0.2), (z * value_mask)[
                source
            ]
        edge = project("lin_edge", features) if features.numel() else 0
        if self.attention == "gatv2":
            left, right = (project("lin_l", u) * value_mask)[source], project("lin_r", u)[target]
            return (w["att"] * functional.leaky_relu(left + right + edge, 0.2)).sum(2), left
        keys = project("lin_key", u)[source] + edge
        values = (project("lin_value", u) * value_mask)[source] + edge
        return (project("lin_query", u)[target] * keys).sum(2) / math.sqrt(WIDTH), values

    def logits(self, shown, epoch=None):
        def drop(x, layer, rate, columns, site=0):
            if epoch is None:
                return x
            return x * kept(epoch, 3 * layer + site, rate, self.data.rows, columns) / (1 - rate)

        def linear(name, x):
            return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))

        def norm(name, x):
            return functional.layer_norm(x, x.shape[1:], w[f"{name}.weight"], w[f"{name}.bias"])

        w, target = self.weights, self.data.edges[1]
        padded = [8 * head + feature for head in range(HEADS) for feature in range(WIDTH)]
        h = linear("encoder", drop(self.x, 0, INPUT_DROPOUT, range(self.x.size(1))))
        if self.label_inputs:
            if self.data.task == "classes":
                known = functional.one_hot(self.y).double()
            else:
                known = torch.cat([self.y.nan_to_num(), ~self.y.isnan()], 1)
            h = h + linear("labels", known * shown[:, None])
        h = drop(h.relu(), 1, DROPOUT, padded)
        for block in range(DEPTH):
            name = f"blocks.{block}"
            u = norm(f"{name}.norm", h)
            mask = drop(torch.ones_like(u), block, self.feature_dropout, padded, site=2)
            logits, values = self.messages(name, u, mask.view(-1, HEADS, WIDTH))
            weights = softmax(logits, target)
            attended = scatter(weights[:, :, None] * values, target, 0, NODES).flatten(1)
            branch = attended + linear(f"{name}.res", u) + w[f"{name}.bias"]
            h = h + drop(branch.relu(), block + 2, DROPOUT, padded)
        return linear("head", norm("norm", h))

    def terms(self, logits, weighted):
        """Each term of the loss, and its part in the divisor."""
        trained = self.y[self.data.train]
        if self.data.task == "classes":
            weights = (1 / trained.bincount().double() if weighted else torch.ones(OUTPUTS))[self.y]
            losses = functional.cross_entropy(logits, self.y, reduction="none")
            return (losses * weights)[:, None], weights[:, None].double()
        present, y = (~self.y.isnan()).double(), self.y.nan_to_num()
        if self.data.task == "regression":
            return (logits - y) ** 2 * present, present
        ones = 1 / trained.nanmean(0) - 1 if weighted else None
        losses = functional.binary_cross_entropy_with_logits(
            logits, y, pos_weight=ones, reduction="none"
        )
        return losses * present, present

    def step(self, epoch):
        """Leaves the gradients, and returns the loss in the targets' own units."""
        shown = self.data.train & kept(epoch, 3 * 255 + 2, 0.5, self.data.rows, [0])[:, 0]
        scored = self.data.train & ~shown if self.label_inputs else self.data.train
        shown = shown & kept(epoch, 3 * 255 + 1, BLIND_STEPS, [0], [0])[0]
        losses, counts = self.terms(self.logits(shown, epoch), self.balanced)
        divisor = counts[self.data.train].sum() * (0.5 if self.label_inputs else 1)
        (losses[scored].sum() / divisor).backward()
        return ((losses * self.units)[scored].sum() / divisor).item()

    def validate(self):
        losses, counts = self.terms(self.logits(self.data.train), weighted=False)
        scored = self.data.validation
        return ((losses * self.units)[scored].sum() / counts[scored].sum()).item()


def tensors_of(checkpoint, copy):
    prefix = f"checkpoint.{copy}."
    tensors = load_file(checkpoint).items()
    return {name.removeprefix(prefix): t for name, t in tensors if name.startswith(prefix)}


@pytest.mark.parametrize(("program", "device"), [("cugat", "cpu"), ("cugat-emulated", "cuda")])
@pytest.mark.parametrize(
    ("task", "edge_columns", "flags"),
    [
        ("classes", 0, ""),
        ("classes", 0, "--label-inputs --class-weights balanced --projection sparse"),
        ("multilabel", 0, "--class-weights balanced --kernels staged --all-rows"),
        ("regression", 0, "--label-inputs --projection cublas"),
        ("classes", 2, ""),
        ("classes", 1, "--kernels staged"),
        ("classes", 0, "--attention gatv2"),
        ("regression", 2, "--attention gatv2 --feature-dropout 0.25"),
        ("multilabel", 0, "--attention dot --all-rows"),
        ("classes", 3, "--attention dot --feature-dropout 0.25"),
    ],
)
def test_gradients_and_twenty_steps(tmp_path, program, device, task, edge_columns, flags):
    if program == "cugat-emulated" and not (BUILD / program).exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    # Attention that reads nothing of the edges, not even their repeats, has kernels of its own.
    data, checkpoint = Tables(task, edge_columns, edge_columns > 0), tmp_path / "run.safetensors"
    flags = flags.split() + ["--no-edge-repeats"] * (edge_columns == 0)
    words = [BUILD / program, "train", *data.write(tmp_path), "--device", device, "--json", *flags]
    words += ["--depth", DEPTH, "--heads", HEADS, "--width", HEADS * WIDTH, "--seed", SEED]
    words += ["--lr", RATE, "--weight-decay", DECAY, "--no-baselines", "--checkpoint", checkpoint]
    words += ["--dropout", DROPOUT, "--input-dropout", INPUT_DROPOUT]

    def train(epochs):
        output = subprocess.check_output([str(word) for word in [*words, "--epochs", epochs]])
        return json.loads(output)["runs"][0]["history"]

    train(0)
    choices = "--label-inputs" in flags, "balanced" in flags, 0.25 * ("--feature-dropout" in flags)
    reference = Reference(data, checkpoint, *choices)
    train(1)
    # After one step, Adam's mean is a tenth of the gradient.
    gradients = {name: 10 * mean for name, mean in tensors_of(checkpoint, "adam_mean").items()}
    history = train(EPOCHS)

    optimizer = torch.optim.AdamW(reference.weights.values(), RATE, weight_decay=DECAY)
    expected = {"train_loss": [], "val_loss": []}
    for epoch in range(EPOCHS):
        optimizer.zero_grad()
        expected["train_loss"].append(reference.step(epoch))
        for name, weight in reference.weights.items() if epoch == 0 else []:
            # A score's bias may have no gradient at all, so its error counts against its vector's.
            scale = reference.weights[name.removesuffix("_bias").replace("dst", "src")].grad.norm()
            assert (gradients[name] - weight.grad).norm() < 1e-5 * scale, name
        # This epsilon turns PyTorch's Adam into TensorFlow's.
        optimizer.param_groups[0]["eps"] = 1e-8 / math.sqrt(1 - 0.999 ** (epoch + 1))
        optimizer.step()
        expected["val_loss"].append(reference.validate())
    for key, losses in expected.items():
        assert history[key] == pytest.approx(losses, rel=1e-4)
