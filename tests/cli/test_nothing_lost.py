"""What the tables say reaches the model, and what the model says reaches the user."""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import Graph, read_csv, write_clubs, write_csv

QUICK = ("--epochs", 40, "--threads", 1, "--no-baselines")
NODES = 400


def write_graph(folder, columns, edges, edge_columns=()):
    Path(folder).mkdir()
    rows = list(zip(*columns.values(), strict=True))
    write_csv(
        f"{folder}/nodes.csv", [("id", *columns), *((at, *row) for at, row in enumerate(rows))]
    )
    write_csv(f"{folder}/edges.csv", [("source", "target", *edge_columns), *edges])
    return folder


def accuracy(cugat, *words):
    return cugat.json("train", *words, *QUICK)["test_metric_mean"]


@pytest.mark.parametrize(
    "values",
    [["yes", "no"], [-1, 0, 0, 1], ["2024-01-05", "2024-03-09"], ["a", "b"], None],
    ids=["yes or no", "numbers", "dates", "categories", "free text"],
)
def test_that_a_cell_is_empty(cugat, values):
    random = np.random.default_rng(0)
    empty = random.random(NODES) < 0.5
    cells = random.choice(values, NODES) if values else [f"note {node}" for node in range(NODES)]
    columns = {"label": empty, "x": np.where(empty, "", np.array(cells, str))}
    write_graph("data", columns, random.integers(NODES, size=(NODES, 2)).tolist())
    assert accuracy(cugat, "data", "--select=loss") == 1


