"""The models of graphs and of links against dense ones in float64 PyTorch, from docs/model.md.

The two share only the weights. The features need no scaling, and there is no dropout.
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
from safetensors.torch import load_file
from torch.nn import functional

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build"))
FEATURES, OUTPUTS, EPOCHS = 5, 3, 6
DEPTH, HEADS, WIDTH = 2, 2, 6  # A head of 6 is padded to 8.
RATE, DECAY = 0.01, 0.1
SPLITS = ["train", "val", "train", "test"]


@pytest.fixture(params=[("cugat", "cpu"), ("cugat-emulated", "cuda")], ids=["cpu", "emulated"])
def cugat(request, tmp_path, monkeypatch):
    """Runs a command on the tables in the working folder, and gives its JSON."""
    program, device = request.param
    if program == "cugat-emulated" and not (BUILD / program).exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    binary = (BUILD / program).resolve()
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)

    def run(command, *words):
        words = [binary, command, ".", "--device", device, "--json", *words]
        if command == "train":
            words += ["--depth", DEPTH, "--heads", HEADS, "--width", HEADS * WIDTH, "--dropout", 0]
            words += ["--input-dropout", 0, "--lr", RATE, "--weight-decay", DECAY]
            words += ["--normalize", "none", "--no-baselines"]
        return json.loads(subprocess.check_output([str(word) for word in words]))

    return run


def write_table(name, **columns):
    """A matrix becomes a column for each of its own."""
    flat = {}
    for column, values in columns.items():
        if isinstance(values, torch.Tensor) and values.dim() == 2:
            flat |= {f"{column}_{at}": each.tolist() for at, each in enumerate(values.T)}
        else:
            flat[column] = values.tolist() if isinstance(values, torch.Tensor) else values
    with open(f"{name}.csv", "w", newline="") as file:
        csv.writer(file).writerows([list(flat), *zip(*flat.values(), strict=True)])


def read_table(name):
    with open(f"{name}.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    return {column: [row[column] for row in rows] for column in rows[0]}


def weights_in(file, prefix=""):
    return {
        name.removeprefix(prefix): tensor.double()
        for name, tensor in load_file(file).items()
        if name.startswith(prefix)
    }


def assert_near(actual, expected):
    actual = torch.from_numpy(np.array(actual, dtype=np.float64))
    assert actual.shape == expected.shape
    assert (actual - expected).norm() < 1e-5 * expected.norm()


class Edges:
    """Matrices with a row for each target and a column for each source."""

    def __init__(self, nodes, given, flags, direction):
        source, target = given
        counts = torch.zeros(nodes, nodes, 1).double()
        counts.index_put_((target, source), torch.ones(1).double(), accumulate=True)
        sums = torch.zeros(nodes, nodes, flags.size(1)).double()
        sums.index_put_((target, source), flags, accumulate=True)
        repeats = counts
        if direction not in ("directed", "bidirectional"):
            repeats = counts.maximum(counts.transpose(0, 1))
            counts, sums = counts + counts.transpose(0, 1), sums + sums.transpose(0, 1)
        exists = (counts > 0) * (1 - torch.eye(nodes).double().unsqueeze(2))
        assert (repeats * exists).max() > 1
        along = torch.cat([sums / counts.clamp(min=1), repeats.clamp(min=1).log()], 2) * exists

        self.attended, self.inputs = exists[:, :, 0] > 0, along
        self.summaries = [exists.sum(1).log1p(), along.sum(1) / exists.sum(1).clamp(min=1)]
        if direction == "bidirectional":
            self.attended = self.attended | self.attended.T
            sides = [along, along.transpose(0, 1), exists, exists.transpose(0, 1)]
            self.inputs = torch.cat(sides, 2)
            self.summaries += [along.sum(0) / exists.sum(0).clamp(min=1), exists.sum(0).log1p()]


def linear(w, name, x):
    return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def norm(w, name, x):
    return functional.layer_norm(x, x.shape[1:], w[f"{name}.weight"], w[f"{name}.bias"])


def attend(w, u, edges, attention):
    """`w` has one block's weights. Arrays are [targets, sources, heads, ...]."""

    def project(name, x):
        return linear(w, name, x).unflatten(-1, (HEADS, WIDTH))

    has_inputs, attended = edges.inputs.size(2) > 0, edges.attended.unsqueeze(2)
    if attention in ("const", "gcn"):
        degrees = attended.sum(1, keepdim=True).clamp(min=1).double()
        divisors = degrees if attention == "const" else (degrees * degrees.transpose(0, 1)).sqrt()
        return ((attended / divisors).unsqueeze(3) * project("lin", u)).sum(1)
    if attention == "learned":
        values = project("lin", u)
        s, t = ((values * w[f"att_{end}"]).sum(2) + w[f"att_{end}_bias"] for end in ("src", "dst"))
        edge = edges.inputs @ w["att_edge"] if has_inputs else 0
        logits = functional.leaky_relu(s + t[:, None] + edge, 0.2)
    else:
        edge = project("lin_edge", edges.inputs) if has_inputs else 0
        if attention == "gatv2":
            values = project("lin_l", u)
            mixed = functional.leaky_relu(values + project("lin_r", u)[:, None] + edge, 0.2)
            logits = (w["att"] * mixed).sum(3)
        else:
            keys, values = project("lin_key", u) + edge, project("lin_value", u) + edge
            logits = (project("lin_query", u)[:, None] * keys).sum(3) / math.sqrt(WIDTH)
    weights = logits.masked_fill(~attended, -1e30).softmax(1) * attended
    return (weights.unsqueeze(3) * values).sum(1)


