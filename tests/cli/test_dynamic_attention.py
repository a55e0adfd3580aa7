"""--attention gatv2 and dot. tests/model/test_general_against_pytorch.py checks their numbers."""

from collections import Counter
from pathlib import Path

import pytest
from cli_support import read_csv

DATA = "synthetic"
SMALL = ("--depth", 2, "--width", 6, "--heads", 2, "--threads", 1, "--no-baselines")
each_kind = pytest.mark.parametrize("kind", ["gatv2", "dot"])


@each_kind
def test_the_flag_alone_selects_the_general_model(cugat, kind):
    recipe = cugat.json("train", DATA, "--attention", kind, "--epochs", 0)["recipe"]
    assert recipe == cugat.json("train", DATA, "--preset", "general", "--epochs", 0)["recipe"] | {
        "attention": kind
    }


@each_kind
def test_from_training_to_the_weights_and_the_report(cugat, kind):
    words = ("train", DATA, *SMALL, "--attention", kind)
    words += ("--attention-dropout", 0.2, "--feature-dropout", 0.1)
    trained = cugat.json(*words, "--epochs", 4, "--save", "m", "--checkpoint", "run")["runs"][0]
    without = cugat.json(*words, "--epochs", 4, "--attention-dropout", 0)["runs"][0]
    assert without["history"] != trained["history"]
    resumed = cugat.json("train", DATA, "--resume", "run", "--epochs", 6, "--no-baselines")
    assert resumed["runs"][0]["history"] == cugat.json(*words, "--epochs", 6)["runs"][0]["history"]

    outputs = ("--attention", "weights.csv", "--report", "page.html")
    result = cugat.json("predict", DATA, "--model", "m", *outputs)
    assert result["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-5)
    assert f"attention {kind}" in Path("page.html").read_text()
    totals, different = Counter(), {}
    for row in read_csv("weights.csv"):
        key = row["target"], row["layer"], row["head"]
        totals[key] += float(row["weight"])
        different.setdefault(key, set()).add(row["weight"])
    assert {key[1:] for key in totals} == {(layer, head) for layer in "01" for head in "01"}
    assert list(totals.values()) == pytest.approx([1] * len(totals), abs=1e-4)
    assert max(map(len, different.values())) > 1  # They are not the equal weights of `const`.


@each_kind
def test_what_does_not_go_with_it_is_named(cugat, kind):
    words = ("train", DATA, "--attention", kind, "--epochs", 1)
    assert "no staged kernels" in cugat.error(*words, "--kernels", "staged")
    refusal = cugat.error(*words, "--preset", "cora", status=2)
    assert f"--attention {kind} is for the general model" in refusal
