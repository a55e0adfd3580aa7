"""No answer depends on the order of the rows, or on which end of an undirected edge comes first."""

from pathlib import Path

import numpy as np
import pytest
from cli_support import read_csv, write_csv

SMALL = ("--depth", 2, "--width", 8, "--epochs", 6, "--threads", 1)


def make_tables(task, random):
    """Each table is a list of dicts. Half of the seeds give features, with gaps, and half none."""
    graphs, size = (40, 5) if task == "graphs" else (1, 80)
    described = random.random() < 0.5

    def cells(**columns):
        gaps = {name: "" if random.random() < 0.1 else cell for name, cell in columns.items()}
        return gaps if described else {}

    tables = {"nodes": [], "edges": [], "graphs": []}
    for graph in range(graphs):
        own = {"graph": f"g{graph}"} if task == "graphs" else {}
        ids = [f"n{graph}x{node}" for node in range(size)]
        for name in ids:
            features = cells(size=round(random.normal(), 2), colour=random.choice(["red", "blue"]))
            label = {"label": random.integers(3)} if task == "nodes" else {}
            tables["nodes"].append({"id": name, **own, **label, **features})
        for i, j in np.unique(np.sort(random.integers(size, size=(3 * size, 2))), axis=0):
            weight = cells(weight=round(random.normal(), 2))
            tables["edges"].append({"source": ids[i], "target": ids[j], **weight})
        tables["graphs"].append({**own, "label": random.integers(2)})
    if task != "graphs":
        del tables["graphs"]
    if task == "links" and not described:
        del tables["nodes"]
    return tables


def turned(edge):
    return edge | {"source": edge["target"], "target": edge["source"]}


SPELLINGS = {
    "shuffled": lambda edges, random: edges,
    "turned": lambda edges, random: [turned(e) if random.random() < 0.5 else e for e in edges],
    "both ways": lambda edges, random: edges + [turned(edge) for edge in edges],
    "some both ways": lambda edges, random: (
        edges + [turned(e) for e in edges if random.random() < 0.5]
    ),
}


def write(folder, tables):
    Path(folder).mkdir()
    for name, rows in tables.items():
        write_csv(f"{folder}/{name}.csv", [list(rows[0]), *(row.values() for row in rows)])
    return folder


def figures(scored):
    names = ("val_loss", "test_loss", "test_metric")
    return [scored[name] for name in names]


def answers(cugat, data, model, task):
    """The printed figures, and each output by the id of its row."""
    pairs = ["--pairs", "pairs.csv", "--no-all-edges"] * (task == "links")
    result = cugat.json("predict", data, "--model", model, "--output", "out.csv", *pairs)
    rows = sorted(list(row.values()) for row in read_csv("out.csv"))
    return [*figures(result), *(float(cell) for row in rows for cell in row[2:])]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", ["nodes", "graphs", "links"])
def test_every_spelling_gives_one_answer(cugat, task, seed):
    random = np.random.default_rng(seed)
    tables, flags = make_tables(task, random), ["--task=links"] * (task == "links")
    write_csv("pairs.csv", [("source", "target"), *((f"n0x{n}", f"n0x{n + 9}") for n in range(9))])
    trained = cugat.json("train", write("plain", tables), *SMALL, *flags, "--save", "model")
    expected = answers(cugat, "plain", "model", task)
    assert np.isfinite(expected).all() and figures(trained["runs"][0]) == pytest.approx(
        expected[:3], rel=1e-4
    )

    for name, spell in SPELLINGS.items():
        spelled = tables | {"edges": spell(tables["edges"], random)}
        write(name, {table: random.permutation(rows).tolist() for table, rows in spelled.items()})
        assert answers(cugat, name, "model", task) == pytest.approx(expected, abs=1e-5), name
        again = cugat.json("train", name, *SMALL, *flags, "--save", "again")
        assert answers(cugat, name, "again", task) == pytest.approx(expected, abs=1e-4), name
        for baseline, scores in trained["baselines"].items():
            assert again["baselines"][baseline]["test_metric"] == pytest.approx(
                scores["test_metric"]
            )


@pytest.mark.parametrize("attention", ["learned", "gatv2", "dot", "const", "gcn"])
@pytest.mark.parametrize("seed", range(2))
def test_nothing_flows_against_a_directed_edge(cugat, attention, seed):
    """Every edge runs to a later node, so a node's answer needs only the nodes up to it."""
    tables = make_tables("nodes", np.random.default_rng(2 * seed))
    tables["edges"] += tables["edges"][::7]
    paper = ["--hidden=4"] * (attention == "learned" and seed == 1)
    recipe = ("--directed", "--attention", attention, "--hops", 1 + seed, "--epochs", 3)
    cugat("train", write("all", tables), *recipe, *paper, "--no-baselines", "--save", "model")
    early = {node["id"] for node in tables["nodes"][:40]}
    edges = [edge for edge in tables["edges"] if edge["target"] in early]
    write("early", {"nodes": tables["nodes"][:40], "edges": edges})
    for data in "all", "early":
        cugat("predict", data, "--model", "model", "--logits", f"{data}.npy")
    assert np.load("early.npy") == pytest.approx(np.load("all.npy")[:40], abs=1e-5)
    assert "--hops all" in cugat.error("predict", "all", "--model", "model", "--hops", "all")
