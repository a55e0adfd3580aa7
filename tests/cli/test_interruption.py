"""Ctrl-C, checkpoints and resuming."""

import json
import signal
from pathlib import Path

import pytest
from cli_support import Graph, interrupt_when

ENDLESS = ("--epochs", 1_000_000, "--patience", 1_000_000)


def interrupt(program, number, *words):
    """Sends the signal once the terminal shows an epoch, and returns the JSON."""
    status, output = interrupt_when(program, r"\(best ", number, "train", *words, "--json")
    assert status == 128 + number
    return json.loads(output)


def results(run):
    return {key: value for key, value in run.items() if key != "seconds_per_epoch"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_keeps_the_best_model(cugat, data, number):
    outputs = ("--no-calibrate", "--save", "model", "--report", "page.html")
    result = interrupt(cugat, number, data, *ENDLESS, *outputs)
    assert result["interrupted"]
    (run,) = result["runs"]
    kept = cugat.json("predict", data, "--model", "model")
    assert kept["val_loss"] == pytest.approx(
        run["history"]["val_loss"][run["best_epoch"] - 1], 1e-5
    )
    assert "interrupted" in Path("page.html").read_text()


def test_an_interruption_stops_every_run(cugat, data):
    result = interrupt(cugat, signal.SIGINT, data, *ENDLESS, "--runs", 1000)
    assert 1 <= len(result["runs"]) < 1000


def test_an_interrupted_fold_is_left_out(cugat, data):
    words = ("train", data, "--folds", 10, "--epochs", 1500, "--patience", 1500, "--json")
    result = json.loads(interrupt_when(cugat, r"split [1-8], ", signal.SIGINT, *words)[1])
    assert result["interrupted"]
    assert {run["epochs"] for run in result["runs"]} == {1500}
    assert any(f"{len(result['runs'])} of 10 folds" in note for note in result["notes"])


def test_only_finished_runs_make_a_mean(cugat, data):
    words = ("train", data, "--runs", 20, "--threads", 1, "--json")
    limits = ("--epochs", 1500, "--patience", 1500)
    result = json.loads(interrupt_when(cugat, r"[1-9]/20 done", signal.SIGINT, *words, *limits)[1])
    assert {(run["epochs"], run["finished"]) for run in result["runs"]} == {(1500, True)}
    scores = [run["test_metric"] for run in result["runs"]]
    assert result["test_metric_mean"] == pytest.approx(sum(scores) / len(scores))

    early = json.loads(interrupt_when(cugat, r"\(best ", signal.SIGINT, *words, *ENDLESS)[1])
    assert [run["finished"] for run in early["runs"]] == [False]
    assert early["test_metric_mean"] is None


def test_an_unfinished_checkpoint_is_not_replaced(cugat, data):
    interrupt(cugat, signal.SIGINT, data, *ENDLESS, "--checkpoint", "state")
    kept = Path("state").read_bytes()
    for option in "--checkpoint", "--save":
        assert "go on with --resume" in cugat.error("train", data, "--epochs", 1, option, "state")
    assert Path("state").read_bytes() == kept


def test_resuming_after_ctrl_c(cugat, data):
    first = interrupt(cugat, signal.SIGINT, data, *ENDLESS, "--checkpoint", "state")
    end = ("--epochs", first["runs"][0]["epochs"] + 20)
    resumed = cugat.json("train", data, "--resume", "state", *end, "--save", "resumed")
    whole = cugat.json("train", data, *ENDLESS, *end, "--save", "whole")
    assert results(resumed["runs"][0]) == results(whole["runs"][0])
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()


def test_resuming_is_bit_for_bit(either, data):
    recipe = ("--seed", 3, "--hidden", 4, "--heads", "2,1", "--lr", 0.02, "--directed")
    whole = either.json("train", data, *recipe, "--epochs", 7, "--save", "whole")
    either("train", data, *recipe, "--epochs", 2, "--checkpoint", "state")
    # The recipe may be typed again or left out.
    either("train", data, *recipe, "--epochs", 5, "--resume", "state", "--checkpoint", "state")
    resumed = either.json("train", data, "--epochs", 7, "--resume", "state", "--save", "resumed")
    assert resumed["recipe"] == whole["recipe"]
    assert results(resumed["runs"][0]) == results(whole["runs"][0])
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()


def test_resuming_a_run_that_began_from_a_model(cugat, data, model):
    cugat("train", data, "--init", model, "--epochs", 6, "--save", "whole")
    cugat("train", data, "--init", model, "--epochs", 3, "--checkpoint", "state")
    for again in ([], ["--init", model]):
        cugat("train", data, *again, "--epochs", 6, "--resume", "state", "--save", "resumed")
        assert Path("resumed").read_bytes() == Path("whole").read_bytes()


def test_a_checkpoint_refuses_another_job(cugat, data):
    cugat("train", data, "--epochs", 2, "--checkpoint", "state")
    assert "data" in cugat.error("train", Graph(seed=1).write("other"), "--resume", "state")
    assert "seed" in cugat.error("train", data, "--resume", "state", "--seed", 1)
    assert "state" in cugat.error("train", data, "--resume", "state", "--lr", 0.5)
