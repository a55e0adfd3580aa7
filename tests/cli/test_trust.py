"""Calibration, intervals, ensembles and refitting."""

import json
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    Graph,
    interrupt_when,
    read_csv,
    read_tensors,
    write_clubs,
    write_shapes,
)
from tables_support import Shop, write_tables

QUICK = ("--epochs", 12, "--width", 16, "--depth", 2, "--no-baselines", "--threads", 1)


def noisy(kind):
    """600 nodes whose labels are only partly known from their features."""
    graph, random = Graph(600), np.random.default_rng(1)
    signal = graph.features[:, 3] - 3 + random.normal(0, 0.3, 600)
    graph.without("label").columns |= {
        "classes": {"label": np.digitize(signal, [0.3, 0.7]).tolist()},
        "two": {"label": (signal > 0.6).astype(int).tolist()},
        "labels": {
            "label_a": (signal > 0.6).astype(int).tolist(),
            "label_b": (signal < 0).astype(int).tolist(),
        },
        "numbers": {"label": (1e9 + signal).tolist()},
    }[kind]
    graph.write("noisy")
    return graph


def column_block(rows, prefix):
    return np.array([[float(row[n]) for n in row if n.startswith(prefix)] for row in rows])


def logits_of(cugat, data, model):
    cugat("predict", data, "--model", model, "--logits", "logits.npy")
    return np.load("logits.npy")


@pytest.mark.parametrize("weights", ["none", "balanced"])
@pytest.mark.parametrize("kind", ["classes", "two", "labels"])
def test_the_printed_figures_are_those_of_the_written_probabilities(cugat, kind, weights):
    graph, train = noisy(kind), ("train", "noisy", *QUICK, "--class-weights", weights)
    (run,) = cugat.json(*train, "--save", "model")["runs"]
    (raw,) = cugat.json(*train, "--no-calibrate")["runs"]
    assert run["history"] == raw["history"] and run["val_loss"] < raw["val_loss"]
    if weights == "balanced" or kind == "classes":
        assert run["test_metric"] == raw["test_metric"]
    again = cugat.json("predict", "noisy", "--model", "model", "--output", "out.csv")
    assert again["test_calibration_error"] == pytest.approx(run["test_calibration_error"], 1e-4)

    test = np.array(graph.split) == "test"
    rows = read_csv("out.csv")
    chances = column_block(rows, "p_")[test]
    if kind == "labels":
        truth = np.array([graph.columns["label_a"], graph.columns["label_b"]]).T[test]
        of_truth = np.where(truth, chances, 1 - chances)
        given = np.array([[f"label_{n}" in row["labels"] for n in "ab"] for row in rows])[test]
        metric = 2 * (given & truth).sum() / (given.sum() + truth.sum())
    else:
        truth = np.array(graph.columns["label"])[test]
        of_truth = chances[np.arange(len(truth)), truth]
        metric = np.mean(np.array([int(row["class"]) for row in rows])[test] == truth)
    assert -np.log(of_truth).mean() == pytest.approx(run["test_loss"], rel=1e-5)
    assert metric == pytest.approx(run["test_metric"])
    if weights == "balanced":  # The rare class is as likely as it is common.
        rare = truth[:, 0] if kind == "labels" else truth == chances.shape[1] - 1
        assert chances[:, 0 if kind == "labels" else -1].mean() == pytest.approx(
            rare.mean(), abs=0.06
        )


def test_intervals_cover_what_is_printed(cugat):
    graph = noisy("numbers")
    for coverage, flags in (0.9, ()), (0.5, ("--coverage", 0.5)):
        result = cugat.json("train", "noisy", *QUICK, *flags, "--save", "model")
        printed = cugat("predict", "noisy", "--model", "model", "--output", "out.csv").stdout
        rows = read_csv("out.csv")
        assert list(rows[0]) == ["id", "predicted_label", "lower_label", "upper_label"]
        lower, upper = (column_block(rows, end)[:, 0] for end in ("lower", "upper"))
        within = (lower <= graph.columns["label"]) & (graph.columns["label"] <= upper)
        covered = within[np.array(graph.split) == "test"].mean()
        assert result["test_coverage_mean"] == pytest.approx(covered)
        assert covered == pytest.approx(coverage, abs=0.12)
        assert f"for {coverage:.0%}; it covers {covered:.1%} of the test" in printed
    printed = cugat("train", "noisy", *QUICK, "--coverage", 0.999).stdout
    assert "none, as there are too few validation nodes for 99.9%" in printed


