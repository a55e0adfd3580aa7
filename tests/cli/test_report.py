import collections
import re
from pathlib import Path

import numpy as np
import pytest
from cli_support import Graph, read_csv
from report_support import report, table


def test_curves_have_a_point_for_each_epoch(cugat, data):
    page = report(cugat, "train", data, "--epochs", 12)
    for title, count in (("Loss", 2), ("Validation accuracy", 1)):
        curves = page.card(title).findall("svg/path[@class='curve']")
        assert [len(re.findall(r"\d+\.\d", curve.get("d"))) for curve in curves] == [24] * count


def test_figures_match_the_exported_predictions_and_weights(cugat, data):
    cugat("train", data, "--epochs", 2, "--save", "model")  # So that it still makes mistakes.
    files = ("--output", "out.csv", "--attention", "weights.csv")
    graph = Graph()
    chosen = graph.ids[1]
    page = report(cugat, "predict", data, "--model", "model", *files, "--report-node", chosen)

    rows = zip(graph.split, graph.columns["label"], read_csv("out.csv"), strict=True)
    pairs = collections.Counter(
        (truth, row["class"]) for part, truth, row in rows if part == "test"
    )
    names = ("blue", "green", "red")
    assert table(page.card("Confusion")) == {a: [pairs[a, b] for b in names] for a in names}

    bits, into_chosen = collections.Counter(), collections.Counter()
    for row in read_csv("weights.csv"):
        weight = float(row["weight"])
        bits[f"layer {row['layer']}, head {row['head']}"] -= weight * np.log2(weight) / 60
        if (row["target"], row["layer"]) == (chosen, "0") and row["source"] != chosen:
            into_chosen[row["source"]] += weight / 8
    shown = {head[0].text: float(head[-1].text) for head in page.card("entropy").iter("g")}
    assert shown == pytest.approx(bits, abs=1e-3)

    edges = page.card(f"Neighbourhood of {chosen}, layer 0").iter("g")
    widths = {edge.findtext("text/tspan"): float(edge[1].get("stroke-width")) for edge in edges}
    scale = max(widths.values()) / max(into_chosen.values())
    assert widths == pytest.approx(
        {key: scale * value for key, value in into_chosen.items()}, abs=0.01
    )


def test_users_text_is_escaped(cugat):
    names = ["<script>x</script>", '"><img src=x onerror=y>', "&lt; {0} '"]
    graph = Graph()
    graph.ids[0], graph.ids[3], graph.ids[6] = names
    graph.columns["label"] = [names[label] for label in graph.classes]
    page = report(cugat, "train", graph.write("<u>&"), "--epochs", 1, "--report-node", names[0])
    assert page.root.findtext("body/header/h1") == "<u>&"
    assert set(table(page.card("Confusion"))) == set(names)
    assert all(name in "".join(page.card("Neighbourhood").itertext()) for name in names)


def test_long_names_keep_what_tells_them_apart(cugat):
    graph = Graph()
    graph.ids = [f"https://example.org/página/{node}" for node in range(60)]
    graph.columns["label"] = [f"a long and dull start: {'éèê'[label]}" for label in graph.classes]
    page = report(cugat, "train", graph.write("data"), "--epochs", 1, "--report-node", graph.ids[9])
    assert [name.text for name in page.card("Confusion").iter("span")][:3] == ["…è", "…é", "…ê"]
    labels = page.card("Neighbourhood").findall("svg/g/text/tspan[@class='ink']")
    assert {label.text for label in labels} == {"…3", "…6", "…12", "…15"}


def test_multilabel(cugat):
    page = report(cugat, "train", Graph().multilabel().write("data"), "--epochs", 3)
    counts = table(page.card("each label"))
    assert {name: (sum(row[:2]), sum(row)) for name, row in counts.items()} == {
        "label_warm": (5, 15),
        "label_bright": (10, 15),
    }


def test_regression(cugat):
    page = report(cugat, "train", Graph().regression().write("data"), "--epochs", 1)
    assert len(page.card("Predicted against actual").findall("svg/circle")) == 15
    assert "RMSE" in page.text


def test_data_with_no_labels(cugat, model):
    page = report(cugat, "predict", Graph().without("label").write("new"), "--model", model)
    assert sum(count for (count,) in table(page.card("Predictions")).values()) == 60


def test_a_hub_many_classes_and_a_long_run_make_a_small_page(cugat):
    graph = Graph(1200)
    graph.edges = [(0, node) for node in range(1, 1200)]
    graph.columns["label"] = [f"class {node % 50}" for node in range(1200)]
    long_run = ("--epochs", 600, "--patience", 600, "--hidden", "none")
    page = report(cugat, "train", graph.write("data"), *long_run, "--report-node", graph.ids[0])
    assert "16 heaviest of 1199" in page.text
    assert np.sum(list(table(page.card("Confusion")).values())) == 300
    assert Path("page.html").stat().st_size < 50_000


def test_nothing_to_draw(cugat):
    graph = Graph()
    graph.edges = [(0, 0)]
    graph.columns["split"] = ["train"] * 60
    page = report(cugat, "train", graph.write("data"), "--epochs", 0)
    assert "No node has more than one edge" in page.text
    assert "60 training nodes" in page.text
    assert "may flatter" in page.warnings()[-1]
    assert not {"ROC curve", "Calibration", "Thresholds"} & set(page.titles())


def test_equal_weights_are_uniform(cugat, data):
    card = report(cugat, "train", data, "--attention", "const", "--epochs", 1).card("entropy")
    uniform = re.search(r"average (\S+) bits", card.findtext("p"))[1]
    assert {head[-1].text for head in card.iter("g")} == {uniform}
