"""The models of graphs and of links against dense ones in float64 PyTorch, from docs/model.md.

The two share only the weights. The features need no scaling, and there is no dropout.
"""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from dense_blocks import (
    DEPTH,
    HEADS,
    WIDTH,
    Edges,
    assert_near,
    attend,
    linear,
    random_flags,
    read_table,
    weights_in,
    write_table,
)
from torch.nn import functional

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build"))
FEATURES, OUTPUTS, EPOCHS = 5, 3, 6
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
            words += ["--normalize", "none", "--no-baselines", "--no-calibrate"]
        return json.loads(subprocess.check_output([str(word) for word in words]))

    return run


def norm(w, name, x):
    return functional.layer_norm(x, x.shape[1:], w[f"{name}.weight"], w[f"{name}.bias"])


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
    options += ["--decoder", "dot"]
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
    outputs = ["--output", "scores.csv", "--embeddings", "vectors.npy", "--no-all-edges"]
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

    # Lists come from every edge, and in a two-sided graph only the sources have one.
    edges = Edges(nodes, given, flags, kind)
    vectors = linear(w, "head", node_rows(w, torch.cat([x, own], 1), edges, attention))
    as_source, as_target = (vectors, vectors) if kind == "undirected" else vectors.chunk(2, 1)
    logits = as_source @ as_target.T - w["decoder.threshold"]
    served = order[order < sources] if kind == "two-sided" else order
    barred = torch.eye(nodes, dtype=torch.bool).index_put(tuple(given), torch.tensor(True))
    if kind in ("undirected", "two-sided"):
        barred = barred | barred.T
    best = logits.masked_fill(barred | same_side, -math.inf)[served].topk(top)
    cugat("predict", "--model", "model", "--top", top, "--output", "top.csv")
    listed = read_table("top")
    assert list(map(int, listed["neighbour"])) == ids[best.indices].flatten().tolist()
    assert_near(listed["score"], best.values.flatten())
