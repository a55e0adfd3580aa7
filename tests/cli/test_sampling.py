"""Training on samples of the graph."""

import pytest
from cli_support import assert_resumes
from report_support import report

SAMPLED = ("--fanout", "3,2", "--batch-size", 8)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--fanout 4,3", {"fanout": [4, 3], "depth": 2, "batch_size": 1024, "model": "general"}),
        ("--fanout ALL,-1,2 --depth 3", {"fanout": [-1, -1, 2]}),
        ("--fanout -1 --depth 4", {"fanout": [-1] * 4}),
        ("--fanout 2,2 --lr 0.02 --batch-size 9 --half-features", {"lr": 0.02, "batch_size": 9}),
        ("--fanout 2,2 --attention gatv2", {"attention": "gatv2"}),
        ("--fanout 3 --hidden 4,4", {"fanout": [3, 3, 3], "model": "paper"}),
    ],
)
def test_flags_reach_the_recipe(cugat, data, line, expected):
    recipe = cugat.json("train", data, *line.split(), "--epochs", 1)["recipe"]
    assert {key: recipe[key] for key in expected} == expected


def test_it_learns_and_tests_on_the_whole_graph(cugat, data):
    result = cugat.json("train", data, *SAMPLED, "--epochs", 15, "--save", "model")
    assert result["test_metric_mean"] > 0.9
    assert "baselines" not in result
    exact = cugat.json("predict", data, "--model", "model")
    assert result["runs"][0]["test_loss"] == pytest.approx(exact["test_loss"], rel=1e-3, abs=1e-6)
    assert "no graph" in cugat("train", data, *SAMPLED, "--epochs", 1, "--baselines").stdout


def test_resuming_is_bit_for_bit(either, data):
    assert_resumes(either, data, *SAMPLED, "--width", 8, "--half-features")


def test_a_model_keeps_its_depth(cugat, data):
    cugat("train", data, "--depth", 3, "--epochs", 1, "--save", "model")
    again = ("train", data, "--init", "model", "--epochs", 1, "--fanout")
    assert cugat.json(*again, 4)["recipe"]["fanout"] == [4, 4, 4]
    assert "--depth 3, which conflicts with --fanout 4,4" in cugat.error(*again, "4,4")


@pytest.mark.parametrize(("fanout", "varies"), [("3", True), ("3,2", False)])
def test_tuning_varies_the_depth_unless_the_fanout_gives_it(cugat, data, fanout, varies):
    result = cugat.json("train", data, "--fanout", fanout, "--tune", "--epochs", 1, "--runs", 2)
    recipes = [trial["recipe"] for trial in result["tuning"]]
    assert all(len(recipe["fanout"]) == recipe["depth"] for recipe in recipes)
    assert (len({recipe["depth"] for recipe in recipes}) > 1) == varies


def test_the_report_says_that_it_leaves_the_attention_out(cugat, data):
    page = report(cugat, "train", data, *SAMPLED, "--epochs", 2)
    assert "was sampled" in page.card("Attention").findtext("p")
    assert "Confusion matrix" in page.text
    assert "Neighbourhood" not in page.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--fanout 5,5 --depth 3", "--fanout 5,5 is for 2 layers, but --depth is 3"),
        ("--fanout 5,5,5 --preset cora", "the model has 2"),
        ("--fanout 5 --batch-graphs 2", "--batch-size"),
        ("--batch-size 8", "needs --fanout"),
        ("--half-features", "needs --fanout"),
        ("--pooling mean", "--pooling is for graphs"),
        ("--report page --report-graph 0", "--report-graph is for graphs"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(cugat, data, line, cause):
    assert cause in cugat.error("train", data, *line.split(), "--epochs", 1, status=2)
