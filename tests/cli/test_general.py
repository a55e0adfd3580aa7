"""The general recipe on the command line: its default, its options, tuning and the baselines."""

import resource
from pathlib import Path

import numpy as np
import pytest
from cli_support import Graph, read_csv, read_tensors, relative_error, shared

QUICK = ("--epochs", 5)


def imbalanced(folder, nodes=400):
    """One node in twenty is rare, and nothing tells which."""
    graph = Graph(nodes)
    graph.columns["label"] = ["rare" if node % 20 == 7 else "usual" for node in range(nodes)]
    graph.columns["split"] = [("train", "val", "test")[node // 20 % 3] for node in range(nodes)]
    graph.without("a", "b", "c", "d").columns["x"] = [1] * nodes
    graph.edges = [(node, (node + 1) % nodes) for node in range(nodes)]
    return graph.write(folder)


def test_it_is_the_default_but_on_the_papers_data(cugat, data):
    def model(*words):
        return cugat.json("train", *words, "--epochs", 0)["recipe"]["model"]

    assert model(data) == model(shared("npz/cora.npz")) == "general"
    assert model("synthetic") == model(shared("planetoid/ind.cora.x")) == "paper"
    assert (
        model("synthetic", "--preset", "general") == model("synthetic", "--depth", 1) == "general"
    )
    assert model(data, "--heads", "2,1") == model(data, "--hidden", 16) == "paper"
    for option in "--heads=2", "--hops=2", "--attention=const":
        assert (model(data, option), model("synthetic", option)) == ("general", "paper")


def test_its_regularisation_follows_the_features(cugat, data):
    narrow, wide = (
        cugat.json("train", source, "--epochs", 0)["recipe"]
        for source in (data, shared("npz/texas.npz"))
    )
    assert (narrow["dropout"], narrow["weight_decay"], narrow["select"]) == (0.4, 0, "metric")
    assert (wide["dropout"], wide["weight_decay"], wide["input_dropout"]) == (0.5, 0.1, 0.5)


def test_its_depth_follows_the_distances_however_the_edges_are_listed(cugat):
    def recipe(edges):
        graph = Graph(4500)
        graph.edges = edges
        found = cugat.json("train", graph.write(str(len(edges))), "--epochs", 0)["recipe"]
        return found["depth"], found["dropout"]

    ring = [(node, (node + step) % 4500) for node in range(4500) for step in (1, 2, 3)]
    both_ways = ring + [(target, source) for source, target in ring]
    assert recipe(ring) == recipe(both_ways) == (6, 0.4)
    assert recipe([(0, node) for node in range(1, 4500)])[0] == 3
    airports = cugat.json("train", shared("tables/airports"), "--epochs", 0)["recipe"]
    assert (airports["depth"], airports["dropout"]) == (3, 0.2)


def test_a_saved_model_gives_the_scores_of_its_training(either, data):
    words = ("--depth", 2, "--width", 12, "--heads", 3, "--label-inputs", "--save", "model")
    result = either.json("train", data, *QUICK, *words)
    assert read_tensors("model")["blocks.1.att_src"].shape == (1, 3, 4)
    outputs = ("--embeddings", "e.npy", "--attention", "a.csv", "--report", "report.html")
    again = either.json("predict", data, "--model", "model", *outputs)
    for key in ("val_metric", "val_loss", "test_loss", "test_macro_f1", "test_average_precision"):
        assert again[key] == pytest.approx(result["runs"][0][key], rel=1e-5)
    assert np.load("e.npy").shape == (60, 12)
    rows = read_csv("a.csv")
    assert not [row for row in rows if row["source"] == row["target"]]
    assert sum(float(row["weight"]) for row in rows) == pytest.approx(60 * 2 * 3)
    assert "self loop" not in Path("report.html").read_text()


@pytest.mark.parametrize("attention", ["const", "gcn"])
def test_fixed_weights_on_a_directed_graph_with_lone_nodes(cugat, emulated, attention):
    graph = Graph()
    graph.edges = graph.edges[:40]
    # Small, since two back ends part ways once rounding puts any ReLU's input on different sides.
    words = ("train", graph.write("few"), "--width", 8, "--attention", attention, *QUICK)
    cpu, gpu = (p.json(*words, "--directed")["runs"][0]["history"] for p in (cugat, emulated))
    assert relative_error(gpu["val_loss"], cpu["val_loss"]) < 1e-4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--preset", "general", "--hidden", 8), "--hidden is for the paper's"),
        (("--preset", "cora", "--depth", 2), "--depth is for the general model"),
        (("--preset", "cora", "--tune"), "--tune is for the general model"),
        (("--width", 30), "--width 30 is not a multiple of --heads 4"),
        (("--depth", 2, "--heads", "4,1"), "--heads is one number"),
        (("--split-index", "all", "--checkpoint", "state"), "a checkpoint, which holds one run"),
    ],
)
def test_contradictions_are_named(cugat, data, words, message):
    assert message in cugat.error("train", data, *words, status=2)


