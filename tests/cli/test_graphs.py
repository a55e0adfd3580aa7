"""Labelling whole graphs."""

import collections
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    assert_resumes,
    read_csv,
    shared,
    snapshot,
    write_csv,
    write_shapes,
)
from report_support import report, table

BRIEF = ("--epochs", 2, "--no-baselines")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="module")
def pooled(cugat, shapes, tmp_path_factory):
    path = tmp_path_factory.mktemp("pooled") / "model"
    cugat("train", shapes, "--pooling", "attention", "--epochs", 30, "--save", path)
    return path


def test_info_describes_the_graphs(cugat):
    info = cugat.json("info", shared("tu/MUTAG.zip"))
    assert (info["level"], info["graphs"], info["nodes"]) == ("graphs", 188, 3371)
    assert (info["graph_nodes"]["least"], info["graph_nodes"]["most"]) == (10, 28)
    assert sorted(info["class_sizes"]) == [63, 125]
    assert sum(info["split"].values()) == 188
    shown = cugat("info", shared("tu/MUTAG.zip")).stdout
    assert all(part in shown for part in ("188 labelled graphs", "125 graphs", "10 to 28"))


def test_only_the_edges_tell_a_ring_from_a_path(cugat, shapes):
    result = cugat.json("train", shapes, "--epochs", 40)
    assert (result["level"], result["graphs"], result["recipe"]["model"]) == (
        "graphs",
        40,
        "general",
    )
    assert result["test_roc_auc_mean"] == 1
    assert result["baselines"]["no_graph"]["test_roc_auc"] < 0.9


def test_the_summary_counts_graphs(cugat, shapes):
    result = cugat("train", shapes, *BRIEF)
    assert "on 10 graphs" in result.stdout
    assert "node" not in result.stdout
    assert "pooling mean-and-sum" in result.stderr


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], {"pooling": "mean-and-sum", "batch_size": 128}),
        (["--pooling", "sum", "--batch-size", 7], {"pooling": "sum", "batch_size": 7}),
        (["--batch-graphs", 7], {"batch_size": 7, "batch_graphs": 0}),
        (["--batch-graphs", 0], {"batch_size": 40}),
        (["--heads", 2, "--attention", "learned"], {"model": "general"}),
    ],
)
def test_flags_reach_the_recipe(cugat, shapes, words, expected):
    result = cugat.json("train", shapes, *BRIEF, *words)
    assert {key: result["recipe"][key] for key in expected} == expected
    assert result["edge_feature_names"]


def test_predict_gives_a_row_and_a_vector_for_each_graph(cugat, shapes, pooled):
    files = ("--output", "out.csv", "--logits", "logits.npy", "--embeddings", "vectors.npy")
    result = cugat.json("predict", shapes, "--model", pooled, *files)
    rows, graphs = read_csv("out.csv"), read_csv(shapes / "graphs.csv")
    assert list(rows[0]) == ["graph", "class", "p_path", "p_ring"]
    assert [row["graph"] for row in rows] == [graph["graph"] for graph in graphs]
    right = [
        a["class"] == b["label"] for a, b in zip(rows, graphs, strict=True) if b["split"] == "test"
    ]
    assert result["test_metric"] == pytest.approx(np.mean(right))
    assert np.load("logits.npy").shape == (40, 2)
    vectors = np.load("vectors.npy")
    assert len(vectors) == 40
    assert vectors[0] == pytest.approx(vectors[10], abs=1e-4)  # The same path of four.
    assert vectors[0] != pytest.approx(vectors[1], abs=1e-4)


def test_new_graphs_need_no_table_of_graphs(cugat, pooled):
    folder = write_shapes("new", extra=[1, 3000])
    (folder / "graphs.csv").unlink()
    cugat("predict", folder, "--model", pooled, "--output", "out.csv", "--report", "page.html")
    assert len(read_csv("out.csv")) == 42
    assert "How many graphs get each prediction" in Path("page.html").read_text()


def test_pooling_weights_sum_to_one_in_each_graph(cugat, shapes, pooled):
    cugat("predict", shapes, "--model", pooled, "--pooling-weights", "weights.csv")
    rows, sums = read_csv("weights.csv"), collections.Counter()
    nodes = read_csv(shapes / "nodes.csv")
    assert [(row["graph"], row["node"]) for row in rows] == [(n["graph"], n["id"]) for n in nodes]
    for row in rows:
        sums[row["graph"]] += float(row["weight"])
    assert list(sums.values()) == pytest.approx([1] * 40)


@pytest.mark.parametrize(
    ("labels", "metric", "column"),
    [
        ({"label": lambda graph: graph % 5 + 0.5}, "r2", "predicted_label"),
        (
            {"label_ring": lambda g: g % 2, "label_big": lambda g: "" if g % 7 else int(g % 5 > 2)},
            "micro_f1",
            "labels",
        ),
    ],
)
def test_other_tasks(cugat, labels, metric, column):
    folder = write_shapes("data", labels)
    result = cugat.json("train", folder, *BRIEF, "--save", "model", "--report", "page.html")
    assert result["metric"] == metric
    assert "10 test graphs" in Path("page.html").read_text()
    cugat("predict", folder, "--model", "model", "--output", "out.csv")
    assert sum(column in row for row in read_csv("out.csv")) == 40


def test_level_chooses_between_labels_in_both_places(cugat):
    folder = write_shapes("data")
    rows = [[*row.values(), "xyz"[at % 3]] for at, row in enumerate(read_csv("data/nodes.csv"))]
    write_csv("data/nodes.csv", [["id", "graph", "atom", "label"], *rows])
    assert cugat.json("info", folder, "--level", "nodes")["class_names"] == ["x", "y", "z"]
    Path("data/graphs.csv").rename("elsewhere.csv")
    info = cugat.json("info", folder, "--level", "graphs", "--graphs", "elsewhere.csv")
    assert info["class_names"] == ["path", "ring"]


