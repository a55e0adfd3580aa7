import os
import pty
import re
import statistics

import numpy as np
import pytest
from cli_support import Graph, read_tensors, relative_error, shared

SMALL = ("--hidden", 4, "--heads", "2,1", "--epochs", 4)


def history(program, *words):
    return program.json("train", *words)["runs"][0]["history"]


def test_json(either, data):
    result = either.json("train", data, *SMALL, "--seed", 7)
    assert (result["device"], result["metric"]) == (either.device, "accuracy")
    (run,) = result["runs"]
    assert (run["seed"], run["epochs"]) == (7, 4)
    assert 1 <= run["best_epoch"] <= 4
    assert 0 <= run["test_metric"] <= 1
    assert run["seconds_per_epoch"] > 0
    assert {name: len(values) for name, values in run["history"].items()} == dict.fromkeys(
        ["train_loss", "val_loss", "val_metric"], 4
    )


def test_the_emulated_device_says_what_it_is_and_gives_no_time(emulated, data):
    result = emulated("train", data, *SMALL)
    assert "emulated" in result.stderr
    assert " ms" not in result.stdout
    assert any("emulated" in note for note in emulated.json("train", data, *SMALL)["notes"])


def test_auto_says_why_it_takes_the_cpu(cugat, data):
    result = cugat("train", data, *SMALL, "--device", "auto", env={"CUDA_VISIBLE_DEVICES": ""})
    assert re.search(r"^device +cpu: .*; .*GPU", result.stderr, re.MULTILINE)
    assert "\r" not in result.stderr


def test_a_terminal_shows_progress_and_clears_it(cugat, data):
    terminal, line = pty.openpty()
    with cugat.start("train", data, *SMALL, stderr=line) as process:
        assert "accuracy" in process.communicate()[0]
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal)
    os.close(line)
    assert "cpu" in shown
    assert "\r\x1b[Kepoch " in shown
    assert shown.endswith("\r\x1b[K")


def test_cora_reaches_the_papers_accuracy(cugat):
    shared("planetoid")
    (run,) = cugat.json("train", "cora")["runs"]
    assert run["test_metric"] > 0.81  # The paper's mean less three deviations.
    assert run["best_epoch"] + 100 <= run["epochs"] < 5000


def test_twenty_steps_from_the_authors_weights(cugat):
    weights = shared("../reference/cora_official.safetensors")
    expected = read_tensors(shared("../reference/cora_official_expected.safetensors"))
    losses = history(cugat, "cora", "--init", weights, "--dropout", 0, "--epochs", 20)
    assert relative_error(losses["train_loss"], expected["adam.train_loss"]) < 1e-4
    assert relative_error(losses["val_loss"], expected["adam.val_loss"]) < 1e-4


def test_each_of_several_runs_is_as_it_is_alone(cugat):
    words = ("train", "synthetic", "--epochs", 10)
    result = cugat.json(*words, "--seed", 4, "--runs", 3)
    assert [run["seed"] for run in result["runs"]] == [4, 5, 6]
    assert result["runs"][1]["history"] == history(cugat, *words[1:], "--seed", 5)
    assert result["runs"][1]["history"] != result["runs"][0]["history"]

    metrics = [run["test_metric"] for run in result["runs"]]
    mean, deviation = statistics.mean(metrics), statistics.stdev(metrics)
    assert result["test_metric_mean"] == pytest.approx(mean)
    assert result["test_metric_deviation"] == pytest.approx(deviation)
    assert f"{mean:.2%} +- {deviation:.2%}" in cugat(*words, "--seed", 4, "--runs", 3).stdout


def test_how_it_is_computed_does_not_matter(either, data):
    usual = history(either, data, *SMALL)
    assert history(either, data, *SMALL, "--eager", "--poll-interval", 1, "--threads", 1) == usual
    for flags in (
        ["--kernels", "staged", "--projection", "sparse"],
        ["--projection", "cublas", "--all-rows"],
    ):
        other = history(either, data, *SMALL, *flags)
        assert relative_error(other["val_loss"], usual["val_loss"]) < 1e-5


def test_the_devices_draw_the_same_dropout(cugat, emulated, data):
    on_cpu, on_device = (history(program, data, *SMALL) for program in (cugat, emulated))
    assert relative_error(on_device["train_loss"], on_cpu["train_loss"]) < 1e-5


def test_init_takes_the_architecture_and_the_weights(cugat, data):
    shape = ("--hidden", "3,5", "--heads", "2,2,3", "--residual", "--hops", 2)
    first = cugat.json("train", data, *shape, "--epochs", 5, "--save", "first")
    again = cugat.json("train", data, "--init", "first", "--epochs", 0, "--save", "again")
    assert again["recipe"] == {**first["recipe"], "epochs": 0, "calibrate": False}
    assert again["runs"][0]["test_loss"] == first["runs"][0]["test_loss"]
    np.testing.assert_equal(read_tensors("again"), read_tensors("first"))
    assert "--hidden 3,5" in cugat.error("train", data, "--init", "first", "--hidden", "4,4")
    nearer = cugat.json("train", data, "--init", "first", "--epochs", 0, "--hops", 1)
    assert nearer["runs"][0]["test_loss"] != first["runs"][0]["test_loss"]


def test_a_model_can_be_trained_further_in_place(cugat, data):
    cugat("train", data, "--epochs", 2, "--save", "model")
    before = read_tensors("model")["encoder.weight"]
    cugat("train", data, "--epochs", 2, "--init", "model", "--save", "model")
    assert 0 < relative_error(read_tensors("model")["encoder.weight"], before) < 0.1


@pytest.mark.parametrize(
    ("graph", "metric"),
    [(Graph(), "accuracy"), (Graph().multilabel(), "micro_f1"), (Graph().regression(), "r2")],
    ids=["classes", "multilabel", "regression"],
)
def test_each_task_is_inferred_and_learned(cugat, graph, metric):
    result = cugat.json("train", graph.write("data"), "--dropout", 0, "--epochs", 300)
    assert result["metric"] == metric
    assert result["runs"][0]["test_metric"] > 0.8
    assert ("test_rmse" in result["runs"][0]) == (metric == "r2")


def test_a_missing_split_is_made_and_announced(cugat):
    folder = Graph().without("split").write("data")
    assert "has no split, so made one" in cugat("train", folder, *SMALL).stderr
    assert history(cugat, folder, *SMALL) != history(cugat, folder, *SMALL, "--split-seed", 1)


def test_the_saved_model_is_said_to_be_the_first_folds(cugat, data):
    words = ("train", data, "--folds", 3, "--epochs", 2, "--save", "model")
    assert "model (the first fold's)" in cugat(*words).stderr
    assert "model (the first fold's seed " in cugat(*words, "--runs", 2).stderr