def node_rows(w, inputs, edges, attention):
    h = linear(w, "encoder", inputs).relu()
    for block in range(DEPTH):
        own = {name.removeprefix(f"blocks.{block}."): weight for name, weight in w.items()}
        u = norm(w, f"blocks.{block}.norm", h)
        h = (
            h
            + (
                attend(own, u, edges, attention).flatten(1) + linear(own, "res", u) + own["bias"]
            ).relu()
        )
    return norm(w, "norm", h)


def random_flags(rows, columns):
    """Scaling leaves these alone."""
    return (torch.rand(rows, columns) < 0.5).double()


class Graphs:
    """Among them are graphs of one node, graphs with no edge, and one much larger than the rest."""

    def __init__(self, task, pooling, attention, edge_columns, direction):
        self.task, self.pooling, self.attention = task, pooling, attention
        sizes = torch.tensor([1, 1, 40, 3, *torch.randint(2, 6, (16,))])
        graphs, starts = len(sizes), sizes.cumsum(0) - sizes
        graph_of = torch.arange(graphs).repeat_interleave(sizes)
        self.members = functional.one_hot(graph_of).T.double()
        owner = graph_of[graph_of % 7 != 4].repeat(2)
        given = starts[owner] + (torch.rand(2, len(owner)) * sizes[owner]).long()
        x, flags = (
            torch.randn(len(graph_of), FEATURES).double(),
            random_flags(len(owner), edge_columns),
        )
        self.edges = Edges(len(x), given, flags, direction)
        self.inputs = torch.cat([x, *self.edges.summaries], 1)

        split = [SPLITS[graph % 4] for graph in range(graphs)]
        self.train, self.validation = (torch.tensor(np.equal(split, s)) for s in ("train", "val"))
        self.y = {
            "classes": torch.arange(graphs) % OUTPUTS,
            "multilabel": random_flags(graphs, OUTPUTS),
            "regression": (torch.randn(graphs, OUTPUTS) * torch.tensor([1, 50, 0.1]) + 3).double(),
        }[task]
        if task != "classes":
            self.y[::5, 1] = math.nan
        write_table("nodes", id=range(len(x)), graph=graph_of, x=x)
        write_table("edges", source=given[0], target=given[1], flag=flags)
        write_table("graphs", graph=range(graphs), split=split, label=self.y)

    def forward(self, w):
        """The logits, the embeddings, and each node's weight in its graph's mean."""
        h = node_rows(w, self.inputs, self.edges, self.attention)
        gates = linear(w, "pool.gate", h).T if self.pooling == "attention" else h.new_zeros(1)
        weights = (self.members.log() + gates).softmax(1)
        sums = self.members @ h / self.members[self.train].sum(1).mean()
        pooled = {"sum": [sums], "mean-and-sum": [weights @ h, sums]}.get(
            self.pooling, [weights @ h]
        )
        embeddings = linear(w, "readout", torch.cat(pooled, 1)).relu()
        return linear(w, "head", embeddings), embeddings, weights.sum(0)

    def losses(self, w, scored):
        """The loss that is minimised, and the same in the targets' own units."""
        logits, y, units = self.forward(w)[0][scored], self.y[scored], 1
        if self.task == "classes":
            return [functional.cross_entropy(logits, y)] * 2
        present, y = ~y.isnan(), y.nan_to_num()
        if self.task == "regression":
            mean = self.y[self.train].nanmean(0)
            units = ((self.y[self.train] - mean) ** 2).nanmean(0)
            terms = (logits - (y - mean) / units.sqrt()) ** 2
        else:
            terms = functional.binary_cross_entropy_with_logits(logits, y, reduction="none")
        return terms[present].mean(), (terms * units)[present].mean()


