"""Every layout of data, from its files to predictions."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import Graph, read_csv, shared, write_csv

GRAPH = Graph()


def write_lines(path, rows, separator=",", start=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = start + "".join(separator.join(map(str, row)) + "\n" for row in rows)
    Path(path).write_bytes(gzip.compress(text.encode()) if path.endswith(".gz") else text.encode())
    return path


def numbered_nodes(first):
    graph = Graph()
    graph.ids = range(first, first + 60)
    return graph.write("tables") / "nodes.csv"


def linqs():
    rows = zip(GRAPH.ids, *GRAPH.features.T, GRAPH.columns["label"], strict=True)
    write_lines("papers/toy.content", rows, "\t")
    write_lines("papers/toy.cites", [(GRAPH.ids[j], GRAPH.ids[i]) for i, j in GRAPH.edges], "\t")
    return ["papers"]


def ogb():
    write_lines("ogb/raw/edge.csv.gz", GRAPH.edges)
    write_lines("ogb/raw/node-feat.csv.gz", GRAPH.features)
    write_lines("ogb/raw/node-label.csv.gz", GRAPH.classes[:, None])
    write_lines("ogb/raw/num-node-list.csv.gz", [[60]])
    write_lines("ogb/raw/num-edge-list.csv.gz", [[len(GRAPH.edges)]])
    for part, name in (("train", "train"), ("val", "valid"), ("test", "test")):
        write_lines(f"ogb/split/time/{name}.csv.gz", np.argwhere(np.array(GRAPH.split) == part))
    return ["ogb"]


def snap():
    edges = write_lines("toy.txt.gz", GRAPH.edges, "\t", "# A graph\n# FromNodeId\tToNodeId\n")
    return [edges, "--nodes", numbered_nodes(0)]


def matrix_market():
    start = f"%%MatrixMarket matrix coordinate pattern general\n60 60 {len(GRAPH.edges)}\n"
    return [
        write_lines("toy.mtx", np.add(GRAPH.edges, 1), " ", start),
        "--nodes",
        numbered_nodes(1),
    ]


def other_columns():
    names = ("Name", "Colour", "Fold", "a", "b", "c", "d", "Remark")
    write_csv(
        "people.csv", [names, *zip(GRAPH.ids, *GRAPH.columns.values(), "x" * 60, strict=True)]
    )
    write_csv("links.csv", [("u", "v"), *((GRAPH.ids[i], GRAPH.ids[j]) for i, j in GRAPH.edges)])
    words = "--nodes people.csv --id-column name --label-column colour --split-column fold"
    words += " --ignore-column remark --edges links.csv --source-column u --target-column v"
    return words.split()


@pytest.mark.parametrize("write", [linqs, ogb, snap, matrix_market, other_columns])
def test_generated_layout(cugat, write):
    words = write()
    trained = cugat.json("train", *words, "--epochs", 100, "--save", "model")["runs"][0]
    assert trained["test_metric"] > 0.8
    result = cugat.json("predict", *words, "--model", "model", "--output", "out.csv")
    assert result["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-5)
    assert len(read_csv("out.csv")) == 60


def test_ppi_is_trained_in_batches_and_tested_on_unseen_graphs(cugat):
    Path("ppi").mkdir()
    for part, seeds in (("train", [0, 1, 2, 3]), ("valid", [4]), ("test", [5])):
        graphs = [Graph(30, seed) for seed in seeds]
        np.save(f"ppi/{part}_feats.npy", np.vstack([graph.features - 3 for graph in graphs]))
        np.save(f"ppi/{part}_labels.npy", np.vstack([np.eye(3)[graph.classes] for graph in graphs]))
        np.save(f"ppi/{part}_graph_id.npy", np.repeat(seeds, 30))
        links = [
            {"source": 30 * k + i, "target": 30 * k + j}
            for k, graph in enumerate(graphs)
            for i, j in graph.edges
        ]
        nodes = [{"id": node} for node in range(30 * len(seeds))]
        Path(f"ppi/{part}_graph.json").write_text(json.dumps({"nodes": nodes, "links": links}))
    recipe = cugat.json("train", "ppi", "--epochs", 0)["recipe"]
    assert (recipe["hidden"], recipe["heads"]) == ([256, 256], [4, 4, 6])
    assert (recipe["residual"], recipe["batch_graphs"]) == (True, 2)
    result = cugat.json("train", "ppi", "--hidden", "8,8", "--epochs", 30, "--batch-graphs", 3)
    assert result["runs"][0]["test_metric"] > 0.9


def test_a_column_of_graphs(cugat):
    graph = Graph()
    graph.columns["site"] = [f"site {label}" for label in graph.classes]
    graph.edges = graph.edges[:-2]
    assert cugat.json("info", graph.write("data"), "--graph-column", "site")["graphs"] == 3


def test_a_file_as_a_spreadsheet_saves_it(cugat, data):
    folder = Graph().write("saved", delimiter=";", lineterminator="\r\n")
    for file in folder.iterdir():
        header, rows = file.read_bytes().replace(b".", b",").split(b"\n", 1)
        file.write_bytes(b"\xef\xbb\xbfMy export\r\n" + header.upper() + b"\n" + rows + b"\r\n")
    clean, saved = (cugat.json("train", path, "--epochs", 3)["runs"][0] for path in (data, folder))
    assert saved["history"] == clean["history"]


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("planetoid/ind.citeseer.x", []),
        ("npz/cora.npz", []),
        ("npz/texas.npz", ["--split-index", 3]),
        ("npz/minesweeper.npz", []),
    ],
)
@pytest.mark.parametrize(("preset", "loss"), [("cora", "val_loss"), ("general", "train_loss")])
def test_published_layout(cugat, path, flags, preset, loss):
    words = (shared(path), *flags)
    recipe = ("--preset", preset, "--epochs", 10, "--no-baselines")
    trained = cugat.json("train", *words, *recipe, "--save", "model")["runs"][0]
    assert trained["history"][loss][-1] < trained["history"][loss][0]
    result = cugat.json("predict", *words, "--model", "model")
    assert result["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-5)
    assert ("test_roc_auc" in result) == ("minesweeper" in path)


def test_info_gives_coras_known_values(cugat):
    shared("planetoid")
    expected = {
        "nodes": 2708,
        "features": 1433,
        "nonzeros": 49216,
        "class_sizes": [351, 217, 418, 818, 426, 298, 180],
        "split": {"train": 140, "val": 500, "test": 1000},
        "edges": 10556,
        "edges_with_loops": 13264,
        "longest_row": 169,
    }
    assert expected.items() <= cugat.json("info", "cora").items()
    assert cugat.json("info", "cora", "--hops", 2)["edges_with_loops"] == 99596
    text = cugat("info", "cora").stdout
    assert all(str(value) in text for value in (2708, 1433, 10556, 13264, 818))


def test_info_on_a_bare_edge_list(cugat):
    result = cugat.json("info", write_lines("toy.txt", GRAPH.edges, " "), "--directed")
    assert (result["nodes"], result["edges"], result["task"]) == (60, len(GRAPH.edges), None)
