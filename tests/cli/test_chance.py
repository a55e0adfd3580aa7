"""Where the labels or the links are random, the default test score is at chance.

Each bound is three standard errors of chance's own score on that many test items.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from cli_support import write_csv

# Only to save time: the leaks that these tests guard against show within these epochs.
BRIEF = ("--epochs", 30, "--threads", 1)


def assert_at_chance(roc_auc, items):
    """`items` counts both classes, which are about as large."""
    assert items >= 100
    assert abs(roc_auc - 0.5) < 3 * math.sqrt(1 / (3 * items))


def random_pairs(nodes, edges, seed=0):
    pairs = np.random.default_rng(seed).integers(nodes, size=(edges, 2))
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)


def repeated(pairs):
    return pairs.repeat(np.random.default_rng(1).integers(1, 4, len(pairs)), axis=0)


def chain(nodes):
    return np.stack([np.arange(nodes - 1), np.arange(1, nodes)], axis=1)


NODES = 2000
# Each lists an edge with its lower id first, unless it lists both.
EDGES = {
    "one way": lambda: random_pairs(NODES, 3 * NODES),
    "both ways": lambda: np.concatenate([EDGES["one way"](), EDGES["one way"]()[:, ::-1]]),
    "repeats": lambda: repeated(EDGES["one way"]()),
    "sparse": lambda: random_pairs(NODES, NODES // 2),
}


def write_graph(columns, edges):
    Path("data").mkdir()
    rows = zip(range(NODES), *columns.values(), strict=True)
    write_csv("data/nodes.csv", [("id", *columns), *rows])
    write_csv("data/edges.csv", [("source", "target"), *edges.tolist()])


def assert_labels_at_chance(cugat, *words):
    result = cugat.json("train", "data", *BRIEF, *words)
    items = cugat.json("info", "data")["split"]["test"]
    assert_at_chance(result["test_roc_auc_mean"], items)
    assert_at_chance(result["baselines"]["no_graph"]["test_roc_auc"], items)


@pytest.mark.parametrize("edges", EDGES)
def test_nodes_sorted_by_label(cugat, edges):
    write_graph({"label": np.arange(NODES) * 2 // NODES}, EDGES[edges]())
    assert_labels_at_chance(cugat)


@pytest.mark.parametrize(
    "words",
    [[], ["--attention=gatv2"], ["--hops=2"], ["--fanout=2,2", "--baselines"], ["--label-inputs"]],
)
def test_nodes_on_a_chain_through_time(cugat, words):
    """The next node, and the edge to it, tell a node's label."""
    labels = np.random.default_rng(0).integers(2, size=NODES)
    write_graph({"label": labels, "previous": np.roll(labels, 1)}, chain(NODES))
    edges = np.column_stack([chain(NODES), labels[:-1] + 5]).repeat(labels[:-1] + 1, axis=0)
    write_csv("data/edges.csv", [("source", "target", "outcome"), *edges.tolist()])
    assert_labels_at_chance(cugat, "--directed", *words)
    if not words:
        assert cugat.json("train", "data", *BRIEF, "--bidirectional")["test_roc_auc_mean"] > 0.99


@pytest.mark.parametrize("form", ["sorted by label", "both ways", "copies"])
def test_graphs(cugat, form):
    random, different, copies = np.random.default_rng(0), 1200, 1 + 3 * (form == "copies")
    graphs, nodes = [("graph", "label")], [("graph", "id", "kind")]
    edges = [("graph", "source", "target")]
    for original in range(different):
        label, kinds = original * 2 // different, random.integers(30, size=3)
        # The spelling of the edges follows the label, but not the graph.
        pairs = [(0, 1), (1, 2)] if label else [(1, 0), (1, 2)]
        pairs += [pair[::-1] for pair in pairs] * (form == "both ways" and label)
        for graph in range(original * copies, (original + 1) * copies):
            graphs.append((graph, label))
            nodes += [(graph, node, f"k{kind}") for node, kind in enumerate(kinds)]
            edges += [(graph, *pair) for pair in pairs]
    Path("data").mkdir()
    for name, rows in ("graphs", graphs), ("nodes", nodes), ("edges", edges):
        write_csv(f"data/{name}.csv", rows)
    result = cugat.json("train", "data", *BRIEF, "--no-baselines")
    assert_at_chance(
        result["test_roc_auc_mean"], cugat.json("info", "data")["split"]["test"] / copies
    )