@pytest.mark.parametrize(
    ("task", "pooling", "attention", "edge_columns", "direction"),
    [
        ("classes", "mean-and-sum", "learned", 0, "undirected"),
        ("multilabel", "mean", "gatv2", 2, "undirected"),
        ("regression", "sum", "dot", 1, "bidirectional"),
        ("classes", "attention", "learned", 2, "bidirectional"),
        ("classes", "mean", "learned", 1, "directed"),
        ("regression", "attention", "gatv2", 0, "bidirectional"),
        ("multilabel", "mean-and-sum", "dot", 0, "undirected"),
        ("classes", "sum", "const", 1, "directed"),
        ("classes", "mean", "gcn", 0, "undirected"),
    ],
)
def test_graphs(cugat, task, pooling, attention, edge_columns, direction):
    data = Graphs(task, pooling, attention, edge_columns, direction)
    flags = ["--task", task, "--pooling", pooling, "--attention", attention]
    flags += ["--checkpoint", "run", "--save", "model", f"--{direction}"]

    cugat("train", *flags, "--epochs", 0)
    w = {n: t.requires_grad_() for n, t in weights_in("run", "checkpoint.current.").items()}
    cugat("train", *flags, "--epochs", 1)
    means = weights_in("run", "checkpoint.adam_mean.")  # After one step, a tenth of the gradient.
    history = cugat("train", *flags, "--epochs", EPOCHS)["runs"][0]["history"]

    optimizer = torch.optim.AdamW(w.values(), RATE, weight_decay=DECAY)
    expected = {"train_loss": [], "val_loss": []}
    for epoch in range(EPOCHS):
        optimizer.zero_grad()
        loss, reported = data.losses(w, data.train)
        loss.backward()
        for name, weight in w.items() if epoch == 0 else []:
            # A score's bias may have no gradient at all, so its error counts against its vector's.
            scale = w[name.removesuffix("_bias").replace("dst", "src")].grad.norm()
            assert (10 * means[name] - weight.grad).norm() < 1e-5 * scale, name
        # This epsilon turns PyTorch's Adam into TensorFlow's.
        optimizer.param_groups[0]["eps"] = 1e-8 / math.sqrt(1 - 0.999 ** (epoch + 1))
        optimizer.step()
        expected["train_loss"].append(reported.item())
        expected["val_loss"].append(data.losses(w, data.validation)[1].item())
    for key, losses in expected.items():
        assert history[key] == pytest.approx(losses, rel=1e-4)

    outputs = ["--logits", "logits.npy", "--embeddings", "embeddings.npy"]
    outputs += ["--pooling-weights", "weights.csv"] * (pooling == "attention")
    cugat("predict", "--model", "model", *outputs)
    logits, embeddings, weights = data.forward(weights_in("model"))
    assert_near(np.load("logits.npy"), logits)
    assert_near(np.load("embeddings.npy"), embeddings)
    if pooling == "attention":
        assert_near(read_table("weights")["weight"], weights)