def test_folds(cugat, shapes):
    result = cugat.json("train", shapes, "--folds", 4, *BRIEF)
    scores = [run["test_metric"] for run in result["runs"]]
    assert [run["split_index"] for run in result["runs"]] == [0, 1, 2, 3]
    assert result["test_metric_mean"] == pytest.approx(np.mean(scores))
    assert result["test_metric_deviation"] == pytest.approx(np.std(scores, ddof=1))
    (alone,) = cugat.json("train", shapes, "--folds", 4, "--split-index", 2, *BRIEF)["runs"]
    assert alone["history"] == result["runs"][2]["history"]


def test_resuming_is_bit_for_bit(either, shapes):
    assert_resumes(either, shapes, "--pooling", "attention", "--batch-size", 8, "--width", 8)


def test_init_runs_and_tuning(cugat, shapes, pooled):
    kept = cugat.json("predict", shapes, "--model", pooled)
    again = cugat.json("train", shapes, "--init", pooled, "--epochs", 0)
    assert again["recipe"]["pooling"] == "attention"
    assert again["runs"][0]["test_loss"] == pytest.approx(kept["test_loss"], rel=1e-3, abs=1e-6)
    tuned = cugat.json("train", shapes, *BRIEF, "--tune", "--runs", 2, "--pooling", "sum")
    assert len(tuned["runs"]) == 2
    assert len(tuned["tuning"]) > 1
    assert {trial["recipe"]["pooling"] for trial in tuned["tuning"]} == {"sum"}


def test_the_report_draws_a_graph_with_its_weights(cugat, shapes, pooled):
    words = ("predict", shapes, "--model", pooled, "--pooling-weights", "weights.csv")
    page = report(cugat, *words, "--report-graph", "g3")
    assert np.sum(list(table(page.card("Confusion")).values())) == 10
    card = page.card("Graph g3")
    assert len(card.findall("svg/g")) == 7
    drawn = {
        circle.findtext("title").split(",")[0]: float(circle.findtext("title").split()[-1])
        for circle in card.iter("circle")
    }
    written = {r["node"]: float(r["weight"]) for r in read_csv("weights.csv") if r["graph"] == "g3"}
    assert drawn == pytest.approx(written, rel=0.01)
    spots = np.array([(float(dot.get("cx")), float(dot.get("cy"))) for dot in card.iter("circle")])
    radii = np.linalg.norm(spots - spots.mean(0), axis=1)
    assert radii.max() < 1.1 * radii.min()  # A ring is drawn as one.


def test_graphs_of_one_node_and_of_thousands_are_drawn(cugat, pooled):
    words = ("predict", write_shapes("data", extra=[1, 3000]), "--model", pooled, "--report-graph")
    assert len(list(report(cugat, *words, "g40").card("Graph g40").iter("circle"))) == 1
    assert "80 of 3000 nodes" in report(cugat, *words, "g41").text


def test_users_text_stays_text(cugat, pooled):
    names = [f"=<b>{graph}</b>," for graph in range(40)]
    wrong = {"label": lambda graph: ("ring", "path")[graph % 2]}
    words = ("predict", write_shapes("data", wrong, names), "--model", pooled)
    files = ("--output", "out.csv", "--pooling-weights", "weights.csv")
    page = report(cugat, *words, *files, "--report-graph", names[1])
    assert page.card("Graph").findtext("h2") == f"Graph {names[1]}"
    listed = [row.get("title") for row in page.card("Worst mistakes").findall("table/tbody/tr/th")]
    assert listed
    assert set(listed) <= set(names)
    assert {read_csv(file)[0]["graph"] for file in files[1::2]} == {"'" + names[0]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--preset cora", "general model"),
        ("--hidden 8", "paper's model"),
        ("--fanout 5", "--fanout is for nodes and links"),
        ("--half-features", "--half-features is for nodes and links"),
        ("--hidden-links 0.1", "--hidden-links is for links"),
        ("--node-vectors", "--node-vectors is for nodes and links"),
        ("--label-inputs", "--label-inputs is for nodes"),
        ("--level graphs --two-sided", "--two-sided is for links"),
        ("--batch-size 4 --batch-graphs 5", "mean the same"),
        ("--report page --report-node 1", "--report-graph"),
    ],
)
def test_a_flag_for_another_level_is_refused(cugat, shapes, line, cause):
    assert cause in cugat.error("train", shapes, *line.split(), "--epochs", 1, status=2)


def test_two_sides_are_refused_when_the_data_decides_the_level(cugat, shapes):
    assert "--two-sided is for --task links" in cugat.error("train", shapes, "--two-sided")


def test_bad_input_changes_no_file(cugat, pooled):
    folder = write_shapes("data")
    cugat("train", folder, *BRIEF, "--save", "plain")
    before = snapshot()
    plain = ("predict", folder, "--model", "plain")
    assert "--pooling attention" in cugat.error(*plain, "--pooling-weights", "w.csv", status=2)
    assert "--top is for links" in cugat.error(*plain, "--top", 3, status=2)
    assert "overwrite" in cugat.error(*plain, "--output", "data/graphs.csv")
    assert "predicts graphs" in cugat.error(*plain, "--level", "nodes")
    assert "'g99'" in cugat.error(*plain, "--report", "page", "--report-graph", "g99")
    assert "--pooling attention" in cugat.error("train", folder, "--init", pooled, "--pooling=sum")
    assert snapshot() == before