def test_that_a_cell_of_an_edge_is_empty(cugat):
    empty = np.random.default_rng(0).random(NODES // 2) < 0.5
    edges = [
        (2 * at, 2 * at + 1, "" if gap else ("yes", "no")[at % 2]) for at, gap in enumerate(empty)
    ]
    write_graph("data", {"label": empty.repeat(2)}, edges, ["paid"])
    assert accuracy(cugat, "data", "--select=loss") == 1


@pytest.mark.parametrize("words", [[], ["--directed"], ["--fanout=2,2", "--lr=0.03"]])
def test_how_often_an_edge_repeats(cugat, words):
    repeats = np.random.default_rng(0).integers(1, 4, NODES // 2)
    pairs = [
        [(2 * at, 2 * at + 1), (2 * at + 1, 2 * at)] * count for at, count in enumerate(repeats)
    ]
    write_graph("data", {"label": repeats.repeat(2), "x": np.ones(NODES)}, itertools.chain(*pairs))
    assert accuracy(cugat, "data", *words) == 1
    assert accuracy(cugat, "data", *words, "--no-edge-repeats") < 0.5


def test_an_option_changes_only_what_it_names(cugat):
    edges = [(node, node + 1, node % 7) for node in range(NODES - 1)]
    write_graph(
        "data", {"label": np.arange(NODES) % 3, "x": np.arange(NODES) % 5}, edges, ["weight"]
    )
    plain = cugat.json("train", "data", "--epochs=0")
    for option, keys in {
        "--heads=8": {"heads", "hidden"},
        "--hops=2": {"hops"},
        "--attention=gcn": {"attention"},
    }.items():
        other = cugat.json("train", "data", "--epochs=0", option)
        assert {
            key for key, value in other["recipe"].items() if value != plain["recipe"][key]
        } == keys
        assert other["edge_feature_names"] == ["weight"]


@pytest.mark.parametrize(
    "name", ["-", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/proc/self/fd/1"]
)
def test_results_reach_a_file_that_takes_both_streams(cugat, data, model, name):
    cugat("predict", data, "--model", model, "--output", "alone.csv")
    with open("both.txt", "w") as file:
        cugat(
            "predict",
            data,
            "--model",
            model,
            "--output",
            name,
            stdout=file,
            stderr=subprocess.STDOUT,
        )
    assert Path("alone.csv").read_text() in Path("both.txt").read_text()


def test_the_split_of_a_file_wins_over_remembered_folds(cugat):
    Graph().without("split").write("folded")
    cugat("train", "folded", "--folds=3", "--label-inputs", *QUICK, "--save=model")
    graph, changed = Graph(), Graph()
    changed.columns["label"] = [
        "red" if part == "test" else label
        for part, label in zip(graph.split, graph.columns["label"], strict=True)
    ]
    for name, each in ("own", graph), ("changed", changed):
        result = cugat.json("predict", each.write(name), "--model=model", "--logits", f"{name}.npy")
        assert any("may have trained on the test" in warning for warning in result["warnings"])
    assert np.array_equal(np.load("own.npy"), np.load("changed.npy"))
    said = cugat("train", "own", "--init=model", "--epochs=0").stderr
    assert "30 train, 15 val, 15 test" in said and "may have trained on the test" in said


def test_a_fold_of_a_file_with_a_split_resumes(cugat, data):
    fold = ("train", data, "--folds=3", "--split-index=1", "--no-baselines")
    cugat(*fold, "--epochs=2", "--checkpoint=state")
    resumed = cugat.json("train", data, "--resume=state", "--epochs=4", "--no-baselines")
    assert resumed["runs"][0]["history"] == cugat.json(*fold, "--epochs=4")["runs"][0]["history"]


def test_too_few_unlinked_pairs_are_refused(cugat):
    write_csv("dense.csv", [("source", "target"), *list(itertools.combinations(range(20), 2))[3:]])
    assert "there are 3 unlinked pairs" in cugat.error("train", "dense.csv", "--task=links")


@pytest.mark.parametrize("damage", ["second half", "one weight", "one name"])
def test_a_damaged_model_is_refused(cugat, data, model, damage):
    raw = bytearray(model.read_bytes())
    start = 8 + int.from_bytes(raw[:8], "little")
    if damage == "one name":
        raw = raw.replace(b"green", b"greed")
    else:
        first = (start + len(raw)) // 8 * 4 if damage == "second half" else len(raw) - 4
        raw[first:] = bytes(len(raw) - first)
    Path("damaged").write_bytes(raw)
    assert "checksum" in cugat.error("predict", data, "--model=damaged")


def test_convert_keeps_what_links_need_or_says_that_it_has_not(cugat):
    rows = [list(row.values()) for row in read_csv(write_clubs("clubs.csv"))]
    parts = itertools.cycle(["train"] * 7 + ["val", "test", "test"])
    write_csv("split.csv", [("source", "target", "split"), *((*row, next(parts)) for row in rows)])
    cugat("convert", "split.csv", "any")
    links = ("--task=links", *QUICK)
    assert accuracy(cugat, "any", "--task=links") == accuracy(cugat, "split.csv", "--task=links")

    write_csv(
        "marked.csv",
        [("source", "target", "label"), *((*row, int(at % 3 > 0)) for at, row in enumerate(rows))],
    )
    cugat("convert", "marked.csv", "unfit")
    assert "convert the data again with --task links" in cugat.error("train", "unfit", *links)
    cugat("convert", "marked.csv", "fit", "--task=links")
    assert accuracy(cugat, "fit") == accuracy(cugat, "marked.csv", "--task=links")


def test_a_two_sided_model_takes_data_in_which_an_id_overlaps(cugat):
    likes = [(user, 100 + (user + step) % 12) for user in range(20) for step in range(5)]
    write_csv("old.csv", [("user_id", "item_id"), *likes])
    cugat("train", "old.csv", "--task=links", *QUICK, "--save=model")
    write_csv("pairs.csv", [("user_id", "item_id"), (3, 109), (7, 101)])

    def scores(item):
        write_csv("new.csv", [("user_id", "item_id"), *likes, (50, item)])
        cugat("convert", "new.csv", "new", "--task=links")
        for data in "new.csv", "new":
            words = ("--pairs=pairs.csv", "--all-edges", "--output=out.csv")
            result = cugat.json("predict", data, "--model=model", *words)
            assert any("has not met 2 of" in warning for warning in result["warnings"])
            yield from (float(row["score"]) for row in read_csv("out.csv"))

    assert list(scores(3)) == pytest.approx(list(scores(200)), abs=1e-5)


def test_a_converted_folder_serves_a_model_as_its_tables_do(cugat):
    def write(folder, towns, grades, members, kinds):
        cycled = {"label": "ab", "town": towns, "grade": grades, "member": members}
        columns = {name: np.resize(list(values), 60) for name, values in cycled.items()}
        edges = [(node, node + 1, kinds[node % len(kinds)]) for node in range(59)]
        return write_graph(folder, columns, edges, ["kind"])

    write(
        "old",
        ["Oslo", "Rome", "Lima"],
        ["1", "2", "3+"],
        ["yes", "no", ""],
        ["call", "mail", "text"],
    )
    write("new", ["Rome", "Kyiv"], ["1", "2"], ["yes", ""], ["mail", "fax"])
    cugat("train", "old", *QUICK, "--save=model")
    cugat("convert", "new", "folder")
    for data in "new", "folder":
        cugat("predict", data, "--model=model", "--logits", f"{data}.npy")
    assert np.array_equal(np.load("folder.npy"), np.load("new.npy"))