def test_a_model_trained_on_ranks_takes_no_other_scaling(cugat, data):
    cugat("train", data, *QUICK, "--save", "model")
    words = ("predict", data, "--model", "model", "--normalize", "rows")
    assert "trained on ranks" in cugat.error(*words)
    assert "--depth" in cugat.error("train", data, "--init", "model", "--depth", 1)


@pytest.mark.parametrize(
    ("select", "figure", "best"), [("loss", "val_loss", min), ("metric", "val_metric", max)]
)
def test_the_first_best_epoch_is_kept(either, data, select, figure, best):
    words = ("--preset", "cora", "--lr", 0.1, "--select", select, "--patience", 4, "--epochs", 60)
    (run,) = either.json("train", data, *words, "--no-calibrate")["runs"]
    history = run["history"][figure]
    assert run["best_epoch"] == history.index(best(history)) + 1 == run["epochs"] - 4
    assert run[figure] == pytest.approx(best(history), rel=1e-5)


@pytest.mark.parametrize(("classes", "select"), [(2, "roc-auc"), (3, "metric")])
def test_after_a_perfect_score_the_loss_decides_unless_a_rule_is_named(either, classes, select):
    graph = Graph()
    graph.columns["label"] = [f"class {node % 3 % classes}" for node in range(60)]
    words = ("train", graph.write("easy"), "--width", 16, "--epochs", 40, "--no-baselines")
    (usual,), (named,) = (either.json(*words, *more)["runs"] for more in ((), ("--select", select)))
    history = usual["history"]
    assert named["best_epoch"] == history[f"val_{select.replace('-', '_')}"].index(1) + 1
    assert usual["best_epoch"] == np.argmin(history["val_loss"]) + 1 > named["best_epoch"]


def test_pubmed_selects_by_loss(cugat):
    shared("planetoid/ind.pubmed.x")
    assert cugat.json("train", "pubmed", "--epochs", 1)["recipe"]["select"] == "loss"


@pytest.mark.parametrize("preset", ["general", "cora"])
def test_one_class_in_twenty_stops_and_warns(cugat, preset):
    done = cugat("train", imbalanced("skewed"), "--preset", preset, "--save", "model", "--json")
    assert "warning   the model predicts one class" in done.stderr
    assert '"test_metric":0.95' in done.stdout
    assert "predicts one class" in cugat("predict", "skewed", "--model", "model").stderr


def test_balanced_weights_make_the_classes_count_alike(cugat):
    words = ("--class-weights", "balanced", "--dropout", 0, "--select", "loss", "--epochs", 60)
    (run,) = cugat.json("train", imbalanced("skewed"), *words)["runs"]
    assert run["history"]["train_loss"][-1] == pytest.approx(np.log(2), abs=0.01)


def test_a_class_that_training_lacks_is_a_warning(cugat):
    graph = Graph()
    graph.columns["label"][graph.split.index("test")] = "mauve"
    (warning, *_) = cugat.json("train", graph.write("odd"), *QUICK)["warnings"]
    assert "no training node has the class 'mauve'" in warning


