"""The rankers of links against dense ones in float64 PyTorch, from docs/links.md.

The command line, `load_model` and the reference share only the weights.
"""

import math
import os
import subprocess
import sys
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

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build")).resolve()
if (BUILD / "python/cugat").is_dir():
    sys.path.insert(0, str(BUILD / "python"))

import cugat  # noqa: E402

NODES, SOURCES, EDGES, FEATURES, TOP = 30, 12, 90, 5, 3
PROGRAMS = {"cpu": "cugat", "cuda": "cugat-emulated"}


@pytest.fixture(params=PROGRAMS, ids=["cpu", "emulated"])
def device(request, tmp_path, monkeypatch):
    if request.param == "cuda" and not (BUILD / PROGRAMS["cuda"]).exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)
    return request.param


def run(device, command, *words):
    words = [BUILD / PROGRAMS[device], command, ".", "--device", device, "--threads", 1, *words]
    subprocess.run([str(word) for word in words], check=True)


def random_model(*options):
    """Saves it too. Identities, as training starts with, would hide a transposed matrix."""
    sizes = ["--depth", DEPTH, "--heads", HEADS, "--width", HEADS * WIDTH, "--normalize", "none"]
    saving = ["--epochs", 0, "--no-baselines", "--save", "model"]
    run("cpu", "train", "--task", "links", *sizes, *saving, *options)
    model = cugat.load_model("model")
    for weight in model.parameters():
        weight.detach().normal_(std=0.3)
    model.save("model")
    return model


def predicted(device, *options):
    run(device, "predict", "--model", "model", "--output", "output.csv", *options)
    columns = read_table("output").items()
    return {name: torch.tensor(np.array(cells, dtype=float)) for name, cells in columns}


def unit_vectors(w, inputs, edges, attention):
    """[nodes, 1 or 2, width]: a node's z as a source comes first."""
    h = linear(w, "encoder", inputs)
    for block in range(DEPTH):
        own = {name.removeprefix(f"blocks.{block}."): weight for name, weight in w.items()}
        h = attend(own, h, edges, attention).flatten(1) + linear(own, "res", h) + own["bias"]
    z = linear(w, "head", h).unflatten(1, (-1, HEADS * WIDTH))
    return z / (z.square().sum(2, keepdim=True) + 1e-12).sqrt()


def link_times(given, times):
    """[nodes, nodes]: the time of each link's first edge, and -inf where there is no link."""
    first = torch.full((NODES, NODES), math.inf).double()
    for (u, v), time in zip(given.T.tolist(), times.tolist(), strict=True):
        if u != v:
            first[u, v] = first[v, u] = min(first[u, v].item(), time)
    return first.masked_fill(first == math.inf, -math.inf)


def counts_of_ends(first, timed, symmetric):
    """[nodes, nodes, counts of one end and then of the other]."""
    linked = first.isfinite()
    newest = first[linked.triu()].sort(descending=True).values
    recent = [first >= newest[math.ceil(len(newest) / k) - 1] for k in (100, 20, 5) if timed]
    counts = torch.stack([linked, *recent], 2).sum(1).tolist()

    def both(*ends):
        first, second = sorted(ends, key=lambda c: (c[1:], c[0])) if symmetric else ends
        return first + second

    return torch.tensor([[both(u, v) for v in counts] for u in counts]).double()


def ridge_coefficients(j):
    """The c_i of f_j, by fitting the polynomial to j of its values."""
    t = np.linspace(0.05, 0.95, j)
    values = 1.1 * (1 - np.cos(j * np.arccos(1 - 2 * t)) / np.cosh(j * np.arccosh(1.2))) / (t + 0.1)
    return np.linalg.solve(np.vander(t, increasing=True), values)


def features_between(a, steps, two_sided):
    """Matrices of [nodes, nodes], from that of the links."""
    d = a.sum(1)
    s = d[d > 0].mean()
    x, squares = d.clamp(min=1) / (d + s).sqrt(), d**2 / (d + s)
    n = (squares[:SOURCES].sum() * squares[SOURCES:].sum()).sqrt() if two_sided else squares.sum()
    r = n / a.triu().sum() / (1 if two_sided else 2)
    w = a / torch.outer(d + s, d + s).sqrt() / r
    y = [w.matrix_power(k) * n / torch.outer(x, x) for k in range(steps + 1)]
    if two_sided:
        filters = [ridge_coefficients(j) for j in range(1, len(y[3::2]) + 1)]
        return [sum(c * y[2 * i + 3] for i, c in enumerate(each)) for each in filters]
    return [a @ a, (a / d.clamp(min=2).log()) @ a, (a / d.clamp(min=1)) @ a, *y[2:]]


