"""The edges' other columns, from the table to a saved model and back."""

from pathlib import Path

import numpy as np
import pytest
from cli_support import read_csv, write_csv

NODES = 240
QUICK = ("--depth", 1, "--width", 8, "--heads", 2, "--threads", 1, "--no-baselines")


@pytest.fixture
def ratings():
    """A node's label is the sign of the ratings that it gets. Those that it gives say nothing."""
    random = np.random.default_rng(0)
    good = random.random(NODES) < 0.5
    sources, targets = random.integers(NODES, size=(2, 5 * NODES))
    values = np.where(good[targets], 1, -1) + random.normal(0, 0.3, len(targets))
    kinds = random.choice(["sale", "loan"], len(targets))
    Path("data").mkdir()
    nodes = zip(range(NODES), random.random(NODES), np.where(good, "good", "bad"), strict=True)
    write_csv("data/nodes.csv", [("id", "noise", "label"), *nodes])
    rows = [
        ("source", "target", "rating", "kind"),
        *zip(sources, targets, values, kinds, strict=True),
    ]
    write_csv("data/edges.csv", rows)
    return rows


def test_the_model_learns_what_only_the_edges_hold(cugat, ratings):
    words = ("train", "data", *QUICK, "--bidirectional", "--epochs", 60)
    result = cugat.json(*words)
    assert result["edge_feature_names"] == ["rating", "kind=loan", "kind=sale"]
    assert result["runs"][0]["test_roc_auc"] > 0.95
    assert cugat.json(*words, "--ignore-column", "rating")["runs"][0]["test_roc_auc"] < 0.75


def test_unread_columns_change_no_bit(cugat, ratings):
    def history(*flags):
        return cugat.json("train", "data", "--epochs", 3, *flags)["runs"][0]["history"]

    write_csv("ends.csv", [row[:2] for row in ratings])
    write_csv("data/edges.csv", [*ratings[:-1], (*ratings[-1][:2], "high", "sale")])
    assert "expected a number in the column 'rating'" in cugat.error("train", "data")
    bare = history(*QUICK, "--edges", "ends.csv")
    assert history(*QUICK, "--no-edge-features") == bare
    assert history(*QUICK, "--ignore-column", "rating,edges.kind") == bare
    for paper in ("--preset", "cora"), ("--hidden", 4):
        assert history(*paper) == history(*paper, "--edges", "ends.csv")


def test_info_shows_the_columns(cugat, ratings):
    result = cugat.json("info", "data", "--column", "kind=ignore")
    assert result["edge_features"] == 1
    assert [(c["name"], c["kind"]) for c in result["edge_columns"]] == [
        ("rating", "number"),
        ("kind", "ignored"),
    ]
    assert "'kind': category, 2 values" in cugat("info", "data").stdout


def test_a_saved_model_reads_new_edges(cugat, ratings):
    def logits(*flags):
        result = cugat.json("predict", "data", "--model", "m", "--logits", "l.npy", *flags)
        return np.load("l.npy"), result

    words = ("train", "data", *QUICK, "--bidirectional", "--epochs", 5)
    trained = cugat.json(*words, "--save", "m", "--checkpoint", "run", "--report", "train.html")
    whole, result = logits("--attention", "weights.csv", "--report", "page.html")
    assert result["test_loss"] == pytest.approx(trained["runs"][0]["test_loss"], rel=1e-5)
    assert "3 edge features" in Path("page.html").read_text()
    given = {(str(row[0]), str(row[1])) for row in ratings[1:] if row[0] != row[1]}
    attended = {(row["source"], row["target"]) for row in read_csv("weights.csv")}
    assert attended == given | {pair[::-1] for pair in given}

    write_csv("turned.csv", [row[::-1] for row in ratings])
    assert np.array_equal(logits("--edges", "turned.csv")[0], whole)
    write_csv("blank.csv", [ratings[0], *((*row[:2], "", row[3]) for row in ratings[1:])])
    write_csv("fewer.csv", [(*row[:2], row[3]) for row in ratings])
    fewer, result = logits("--edges", "fewer.csv")
    assert np.array_equal(fewer, logits("--edges", "blank.csv")[0])
    assert not np.array_equal(fewer, whole)
    assert any("takes 'rating' of each edge" in note for note in result["notes"])
    assert any("reads 'rating' of each edge" in warning for warning in result["warnings"])

    resumed = cugat.json("train", "data", "--resume", "run", "--epochs", 7, "--no-baselines")
    assert resumed["runs"][0]["history"] == cugat.json(*words, "--epochs", 7)["runs"][0]["history"]
    cugat("train", "data", "--init", "m", "--epochs", 0, "--edges", "fewer.csv", "--save", "m")
    assert np.array_equal(logits()[0], whole)
