"""The report's scores, curves, thresholds and mistakes, against the exported predictions."""

import re

import numpy as np
import pytest
from cli_support import Graph, read_csv, write_csv
from report_support import Page, curves_of, legend_of, report, rows_of
from sklearn import calibration, metrics
from tables_support import Shop

BRIEF = ("--epochs", 15, "--depth", 1, "--width", 16, "--lr", 0.03)
TENTH_OF_A_PERCENT = 5.1e-4  # Half of the last digit that is shown.


def noisy(labels):
    """Its labels follow the features `a`, `b` and `c`, but not so well that all are predicted."""
    graph = Graph(600).without("label")
    graph.columns |= labels(graph.features[:, :3] + np.random.default_rng(1).normal(size=(600, 3)))
    return graph


class Trained:
    def __init__(self, cugat, graph, *words):
        self.graph, self.data = graph, graph.write("data")
        self.page = report(cugat, "train", self.data, *BRIEF, "--save", "model", *words)
        cugat("predict", self.data, "--model", "model", "--output", "out.csv")
        self.rows = read_csv("out.csv")
        self.ids = np.array(graph.ids)
        self.test, self.val = (np.array(graph.split) == part for part in ("test", "val"))

    def truth(self, column="label"):
        return np.array(self.graph.columns[column])

    def output(self, column):
        return np.array([float(row[column]) for row in self.rows])


def share(text):
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def assert_curves(page, questions):
    """`questions` gives each curve's truths and scores, by its name."""
    roc, exact = page.card("ROC curve"), page.card("Precision against recall")
    assert legend_of(roc) == [
        f"{name}: ROC-AUC {metrics.roc_auc_score(*both):.3f}" for name, both in questions.items()
    ]
    assert legend_of(exact) == [
        f"{name}: AP {metrics.average_precision_score(*both):.3f}"
        for name, both in questions.items()
    ]
    for both, *drawn in zip(questions.values(), curves_of(roc), curves_of(exact), strict=True):
        false_rate, true_rate, _ = metrics.roc_curve(*both, drop_intermediate=False)
        precision, recall, _ = metrics.precision_recall_curve(*both)
        steps = np.c_[np.r_[recall[:-1], recall[1:]], np.tile(precision[:-1], 2)]
        areas = metrics.roc_auc_score(*both), metrics.average_precision_score(*both)
        expected = np.c_[false_rate, true_rate], steps
        for curve, points, area in zip(drawn, expected, areas, strict=True):
            assert np.abs(curve[:, None] - points).max(2).min(1).max() < 1e-3
            assert metrics.auc(*curve.T) == pytest.approx(area, abs=3e-3)  # Half a pixel.


def assert_figures(cells, truth, scores):
    flagged = scores >= float(cells[0])
    if not flagged.any():
        assert cells[1:] == ["0.0%", "\N{EN DASH}", "0.0%", "0.0%"]
        return
    figures = metrics.precision_recall_fscore_support(truth, flagged, average="binary")[:3]
    shown = [share(cell) for cell in cells[1:]]
    assert shown == pytest.approx([flagged.mean(), *figures], abs=TENTH_OF_A_PERCENT)


def chosen(goal, truth, scores):
    """The lowest score that a goal flags."""
    precision, recall, cuts = metrics.precision_recall_curve(truth, scores)
    precision, recall = precision[:-1], recall[:-1]
    if goal == "best F1":
        return cuts[::-1][np.argmax((2 * precision * recall / (precision + recall + 1e-12))[::-1])]
    kind, level = goal.split()
    if kind == "recall":
        return cuts[recall >= share(level)].max()
    return cuts[precision >= share(level)].min()


def test_two_classes(cugat):
    graph = noisy(lambda x: {"label": np.where(x[:, 0] > 5, "<bad>", "good")})
    run = Trained(cugat, graph, "--importances")
    page, test, val = run.page, run.test, run.val
    truth, scores = run.truth() == "<bad>", run.output("p_<bad>")
    assert page.titles()[:9] == [
        "Scores beside the baselines",
        "Importances",
        "ROC curve",
        "Precision against recall",
        "Calibration",
        "Thresholds",
        "Worst mistakes",
        "Confusion matrix",
        "Attention entropy against uniform",
    ]
    assert_curves(page, {"<bad>": (truth[test], scores[test])})

    rows = dict(rows_of(page.card("Thresholds")))
    assert len(rows) == 8
    assert rows["default"][0] == "0.5"
    for goal, cells in rows.items():
        assert_figures(cells, truth[test], scores[test])
        if goal != "default":
            flagged = scores[val][scores[val] >= float(cells[0])]
            assert flagged.min() == chosen(goal, truth[val], scores[val])

    seen, said = calibration.calibration_curve(truth[test], scores[test], n_bins=15)
    dots = [dot.text.split() for dot in page.card("Calibration").iter("title")]
    drawn = sorted((float(words[2].rstrip(",")), float(words[5])) for words in dots)
    assert drawn == pytest.approx(np.c_[said, seen], abs=TENTH_OF_A_PERCENT)

    of_truth = np.where(truth, scores, 1 - scores)
    wrong = [node for node in np.argsort(of_truth) if test[node] and of_truth[node] < 0.5]
    missed, flagged = ([node for node in wrong if truth[node] == kind] for kind in (True, False))
    listed = [name for name, _ in rows_of(page.card("Worst mistakes"))]
    assert listed == list(run.ids[missed[:5] + flagged[:5]])
    assert f"wrong about {len(wrong)} of 150 test nodes" in page.text