def train_links(cugat, header, rows):
    """An epoch of links is ten steps."""
    write_csv("links.csv", [header, *rows])
    return cugat.json("train", "links.csv", "--task=links", "--epochs=3", "--threads=1")["runs"][0]


def assert_lists_at_chance(run, candidates):
    """A list of 20 finds a held-out link with this chance. The bound is for one link each."""
    chance = 20 / candidates
    assert run["test_metric"] < chance + 3 * math.sqrt(chance / run["test_lists"])


def count_test_links(cugat):
    return cugat.json("info", "links.csv", "--task=links")["split"]["test"]


@pytest.mark.parametrize(
    ("pairs", "listings"),
    [
        (EDGES["one way"], 1),
        (EDGES["both ways"], 2),
        (EDGES["repeats"], 2),
        (lambda: random_pairs(20000, 5000), 1),
        (lambda: random_pairs(10000, 10000), 1),
    ],
    ids=["one way", "both ways", "repeats", "very sparse", "sparse"],
)
def test_links(cugat, pairs, listings):
    run = train_links(cugat, ("source", "target"), pairs().tolist())
    assert_at_chance(run["test_roc_auc"], 2 * count_test_links(cugat) / listings)
    assert "test_unseen_links" not in run


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("header", [("source", "target"), ("user_id", "item_id")])
@pytest.mark.parametrize(("nodes", "edges"), [(1000, 4000), (300, 9000)], ids=["sparse", "dense"])
def test_lists_of_links(cugat, nodes, edges, header, timed):
    random = np.random.default_rng(0)
    pairs = np.unique(random.integers(nodes, size=(edges, 2)), axis=0)
    rows = np.column_stack([pairs, random.permutation(len(pairs))])[:, : 2 + timed]
    run = train_links(cugat, (*header, "time")[: 2 + timed], rows.tolist())
    assert_at_chance(
        run["test_roc_auc"], 2 * (count_test_links(cugat) - run.get("test_unseen_links", 0))
    )
    assert_lists_at_chance(run, nodes - edges / nodes * (2 if header[0] == "source" else 1))


def test_links_between_two_sides(cugat):
    pairs = np.random.default_rng(0).integers((6000, 1500), size=(8000, 2))
    run = train_links(cugat, ("user_id", "item_id"), pairs.tolist())
    assert_at_chance(run["test_roc_auc"], 2 * count_test_links(cugat))


def test_links_that_are_split_by_time(cugat):
    """Many of the later links are a node's first."""
    pairs = np.random.default_rng(0).permutation(random_pairs(10000, 8000))
    parts = np.repeat(["train", "val", "test"], [len(pairs) - 1600, 400, 1200])
    run = train_links(cugat, ("source", "target", "split"), zip(*pairs.T, parts, strict=True))
    unseen = run["test_unseen_links"]
    assert_at_chance(run["test_roc_auc"], 2 * (1200 - unseen))
    assert_at_chance(run["test_unseen_roc_auc"], 2 * unseen)


def test_links_beside_unlinked_pairs(cugat):
    """All rows are within clubs, so drawn pairs would be far easier than the file's own."""
    random = np.random.default_rng(0)
    pairs = random_pairs(NODES, 200 * NODES)
    pairs = pairs[pairs[:, 0] // 40 == pairs[:, 1] // 40]
    rows = np.column_stack([pairs, random.integers(2, size=len(pairs))])
    run = train_links(cugat, ("source", "target", "label"), rows.tolist())
    assert_at_chance(run["test_roc_auc"], 2 * count_test_links(cugat))
    assert train_links(cugat, ("source", "target"), pairs.tolist())["test_roc_auc"] > 0.7
