"""The attention and the edges of docs/model.md in dense float64, and the command line's files."""

import csv
import math

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

DEPTH, HEADS, WIDTH = 2, 2, 6  # A head of 6 is padded to 8.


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
    actual = torch.from_numpy(np.asarray(actual).astype(np.float64))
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


def random_flags(rows, columns):
    """Scaling leaves these alone."""
    return (torch.rand(rows, columns) < 0.5).double()