def test_the_scores_and_the_importances_are_those_of_the_json(cugat):
    data = noisy(lambda x: {"label": np.where(x[:, 0] > 5, "bad", "good")}).write("data")
    result = cugat.json("train", data, *BRIEF, "--importances", "--report", "page.html")
    page = Page("page.html")
    areas = [result["runs"][0], *result["baselines"].values()]
    areas = [f"{each['test_roc_auc']:.3f}" for each in areas]
    assert dict(rows_of(page.card("Scores")))["ROC-AUC"] == areas
    assert [figure.text for figure in page.root.findall("body/div/div/b")][:3] == areas
    drops = [(each["name"], [f"{each['drop']:.3f}"]) for each in result["importances"]["inputs"]]
    assert rows_of(page.card("Importances")) == drops


def test_the_default_threshold_is_that_of_balanced_classes(cugat):
    graph = noisy(lambda x: {"label": np.where(x[:, 0] > 5, "bad", "good")})
    run = Trained(cugat, graph, "--class-weights", "balanced")
    threshold = float(dict(rows_of(run.page.card("Thresholds")))["default"][0])
    assert threshold < 0.5
    assert list(run.output("p_bad") >= threshold) == [row["class"] == "bad" for row in run.rows]


def test_many_classes(cugat):
    run = Trained(cugat, noisy(lambda x: {"label": np.array(list("xyz"))[x.argmax(1)]}))
    test, val = run.test, run.val
    shares = {name: run.output(f"p_{name}") for name in "xyz"}
    assert_curves(run.page, {k: (run.truth()[test] == k, p[test]) for k, p in shares.items()})

    sure = np.max(list(shares.values()), 0)
    right = np.array([row["class"] for row in run.rows]) == run.truth()
    rows = dict(rows_of(run.page.card("Thresholds")))
    for goal, (threshold, *cells) in rows.items():
        answered = sure >= float(threshold)
        expected = [answered[test].mean(), right[test & answered].mean()]
        assert [share(cell) for cell in cells] == pytest.approx(expected, abs=TENTH_OF_A_PERCENT)
        if goal.startswith("accuracy"):
            assert sure[val & answered].min() == chosen(goal, right[val], sure[val])
    assert np.sum(sure[val] >= float(rows["answered 50%"][0])) == 75

    of_truth = np.array([shares[name][node] for node, name in enumerate(run.truth())])
    wrong = [node for node in np.argsort(of_truth) if test[node] and not right[node]]
    listed = [name for name, _ in rows_of(run.page.card("Worst mistakes"))]
    assert listed == list(run.ids[wrong[:10]])


def test_labels_with_some_missing(cugat):
    def labels(x):
        some = [int(value > 4) if node % 7 else "" for node, value in enumerate(x[:, 1])]
        return {"label_one": (x[:, 0] > 4).astype(int), "label_two": some}

    run = Trained(cugat, noisy(labels))
    questions, mistakes = {}, []
    for name, cells in rows_of(run.page.card("Thresholds")):
        given, scores = run.truth(name).astype(str), run.output(f"p_{name}")
        truth, test, val = given == "1", run.test & (given != ""), run.val & (given != "")
        questions[name] = truth[test], scores[test]
        assert_figures(cells, *questions[name])
        flagged = scores[val][scores[val] >= float(cells[0])]
        assert flagged.min() == chosen("best F1", truth[val], scores[val])
        of_truth = np.where(truth, scores, 1 - scores)
        mistakes += [(of_truth[node], run.ids[node], name) for node in np.flatnonzero(test)]
    assert len(questions) == 2
    assert_curves(run.page, questions)
    listed = [(item, cells[0]) for item, cells in rows_of(run.page.card("Worst mistakes"))]
    assert listed == [mistake[1:] for mistake in sorted(mistakes)[:10]]