@pytest.mark.parametrize(
    ("kind", "attention", "edge_columns", "node_vectors"),
    [
        ("undirected", "learned", 0, False),
        ("undirected", "gatv2", 2, True),
        ("undirected", "gcn", 0, True),
        ("bidirectional", "learned", 1, True),
        ("directed", "dot", 2, False),
        ("directed", "const", 0, False),
        ("two-sided", "learned", 2, True),
        ("two-sided", "gatv2", 0, False),
    ],
)
def test_links(cugat, kind, attention, edge_columns, node_vectors):
    nodes, sources, top = 40, 15, 3
    x, given = torch.randn(nodes, FEATURES).double(), torch.randint(nodes, (2, 160))
    if kind == "two-sided":
        given = torch.stack([torch.arange(160) % sources, sources + given[1] % (nodes - sources)])
    flags = random_flags(given.size(1), edge_columns)
    # All edges between two nodes are in one part.
    split = np.take(SPLITS, (given.sum(0) + given.prod(0) // 3) % 4)
    write_table("nodes", id=range(nodes), x=x)
    write_table("edges", source=given[0], target=given[1], split=split, flag=flags)
    options = ["--task", "links", "--attention", attention, f"--{kind}", "--epochs", EPOCHS]
    options += ["--node-vectors" if node_vectors else "--no-node-vectors", "--select", "loss"]
    for column in range(edge_columns):  # None of them says which rows are links.
        options += ["--column", f"flag_{column}=number"]
    cugat("train", *options, "--save", "model")

    # The model then meets its nodes in another order, and one that it does not know.
    order, own = torch.randperm(nodes), torch.eye(nodes).double()[:, : nodes * node_vectors]
    ids, own[7] = torch.arange(nodes).masked_fill(torch.arange(nodes) == 7, 700), 0
    write_table("nodes", id=ids[order], x=x[order])
    write_table("edges", source=ids[given[0]], target=ids[given[1]], split=split, flag=flags)
    w, trained = weights_in("model"), torch.tensor(split == "train")
    edges = Edges(nodes, given[:, trained], flags[trained], kind)
    vectors = linear(w, "head", node_rows(w, torch.cat([x, own], 1), edges, attention))
    as_source, as_target = (vectors, vectors) if kind == "undirected" else vectors.chunk(2, 1)
    logits = as_source @ as_target.T - w["decoder.threshold"]
    assert w["decoder.threshold"] != 0

    write_table("pairs", source=ids.repeat_interleave(nodes), target=ids.repeat(nodes))
    outputs = ["--output", "scores.csv", "--embeddings", "vectors.npy"]
    cugat("predict", "--model", "model", "--pairs", "pairs.csv", *outputs)
    assert_near(np.load("vectors.npy"), vectors[order])
    scores = np.array(read_table("scores")["score"], dtype=float).reshape(nodes, nodes)
    same_side = torch.zeros(nodes, nodes, dtype=torch.bool)
    if kind == "two-sided":
        is_source = torch.arange(nodes) < sources
        logits = torch.where(is_source[:, None], logits, logits.T)
        same_side = is_source[:, None] == is_source
    assert np.array_equal(scores == -math.inf, same_side)
    assert_near(scores[~same_side.numpy()], logits[~same_side])

    barred = torch.eye(nodes, dtype=torch.bool).index_put(tuple(given), torch.tensor(True))
    if kind in ("undirected", "two-sided"):
        barred = barred | barred.T
    best = logits.masked_fill(barred | same_side, -math.inf)[order].topk(top)
    cugat("predict", "--model", "model", "--top", top, "--output", "top.csv")
    listed = read_table("top")
    assert list(map(int, listed["neighbour"])) == ids[best.indices].flatten().tolist()
    assert_near(listed["score"], best.values.flatten())