def test_a_model_that_is_only_evaluated_keeps_its_calibration(cugat, data):
    fitted = cugat.json("train", data, *QUICK, "--save", "model", "--checkpoint", "state")
    assert np.array_equal(logits_of(cugat, data, "state"), logits_of(cugat, data, "model"))
    cugat("train", data, *QUICK, "--no-calibrate", "--save", "raw")
    evaluate = ("train", data, "--epochs", 0, "--init")
    assert cugat.json(*evaluate, "model")["calibration"] == fitted["calibration"]
    assert "calibration" not in cugat.json(*evaluate, "raw")
    assert cugat.json(*evaluate, "raw", "--calibrate")["calibration"] == fitted["calibration"]


@pytest.mark.parametrize("level", ["nodes", "graphs", "tables"])
def test_an_ensemble_is_the_calibrated_mean_of_its_seeds(cugat, data, level):
    if level != "nodes":
        data = write_shapes("shapes") if level == "graphs" else write_tables("shop", Shop().tables)
    train = ("train", data, *QUICK, "--epochs", 3)
    result = cugat.json(*train, "--seed", 4, "--ensemble", 2, "--save", "both")
    for seed in 4, 5:
        cugat(*train, "--seed", seed, "--no-calibrate", "--save", seed)
    mean = np.mean([logits_of(cugat, data, seed) for seed in (4, 5)], axis=0)
    calibration = result["calibration"]
    expected = calibration["scale"] * mean + (calibration["shifts"] or 0)
    np.testing.assert_allclose(logits_of(cugat, data, "both"), expected, atol=1e-5)

    (run,) = result["runs"]
    assert [member["seed"] for member in run["members"]] == [4, 5] and result["ensemble"] == 2
    extras = ("--embeddings", "both.npy", "--report", "page.html")
    again = cugat("predict", data, "--model", "both", *extras, "--json")
    assert json.loads(again.stdout)["test_loss"] == pytest.approx(run["test_loss"], rel=1e-5)
    assert "are the first seed's" in again.stderr
    cugat("predict", data, "--model", 4, "--embeddings", "first.npy")
    np.testing.assert_allclose(np.load("both.npy"), np.load("first.npy"), atol=1e-5)


def test_runs_of_ensembles_take_the_next_seeds(either, data):
    train = ("train", data, *QUICK, "--epochs", 2, "--ensemble", 2)
    runs = either.json(*train, "--runs", 2, "--threads", 2)["runs"]
    assert [[member["seed"] for member in run["members"]] for run in runs] == [[0, 1], [2, 3]]
    assert either.json(*train, "--seed", 2)["runs"][0]["test_loss"] == runs[1]["test_loss"]


def test_tuning_and_folds_take_an_ensemble(cugat, data):
    result = cugat.json("train", data, *QUICK, "--ensemble", 2, "--tune", "--folds", 2, "--refit")
    assert [len(run["members"]) for run in result["runs"]] == [2, 2]
    assert result["refitted"] and "calibration" in result


def test_an_interrupted_ensemble_keeps_the_seeds_that_finished(cugat, data):
    words = ("train", data, "--ensemble", 100, "--epochs", 1000, "--patience", 1000, "--json")
    output = interrupt_when(cugat, r"[2-9]/100 done", signal.SIGINT, *words, "--save", "model")[1]
    result = json.loads(output)
    (run,) = result["runs"]
    assert 2 <= result["ensemble"] == len(run["members"]) < 100 and not run["finished"]
    assert all(member["finished"] for member in run["members"])
    assert cugat.json("predict", data, "--model", "model")["ensemble"] == result["ensemble"]


