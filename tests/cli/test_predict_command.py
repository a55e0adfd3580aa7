import collections
from pathlib import Path

import numpy as np
import pytest
from cli_support import Graph, read_csv, read_tensors, relative_error, shared


def logits(program, *words):
    program("predict", *words, "--logits", "logits.npy")
    return np.load("logits.npy")


def check_reference(program, tensor, tolerance, accuracy, *flags):
    weights = shared("../reference/cora_official.safetensors")
    expected = read_tensors(shared("../reference/cora_official_expected.safetensors"))
    result = program.json("predict", "cora", "--model", weights, "--logits", "out.npy", *flags)
    assert relative_error(np.load("out.npy"), expected[tensor]) < tolerance
    assert result["test_metric"] == pytest.approx(accuracy)
    return result


def test_the_authors_logits(either):
    result = check_reference(either, "logits", 1e-5, 0.844)
    losses = [result[f"{part}_loss"] for part in ("train", "val", "test")]
    assert losses == pytest.approx([0.773703, 1.122340, 1.096165], rel=1e-5)


def test_the_authors_logits_beyond_one_hop(cugat):
    check_reference(cugat, "logits_2hop", 1e-4, 0.803, "--hops", 2)
    check_reference(cugat, "logits_global", 1e-4, 0.319, "--hops", "all")


def test_outputs_agree_with_one_another(either, data, model):
    files = ("--output", "out.csv", "--attention", "weights.csv", "--embeddings", "hidden.npy")
    scores = logits(either, data, "--model", model, *files)
    graph, rows = Graph(), read_csv("out.csv")
    assert list(rows[0]) == ["id", "class", "p_blue", "p_green", "p_red"]
    assert [row["id"] for row in rows] == graph.ids
    assert [row["class"] for row in rows] == [("blue", "green", "red")[i] for i in scores.argmax(1)]
    probabilities = [[float(value) for value in list(row.values())[2:]] for row in rows]
    assert relative_error(probabilities, np.exp(scores) / np.exp(scores).sum(1)[:, None]) < 1e-6

    # The last layer, rebuilt from the embeddings and the exported weights, gives the logits.
    attention = collections.defaultdict(lambda: np.zeros((60, 60)))
    for row in read_csv("weights.csv"):
        edge = graph.ids.index(row["target"]), graph.ids.index(row["source"])
        attention[int(row["layer"]), int(row["head"])][edge] = float(row["weight"])
    assert sorted(attention) == [*((0, head) for head in range(8)), (1, 0)]
    for matrix in attention.values():
        assert np.count_nonzero(matrix) == 2 * len(graph.edges) + 60
        assert matrix.sum(1) == pytest.approx(np.ones(60), rel=1e-5)
    tensors = read_tensors(model)
    projected = np.load("hidden.npy") @ tensors["layers.1.lin.weight"].T
    scale = either.json("predict", data, "--model", model)["calibration"]["scale"]
    outputs = attention[1, 0] @ projected + tensors["layers.1.bias"]
    assert relative_error(scale * outputs, scores) < 1e-5


def test_multilabel_output(cugat):
    folder = Graph().multilabel().write("data")
    cugat("train", folder, "--epochs", 50, "--save", "model")
    scores = logits(cugat, folder, "--model", "model", "--output", "out.csv")
    names = ("label_warm", "label_bright")
    for row, score in zip(read_csv("out.csv"), scores, strict=True):
        assert [float(row[f"p_{name}"]) for name in names] == pytest.approx(
            1 / (1 + np.exp(-score))
        )
        assert row["labels"] == "|".join(np.array(names)[score > 0])


def test_regression_output(cugat):
    folder = Graph().regression().write("data")
    cugat("train", folder, "--epochs", 5, "--save", "model")
    scores = logits(cugat, folder, "--model", "model", "--output", "out.csv")
    assert [np.float32(row["predicted_label"]) for row in read_csv("out.csv")] == list(scores[:, 0])


def test_the_model_remembers_its_preprocessing(cugat, data):
    flags = ("--directed", "--hops", 2, "--normalize", "standard")
    trained = cugat.json("train", data, *flags, "--epochs", 5, "--save", "model")["runs"][0]
    result = cugat.json("predict", data, "--model", "model", "--logits", "remembered.npy")
    assert result["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-6)
    remembered = np.load("remembered.npy")
    assert np.array_equal(logits(cugat, data, "--model", "model", *flags), remembered)
    for other in (["--undirected"], ["--hops", 1], ["--normalize", "none"]):
        assert relative_error(logits(cugat, data, "--model", "model", *other), remembered) > 1e-3


def test_a_new_graph_is_scaled_as_the_training_data_was(cugat, data):
    cugat("train", data, "--normalize", "standard", "--epochs", 5, "--save", "model")
    grown = Graph().without("label", "split")
    grown.ids.append("outlier")
    grown.columns = {name: [*values, 1000] for name, values in reversed(grown.columns.items())}
    scores = logits(cugat, grown.write("grown"), "--model", "model")
    assert relative_error(scores[:60], logits(cugat, data, "--model", "model")) < 1e-6


def test_text_stays_text_in_a_spreadsheet(cugat):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "-A1", '=HYPERLINK("x","y")']
    plain = ["-5", 'say "hi"', "a,b", "a;=1+1", "two\nlines", "Zoë 北京", "it's"]
    graph = Graph()
    graph.ids[: len(formulas + plain)] = formulas + plain
    graph.columns["label"] = [("=A1", "@b", "c, d")[label] for label in graph.classes]
    cugat("train", graph.write("data"), "--epochs", 100, "--save", "model")
    cugat("predict", "data", "--model", "model", "--output", "out.csv", "--attention", "edges.csv")

    shown = [f"'{name}" if name in formulas else name for name in graph.ids]
    assert [row["id"] for row in read_csv("out.csv")] == shown
    assert {row["class"] for row in read_csv("out.csv")} == {"'=A1", "'@b", "c, d"}
    assert {row[end] for row in read_csv("edges.csv") for end in ("source", "target")} == set(shown)
    assert '"a;=1+1"' in Path("out.csv").read_text()  # Some spreadsheets split at semicolons.


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_predictions_can_be_piped(cugat, data, model, name):
    lines = cugat("predict", data, "--model", model, "--output", name).stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", *Graph().ids]
    assert "--json" in cugat.error("predict", data, "--model", model, "--output", name, "--json")
