#!/usr/bin/env python3
"""Writes a labelled graph of ogbn-products' shape, or a smaller one, as a folder of .npy arrays."""

import argparse
import math
import shutil
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FEATURES = 100
CLASSES = 47
SAME_CLASS = 0.8  # The share of the edges that are drawn within a class.
SIGNAL = 0.15  # The deviation of the classes' centres, beside noise of deviation 1.
# The node at fraction x of the ranking has a degree in proportion to (x + SHIFT) ^ (POWER - 1).
# That is a power law of exponent 2.25, which ends at about 330 times the mean.
POWER, SHIFT = 0.2, 1.2e-4
LOW, HIGH = SHIFT**POWER, (1 + SHIFT) ** POWER
CHUNK = 1 << 20  # Edges, or cells of the features, that are in memory at once.

Integers = NDArray[np.int64]


@dataclass
class Shape:
    nodes: int
    edges: int  # Each is listed once, and counts both ways.
    train: int = 0
    validation: int = 0
    test: int = 0

    def resized(self, nodes: int) -> "Shape":
        """With the same mean degree and split."""
        return Shape(*(size * nodes // self.nodes for size in astuple(self)))


PRODUCTS = Shape(2_449_029, 61_859_140, 196_615, 39_323, 2_213_091)
GOWALLA = (29_858, 40_981, 785_898)  # Users, items and training links.
SPREAD = 1.05  # Of the logarithms of the degrees in such a graph.


def _ranks(random: np.random.Generator, nodes: int, first: int, end: int, count: int) -> Integers:
    """Draws from `first` up to `end`, in proportion to degree."""
    low, high = ((rank / nodes + SHIFT) ** POWER for rank in (first, end))
    drawn = (random.uniform(low, high, count) ** (1 / POWER) - SHIFT) * nodes
    return drawn.astype(np.int64).clip(first, end - 1)


def _pairs(random: np.random.Generator, nodes: int, first: int, end: int, count: int) -> Integers:
    """`count` different edges from those ranks, each as source x nodes + target, in order."""
    found = np.empty(0, np.int64)
    while len(found) < count:
        draws = 2 * (count - len(found)) + count // 8 + 64
        sources = _ranks(random, nodes, first, end, draws)
        targets = _ranks(random, nodes, 0, nodes, draws)
        targets += (random.random(draws) < SAME_CLASS) * (sources % CLASSES - targets % CLASSES)
        # A pair may be listed only one way round, so no other chunk can repeat it.
        allowed = ((sources + targets) & 1 == 1) == (sources < targets)
        allowed &= (sources != targets) & (targets < nodes)
        found = np.sort(np.concatenate([found, (sources * nodes + targets)[allowed]]))
        found = found[np.diff(found, prepend=-1) > 0]
    return np.delete(found, random.choice(len(found), len(found) - count, replace=False))


def _edges(random: np.random.Generator, shape: Shape) -> Iterator[Integers]:
    """Chunks [2, edges] of ranks."""
    levels = np.linspace(LOW, HIGH, math.ceil(shape.edges / CHUNK) + 1)
    ranks = np.rint((levels ** (1 / POWER) - SHIFT) * shape.nodes).astype(int)
    counts = np.diff(np.linspace(0, shape.edges, len(levels)).astype(int))
    for first, end, count in zip(ranks[:-1], ranks[1:], counts, strict=True):
        yield np.stack(np.divmod(_pairs(random, shape.nodes, first, end, count), shape.nodes))


def _mapped(path: Path, dtype: str, *shape: int) -> Any:
    return np.lib.format.open_memmap(path, "w+", dtype, shape)


def write(shape: Shape, folder: Path, ordered: bool = False) -> None:
    """A node's class is its rank modulo CLASSES. The split is shuffled, and so are node numbers.

    If `ordered`, they are shuffled only within each class, so that most neighbours lie together.
    """
    if 4 * shape.edges > shape.nodes * (shape.nodes - 1):
        raise ValueError(f"{shape.nodes} nodes are too few for {shape.edges} edges")
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    node_of_rank = random.permutation(shape.nodes).astype(np.int32)
    if ordered:
        node_of_rank[np.lexsort((node_of_rank, np.arange(shape.nodes) % CLASSES))] = range(
            shape.nodes
        )
    edges, done = _mapped(folder / "edge_index.npy", "<i4", 2, shape.edges), 0
    for chunk in _edges(random, shape):
        edges[:, done : done + chunk.shape[1]] = node_of_rank[chunk]
        done += chunk.shape[1]
    del edges

    labels = np.empty(shape.nodes, np.int32)
    labels[node_of_rank] = np.arange(shape.nodes) % CLASSES
    np.save(folder / "labels.npy", labels)
    centres = SIGNAL * random.standard_normal((CLASSES, FEATURES), np.float32)
    features = _mapped(folder / "features.npy", "<f4", shape.nodes, FEATURES)
    for first in range(0, shape.nodes, CHUNK // FEATURES):
        rows = centres[labels[first : first + CHUNK // FEATURES]]
        features[first : first + len(rows)] = rows + random.standard_normal(rows.shape, np.float32)

    sizes = (shape.train, shape.validation, shape.test)
    if any(sizes):
        split = np.arange(4, dtype=np.uint8).repeat([shape.nodes - sum(sizes), *sizes])
        np.save(folder / "split.npy", random.permutation(split))


def folder_of(shape: Shape, scratch: Path) -> Path:
    """Writes the graph, unless an earlier call has."""
    folder = scratch / "-".join(map(str, astuple(shape)))
    if not folder.exists():
        draft = folder.with_suffix(".part")
        shutil.rmtree(draft, ignore_errors=True)
        write(shape, draft)
        draft.rename(folder)
    return folder


def ratings(users: int, items: int, links: int) -> pd.DataFrame:
    """Different pairs of a user and an item, with one more in a hundred for validation.

    Every node has a training link. On both sides the degrees are log-normal, and unrelated to ids.
    """
    random, total = np.random.default_rng(0), links + links // 100
    if links < max(users, items) or 4 * total > users * items:
        raise ValueError(f"{users} users and {items} items cannot have {links} links")
    shares = [random.lognormal(0, SPREAD, size) for size in (users, items)]
    each = np.arange(max(users, items))
    keys = each % users * items + random.permutation(each) % items
    while len(keys) < total:
        user, item = (random.choice(len(side), total, p=side / side.sum()) for side in shares)
        keys = pd.unique(np.concatenate([keys, user * items + item]))[:total]
    split = np.where(np.arange(total) < links, "train", "val")
    return pd.DataFrame({"user": keys // items, "item": keys % items, "split": split})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("--nodes", type=int, default=PRODUCTS.nodes)
    parser.add_argument("--ordered", action="store_true", help="number the nodes class by class")
    options = parser.parse_args()
    try:
        write(PRODUCTS.resized(options.nodes), options.folder, options.ordered)
    except (OSError, ValueError) as failure:
        parser.exit(1, f"generated.py: {failure}\n")


if __name__ == "__main__":
    main()