def test_regression(cugat):
    graph = noisy(lambda x: {"label": 1e6 + x[:, 0]})
    graph.columns["name"] = [f"<i>Place</i> {node}" for node in range(600)]
    run = Trained(cugat, graph)
    actual, predicted = run.truth()[run.test], run.output("predicted_label")[run.test]
    assert len(run.page.card("Residuals").findall("svg/circle")) == 150

    worst = np.argsort(-np.abs(actual - predicted))[:10]
    card = run.page.card("Worst mistakes")
    names, cells = zip(*rows_of(card), strict=True)
    assert list(names) == list(run.ids[run.test][worst])
    assert [name.text for name in card.iter("b")] == list(run.truth("name")[run.test][worst])
    expected = np.c_[actual, predicted, actual - predicted][worst]
    assert np.array(cells, float) == pytest.approx(expected, abs=0.051)

    low, high = (run.output(f"{end}_label")[run.test] for end in ("lower", "upper"))
    within = ((low <= actual) & (actual <= high))[np.argsort(predicted)]
    shown = [share(cell) for _, (cell,) in rows_of(run.page.card("Coverage"))]
    expected = [within.mean(), *within.reshape(5, -1).mean(1)]
    assert shown == pytest.approx(expected, abs=TENTH_OF_A_PERCENT)

    page = report(cugat, "predict", graph.without("label").write("new"), "--model", "model")
    assert page.titles()[0] == "Predictions: label"


@pytest.mark.parametrize(("parts", "judged"), [("val", "validation"), ("test", "test")])
def test_no_threshold_is_judged_where_it_was_chosen(cugat, parts, judged):
    graph = noisy(lambda x: {"label": np.where(x[:, 0] > 5, "bad", "good")})
    graph.columns["split"] = ["train" if part == "train" else parts for part in graph.split]
    page = report(cugat, "train", graph.write("data"), *BRIEF)
    card = page.card("Thresholds")
    assert f"of 300 {judged} nodes" in card.findtext("p")
    assert [float(cells[0]) for _, cells in rows_of(card)] == [0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99]
    assert any("there is no test" in line for line in page.warnings()) == (parts == "val")


def test_the_warnings_of_predict_come_before_the_cards(cugat, model):
    new = Graph(seed=1).without("split").write("new")
    said = cugat("predict", new, "--model", model).stderr
    page = report(cugat, "predict", new, "--model", model)
    assert re.search(r"warning +(.*)", said)[1] in page.warnings()[0]


def test_links(cugat):
    random = np.random.default_rng(0)
    pairs = np.array([(a, b) for a in range(90) for b in range(a) if random.random() < 0.3])
    linked = random.random(len(pairs)) < np.where(pairs[:, 0] % 3 == pairs[:, 1] % 3, 0.85, 0.1)
    split = random.choice(["train", "val", "test"], len(pairs), p=[0.6, 0.2, 0.2])
    names = [(f"p{a}", f"p{b}") for a, b in pairs]
    rows = zip(*zip(*names, strict=True), linked.astype(int), split, strict=True)
    write_csv("edges.csv", [("source", "target", "label", "split"), *rows])
    write_csv("pairs.csv", [("source", "target"), *names])
    train = ("train", "edges.csv", "--task", "links", "--label-column", "label", "--epochs", 2)
    page = report(cugat, *train, "--save", "model")
    files = ("--pairs", "pairs.csv", "--output", "out.csv")
    cugat("predict", "edges.csv", "--model", "model", "--no-all-edges", *files)
    scores = np.array([float(row["score"]) for row in read_csv("out.csv")])
    test, val = split == "test", split == "val"
    assert_curves(page, {"links": (linked[test], scores[test])})

    for goal, (threshold, *cells) in rows_of(page.card("Thresholds")):
        flagged = scores >= float(threshold)
        expected = [flagged[test & linked].mean(), flagged[test & ~linked].mean()]
        assert [share(cell) for cell in cells] == pytest.approx(expected, abs=TENTH_OF_A_PERCENT)
        if goal.startswith("recall"):
            assert scores[val & flagged].min() == chosen(goal, linked[val], scores[val])
        else:
            assert flagged[val & ~linked].mean() <= share(goal.split()[-1])

    mistakes = rows_of(page.card("Worst mistakes"))
    worst = [*np.sort(scores[test & linked])[:5], *np.sort(scores[test & ~linked])[::-1][:5]]
    score_of = dict(zip(map(frozenset, names), scores, strict=True))
    assert [score_of[frozenset(cells[:2])] for _, cells in mistakes] == worst
    assert [kind for kind, _ in mistakes] == ["link"] * 5 + ["no link"] * 5


def test_a_mistake_among_related_tables_goes_by_the_id_that_explain_takes(cugat):
    shop = Shop().write("shop")
    quick = ("--width", 16, "--epochs", 1, "--no-baselines", "--threads", 1)
    page = report(cugat, "train", shop, *quick, "--save", "model")
    key, (predicted, _, of_truth) = rows_of(page.card("Worst mistakes"))[0]
    (why,) = cugat.json("predict", shop, "--model", "model", "--explain", key)["explanations"]
    assert why["output"] == predicted
    assert why["value"] == pytest.approx(1 - float(of_truth), abs=0.0051)