@pytest.mark.parametrize("recipe", [(), ("--label-inputs",), ("--ensemble", 2)])
def test_a_refit_trains_on_all_labels_and_keeps_the_earlier_scores(cugat, data, recipe):
    earlier = cugat.json("train", data, *QUICK, *recipe)
    result = cugat.json("train", data, *QUICK, *recipe, "--refit", "--save", "model")
    (run,) = earlier["runs"]
    epochs = result["refit_epochs"]
    assert abs(epochs - np.mean([each["best_epoch"] for each in run.get("members", [run])])) <= 0.5
    assert result["runs"][0]["test_loss"] == run["test_loss"]
    assert any("is the earlier run's" in note for note in result["notes"])

    graph = Graph()
    graph.columns["split"] = ["train"] * len(graph.ids)
    graph.write("all")
    cugat(
        "train", "all", *QUICK, *recipe, "--epochs", epochs, "--warm-up", epochs, "--save", "all/m"
    )
    expected, found = read_tensors("all/m"), read_tensors("model")
    assert found.keys() == expected.keys()
    assert all(np.array_equal(found[name], expected[name]) for name in expected)

    again = cugat.json("predict", data, "--model", "model", "--report", "page.html")
    assert again["calibration"] == earlier["calibration"]
    assert again["val_metric"] is None and again["test_metric"] is None
    assert any("refitted on all labels" in note for note in again["notes"])
    assert not re.search("(test|validation) (accuracy|nodes)", Path("page.html").read_text())
    refusal = cugat.error("train", data, "--init", "model", "--epochs", 0)
    assert "ensemble" in refusal if "--ensemble" in recipe else "refitted" in refusal


def test_an_interrupted_refit_saves_the_earlier_model(cugat, data):
    epochs = ("--epochs", 3000, "--warm-up", 3000)
    words = ("train", data, *QUICK, *epochs, "--refit", "--save", "model", "--json")
    result = json.loads(interrupt_when(cugat, "refitting", signal.SIGINT, *words)[1])
    assert result["interrupted"] and "refitted" not in result
    again = cugat.json("predict", data, "--model", "model")
    assert again["test_loss"] == pytest.approx(result["runs"][0]["test_loss"], rel=1e-5)


@pytest.mark.parametrize("level", ["graphs", "tables"])
def test_graphs_and_tables_are_refitted(cugat, level):
    data = write_shapes("shapes") if level == "graphs" else write_tables("shop", Shop().tables)
    train = ("train", data, *QUICK, "--epochs", 2)
    cugat(*train, "--save", "earlier")
    assert "those of the run before the refit" in cugat(*train, "--refit", "--save", "m").stdout
    assert not np.array_equal(read_tensors("m")["head.bias"], read_tensors("earlier")["head.bias"])
    assert cugat.json("predict", data, "--model", "m")["test_metric"] is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--ensemble", 2, "--checkpoint", "state"), "--ensemble cannot go with a checkpoint"),
        (("--ensemble", 2, "--init", "model"), "--ensemble cannot go with --init"),
        (("--refit", "--checkpoint", "state"), "--refit cannot go with a checkpoint"),
        (("--refit", "--epochs", 0), "--refit cannot go with --epochs 0"),
        (("--coverage", 0.8), "--coverage is for regression"),
        (("--coverage", 90), "--coverage needs a number between 0 and 1"),
    ],
)
def test_what_makes_no_sense_is_refused(cugat, data, words, message):
    assert message in cugat.error("train", data, *words, status=2)


@pytest.mark.parametrize("words", [("--ensemble", 2), ("--refit",), ("--calibrate",)])
def test_links_take_none_of_it(cugat, words):
    train = ("train", write_clubs("clubs.csv"), "--task", "links", *words)
    assert "is for nodes and graphs" in cugat.error(*train, status=2)


def test_with_no_validation_nothing_is_fitted(cugat):
    graph = Graph()
    graph.columns["split"] = [part.replace("val", "train") for part in graph.split]
    assert "not calibrated" in cugat("train", graph.write("data"), *QUICK).stdout
    assert "--refit needs validation nodes" in cugat.error("train", "data", "--refit")