@pytest.mark.parametrize(
    ("decoder", "kind", "attention", "edge_columns", "timed", "steps"),
    [
        ("walks", "undirected", "learned", 0, False, 8),
        ("both", "undirected", "gatv2", 2, True, 3),
        ("both", "undirected", "gcn", 0, False, 0),
        ("both", "bidirectional", "learned", 1, True, 2),
        ("both", "directed", "dot", 2, False, 5),
        ("both", "two-sided", "learned", 2, False, 9),
        ("walks", "two-sided", "const", 0, True, 5),
        ("both", "two-sided", "const", 0, False, 0),
    ],
)
def test_scores_and_lists(device, decoder, kind, attention, edge_columns, timed, steps):
    # The last node has no edge. Some edges are loops or repeats, and some times tie.
    x, given = torch.randn(NODES, FEATURES).double(), torch.randint(NODES - 1, (2, EDGES))
    if two_sided := kind == "two-sided":
        turns = torch.arange(EDGES)
        given = torch.stack([turns % SOURCES, SOURCES + turns[torch.randperm(EDGES)] % 17])
    given[:, -20:] = given[:, :20]
    flags, times = random_flags(EDGES, edge_columns), torch.randint(40, (EDGES,))
    write_table("nodes", id=range(NODES), x=x)
    columns = {"flag": flags} | ({"time": times} if timed else {})
    write_table("edges", source=given[0], target=given[1], **columns)
    options = ["--decoder", decoder, f"--{kind}", "--attention", attention, "--walk-steps", steps]
    for column in range(edge_columns):  # None of them says which rows are links.
        options += ["--column", f"flag_{column}=number"]
    model = random_model(*options)

    w = {name: weight.requires_grad_() for name, weight in weights_in("model").items()}
    inputs = torch.cat([x, torch.eye(NODES)], 1)
    z = unit_vectors(w, inputs, Edges(NODES, given, flags, kind), attention)
    first = link_times(given, times)
    features = [4 * (z[:, 0] @ z[:, -1].T).unsqueeze(2)] if decoder == "both" else []
    features.append(counts_of_ends(first, timed, kind == "undirected"))
    between = features_between(first.isfinite().double(), steps, two_sided)
    features = torch.cat([*features, *(each.unsqueeze(2) for each in between)], 2).asinh() / 2
    scores = linear(w, "scorer.head", linear(w, "scorer.hidden", features).relu()).squeeze(2)

    nodes = torch.arange(NODES)
    sources, targets = (nodes[:SOURCES], nodes[SOURCES:]) if two_sided else (nodes, nodes)
    pairs = torch.cartesian_prod(sources, targets).T
    expected = scores[sources][:, targets].flatten()
    if two_sided:  # A pair may come either way round.
        pairs[:, ::2] = pairs[:, ::2].flip(0)
    write_table("pairs", source=pairs[0], target=pairs[1])
    assert_near(predicted(device, "--pairs", "pairs.csv")["score"], expected.detach())

    barred = first.isfinite() | torch.eye(NODES, dtype=torch.bool)
    if two_sided:
        barred[:, :SOURCES] = barred[:, -1] = True  # A node with no edge has no side.
    new = scores.detach().masked_fill(barred, -math.inf)
    listed = predicted(device, "--top", TOP)
    assert torch.equal(listed["node"].long(), sources.repeat_interleave(TOP))
    assert_near(listed["score"], new[sources].topk(TOP).values.flatten())
    assert_near(listed["score"], new[listed["node"].long(), listed["neighbour"].long()])

    edge_attr, edge_time = flags if edge_columns else None, times if timed else None
    loaded = model(x, given, edge_attr, pairs=pairs, edge_time=edge_time)
    assert_near(loaded.detach(), expected.detach())
    assert_near(model(x, given, edge_attr).detach(), z.detach().flatten(1))
    for each in loaded, expected:
        each.square().sum().backward()
    assert (model.encoder.weight.grad is not None) == (decoder == "both")
    for name, weight in model.named_parameters():
        if weight.grad is not None:
            # A score's bias may have no gradient at all, so its error counts against its vector's.
            scale = w[name.removesuffix("_bias").replace("dst", "src")].grad.norm()
            assert (weight.grad - w[name].grad).norm() < 1e-4 * scale, name


def test_load_model_follows_the_command_past_hubs_and_through_blocks(device):
    nodes, hubs, degrees = 900, torch.tensor([5, 300, 600, 899]), torch.tensor([700, 600, 700, 513])
    others = torch.arange(nodes)[~torch.isin(torch.arange(nodes), hubs)]
    neighbours = torch.cat([others[torch.randperm(len(others))[:degree]] for degree in degrees])
    given = torch.stack([hubs.repeat_interleave(degrees), neighbours])
    of_hubs = torch.cartesian_prod(hubs, hubs).T
    x, pairs = torch.randn(nodes, 1), torch.cat([of_hubs, torch.randint(nodes, (2, 150))], 1)
    write_table("nodes", id=range(nodes), x=x)
    write_table("edges", source=given[0], target=given[1])
    write_table("pairs", source=pairs[0], target=pairs[1])
    options = ["--decoder", "walks", "--walk-steps", 3, "--no-node-vectors", "--no-two-sided"]
    model = random_model(*options)
    expected = predicted(device, "--pairs", "pairs.csv")["score"]
    actual = model(x, given, pairs=pairs).detach()
    assert_near(actual, expected)
    assert_near(actual[: of_hubs.size(1)], expected[: of_hubs.size(1)])