def test_baselines_show_what_the_graph_added(cugat):
    graph = Graph(300)
    graph.edges = graph.edges[:-2]
    # Only the training nodes' features tell their class, so the others need their neighbours.
    for name in "abcd":
        values = zip(graph.columns[name], graph.split, strict=True)
        graph.columns[name] = [value if part == "train" else 3 for value, part in values]
    folder = graph.write("blind")
    result = cugat.json("train", folder, "--epochs", 60, "--report", "report.html")
    assert result["test_metric_mean"] > 0.9
    assert result["baselines"]["no_graph"]["test_metric"] == pytest.approx(1 / 3)
    assert result["baselines"]["constant"]["test_metric"] == pytest.approx(1 / 3)
    assert "without the graph" in Path("report.html").read_text()
    assert "\nno graph  accuracy 33.3%" in cugat("train", folder, *QUICK).stdout

    assert "baselines" not in cugat.json("train", folder, *QUICK, "--no-baselines")
    assert "baselines" not in cugat.json("train", folder, *QUICK, "--preset", "cora")
    assert "baselines" in cugat.json("train", folder, *QUICK, "--preset", "cora", "--baselines")


def test_tuning_keeps_the_best_by_validation_and_says_how_to_repeat_it(cugat, data):
    words = ("train", data, "--tune", "--select", "loss", "--epochs", 12, "--no-baselines")
    result = cugat.json(*words, "--runs", 2)
    (chosen,) = (trial for trial in result["tuning"] if trial["chosen"])
    assert len(result["tuning"]) > 4
    assert chosen["val_score"] == min(trial["val_score"] for trial in result["tuning"])
    assert chosen["recipe"] == result["recipe"]

    (line,) = (line for line in cugat(*words).stdout.splitlines() if line.startswith("chosen"))
    flags = line.split(": ")[1].split()
    alone = cugat.json(*(word for word in words if word != "--tune"), *flags, "--runs", 2)
    assert [run["history"] for run in alone["runs"]] == [run["history"] for run in result["runs"]]


def test_a_flag_holds_its_setting_throughout_the_grid(cugat, data):
    words = ("--tune", "--depth", 1, "--no-label-inputs", "--epochs", 1)
    recipes = [trial["recipe"] for trial in cugat.json("train", data, *words)["tuning"]]
    assert {(recipe["depth"], recipe["label_inputs"]) for recipe in recipes} == {(1, False)}
    assert len(set(map(str, recipes))) == len(recipes) > 1


def test_every_split_of_a_file(cugat):
    texas = shared("npz/texas.npz")
    result = cugat.json("train", texas, "--split-index", "all", "--runs", 2, *QUICK)
    runs = result["runs"]
    assert [(run["split_index"], run["seed"]) for run in runs] == list(np.ndindex(10, 2))
    assert result["test_metric_mean"] == pytest.approx(np.mean([r["test_metric"] for r in runs]))
    alone = cugat.json("train", texas, "--split-index", 7, "--seed", 1, *QUICK)
    assert alone["runs"][0]["history"] == runs[15]["history"]


@pytest.mark.parametrize("preset", [("general",), ("cora", "--dropout", 0, "--lr", 0.05)])
def test_a_large_offset_is_learned_as_well_as_none(cugat, preset):
    def trained(offset):
        graph = Graph(120).without("a", "b", "c", "d")
        graph.edges = [(0, 1)]
        values = np.random.default_rng(0).uniform(-30, 30, 120).round(2)
        graph.columns["x"] = graph.columns["label"] = [f"{offset + v:.2f}" for v in values]
        words = ("--preset", *preset, "--epochs", 150, "--save", "model")
        result = cugat.json("train", graph.write(f"at-{offset}"), *words)
        cugat("predict", f"at-{offset}", "--model", "model", "--output", "out.csv")
        errors = [float(row["predicted_label"]) - offset for row in read_csv("out.csv")] - values
        return result["test_metric_mean"], np.abs(errors).mean()

    for score, error in (trained(0), trained(1_700_000_000)):
        assert score > 0.97
        assert error < 3


def test_the_model_is_saved_though_the_checkpoint_cannot_be(cugat, data):
    cugat("train", data, *QUICK, "--save", "whole")
    limit = 2 * Path("whole").stat().st_size  # A checkpoint holds five copies.

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    words = ("--save", "model", "--checkpoint", "state")
    done = cugat.run("train", data, *QUICK, *words, preexec_fn=small_files)
    assert done.returncode == 1
    assert "cugat: error: " in done.stderr and "state" in done.stderr.splitlines()[-1]
    assert Path("model").read_bytes() == Path("whole").read_bytes()


def test_threads_that_cannot_start_get_our_own_message(cugat, data):
    def little_address_space():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    words = ("train", data, "--threads", 1000)
    assert "cannot start 1000 threads" in cugat.error(*words, preexec_fn=little_address_space)
