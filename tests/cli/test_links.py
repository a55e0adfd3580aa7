"""Predicting links."""

import collections
import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_resumes, read_csv, shared, snapshot, write_clubs, write_csv
from report_support import legend_of, report

LINKS = ("--task", "links")


@pytest.fixture(scope="module")
def clubs(tmp_path_factory):
    return write_clubs(tmp_path_factory.mktemp("clubs") / "edges.csv")


@pytest.fixture(scope="module")
def linker(cugat, clubs, tmp_path_factory):
    path = tmp_path_factory.mktemp("linker") / "model"
    cugat("train", clubs, *LINKS, "--epochs", 10, "--save", path)
    return path


def printed_rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_info_counts_the_edges_of_each_part(cugat, clubs):
    info, edges = cugat.json("info", clubs, *LINKS), len(read_csv(clubs))
    assert (info["level"], info["task"], info["two_sided"]) == ("links", "links", False)
    shares = {"train": 0.85 * edges, "val": 0.05 * edges, "test": 0.1 * edges}
    assert info["split"] == pytest.approx(shares, abs=2)
    assert f"{info['split']['test']} test edges" in cugat("info", clubs, *LINKS).stdout


def test_cora_gets_the_general_model_and_beats_the_heuristics(cugat):
    shared("planetoid")
    result = cugat.json("train", "cora", *LINKS, "--epochs", 8)
    (run,) = result["runs"]
    assert (result["recipe"]["model"], result["metric"]) == ("general", "recall_at_20")
    assert result["test_metric_mean"] == run["test_metric"] == run["test_recall"]["20"]
    assert list(result["baselines"]) == ["common_neighbours", "adamic_adar", "popularity"]
    for heuristic in result["baselines"].values():
        assert 0.6 < heuristic["test_roc_auc"] < run["test_roc_auc"]
        assert heuristic["test_metric"] < run["test_metric"]
        assert heuristic["test_lists"] == run["test_lists"]
        assert heuristic["test_hits"].keys() == run["test_hits"].keys()
    hits = list(run["test_hits"].values())
    assert hits == sorted(hits)
    assert 0 < run["test_mrr"] < hits[-1] <= 1


@pytest.mark.parametrize("words", [[], ["--directed"], ["--fanout", 5, "--batch-size", 2000]])
def test_a_random_graph_is_at_chance(cugat, words):
    random = np.random.default_rng(1)
    edges = {tuple(pair) for pair in random.integers(0, 600, (5000, 2)) if pair[0] != pair[1]}
    write_csv("edges.csv", [("source", "target"), *sorted(edges)])
    result = cugat.json("train", "edges.csv", *LINKS, *words, "--epochs", 4, "--width", 16)
    # About 500 links give a standard error of 0.018.
    assert result["test_roc_auc_mean"] == pytest.approx(0.5, abs=0.06)


def test_the_summary_speaks_of_links(cugat, clubs):
    shown = cugat("train", clubs, *LINKS, "--epochs", 2, "--hidden-links", 0.5)
    assert "hidden links 0.5" in shown.stderr
    for part in ("Recall@20", "NDCG@20", "ROC-AUC", "MRR", "Hits@", "Adamic-Adar", "popularity"):
        assert part in shown.stdout
    assert "accuracy" not in shown.stdout
    assert "baselines" not in cugat.json("train", clubs, *LINKS, "--epochs", 1, "--no-baselines")


def test_top_lists_the_best_of_the_pairs_that_are_new(cugat, clubs, linker):
    predict = ("predict", clubs, "--model", linker)
    known = {frozenset(edge.values()) for edge in read_csv(clubs)}
    ids = [f"p{node}" for node in range(80)]
    pairs = [pair for pair in itertools.permutations(ids, 2) if frozenset(pair) not in known]
    write_csv("pairs.csv", [("source", "target"), *pairs])
    cugat(*predict, "--pairs", "pairs.csv", "--output", "scores.csv", "--embeddings", "all.npy")
    rows = read_csv("scores.csv")
    assert [(row["source"], row["target"]) for row in rows] == pairs
    scores = {pair: float(row["score"]) for pair, row in zip(pairs, rows, strict=True)}
    assert list(rows[0]) == ["source", "target", "score"]
    assert len(np.load("all.npy")) == 80

    listed = collections.defaultdict(list)
    for row in printed_rows(cugat(*predict, "--top", 3)):
        listed[row["node"]].append(float(row["score"]))
        assert int(row["rank"]) == len(listed[row["node"]])
        assert scores[row["node"], row["neighbour"]] == pytest.approx(float(row["score"]), abs=1e-3)
    for node in ids:
        best = sorted((score for pair, score in scores.items() if pair[0] == node), reverse=True)
        assert listed[node] == pytest.approx(best[:3], abs=1e-3)
    assert len(printed_rows(cugat(*predict, "--top", 1000))) == len(pairs)


def test_predict_uses_every_edge_unless_it_is_to_judge(cugat, clubs, linker):
    predict = ("predict", clubs, "--model", linker, "--attention")
    assert cugat.json(*predict, "some.csv", "--no-all-edges")["test_roc_auc"] > 0.8
    assert cugat.json(*predict, "all.csv")["test_metric"] is None
    cugat(*predict, "named.csv", "--all-edges")
    assert read_csv("named.csv") == read_csv("all.csv")
    some, every, given = (
        {frozenset((row["source"], row["target"])) for row in read_csv(file)}
        for file in ("some.csv", "all.csv", clubs)
    )
    assert some < every == given


def test_users_and_items_with_the_same_ids(cugat):
    bought = [(user, item) for user in range(30) for item in range(20) if (user + item) % 3 == 0]
    write_csv("edges.csv", [("source", "target"), *bought])
    assert cugat.json("info", "edges.csv", *LINKS, "--no-two-sided")["nodes"] == 30
    train = ("train", "edges.csv", *LINKS, "--two-sided", "--epochs", 3, "--save", "model")
    assert cugat.json(*train, "--report", "page.html")["nodes"] == 50
    rows = printed_rows(cugat("predict", "edges.csv", "--model", "model", "--top", 50))
    new = set(itertools.product(range(30), range(20))) - set(bought)
    expected = {(f"source:{user}", f"target:{item}") for user, item in new}
    assert {(row["node"], row["neighbour"]) for row in rows} == expected

    Path("some.txt").write_text("target:4\n7\n")
    some = printed_rows(
        cugat("predict", "edges.csv", "--model=model", "--top=50", "--for=some.txt")
    )
    assert list(dict.fromkeys(row["node"] for row in some)) == ["target:4", "source:7"]
    scores = {frozenset((row["node"], row["neighbour"])): float(row["score"]) for row in rows}
    wanted = {pair: score for pair, score in scores.items() if pair & {"target:4", "source:7"}}
    listed = {frozenset((row["node"], row["neighbour"])): float(row["score"]) for row in some}
    assert listed == pytest.approx(wanted, abs=1e-4)


def test_a_list_that_is_checked_gives_the_printed_recall(cugat):
    """There are more candidates than a node retrieves."""
    random = np.random.default_rng(0)
    pairs = {
        (user, (3 * user + step) % 900)
        for user in range(300)
        for step in random.integers(60, size=15).tolist()
    }
    rows = [
        (f"u{user}", f"i{item}", "test" if random.random() < 0.15 else "train")
        for user, item in sorted(pairs)
    ]
    write_csv("edges.csv", [("user", "item", "split"), *rows])
    (run,) = cugat.json("train", "edges.csv", *LINKS, "--epochs=3", "--patience=1", "--save=model")[
        "runs"
    ]
    listed = printed_rows(
        cugat("predict", "edges.csv", "--model=model", "--top=20", "--no-all-edges")
    )
    held_out = {(user, item) for user, item, part in rows if part == "test"}
    for row in listed:
        assert row["held_out"] == ("test" if (row["node"], row["neighbour"]) in held_out else "")
    hits = collections.Counter(row["node"] for row in listed if row["held_out"])
    counts = collections.Counter(user for user, _ in held_out)
    recall = np.mean([hits[user] / count for user, count in counts.items()])
    assert run["test_metric"] == pytest.approx(recall)
    assert recall > 0.25
    assert run["best_epoch"] == 3  # With no validation links, it is the last.


@pytest.mark.parametrize(
    ("header", "words", "decoder"),
    [
        (("source", "target"), [], "walks"),
        (("source", "target"), ["--directed"], "both"),
        (("source", "target", "weight"), [], "both"),
        (("user", "item"), [], "both"),
    ],
)
def test_the_vectors_count_wherever_they_can_know_more_than_walks(cugat, header, words, decoder):
    rows = [(at % 23, at * at % 29, at % 7 + 2)[: len(header)] for at in range(90)]
    write_csv("edges.csv", [header, *rows])
    assert (
        cugat.json("train", "edges.csv", *LINKS, *words, "--epochs=0")["recipe"]["decoder"]
        == decoder
    )


def test_ties_and_hubs_do_not_follow_the_order_of_the_rows(cugat):
    """Leaves of one hub tie, and each hub has more neighbours than are looked up."""
    leaves = np.random.default_rng(0).integers(900, size=(2, 1200))
    edges = sorted({(f"hub{hub}", f"leaf{leaf}") for hub in (0, 1) for leaf in leaves[hub]})
    write_csv("edges.csv", [("source", "target"), *edges])
    write_csv("other.csv", [("source", "target"), *np.random.default_rng(1).permutation(edges)])
    cugat("train", "edges.csv", *LINKS, "--no-two-sided", "--epochs=1", "--save=model")
    Path("some.txt").write_text("id\nhub0\nhub1\n")
    asked = ("--model=model", "--top=1000", "--for=some.txt")
    lists = [printed_rows(cugat("predict", file, *asked)) for file in ("edges.csv", "other.csv")]
    assert lists[0] == lists[1]
    assert "hub1" in {row["neighbour"] for row in lists[0]}


def test_a_heuristic_that_wins_is_named(cugat, clubs):
    untrained = cugat.json("train", clubs, *LINKS, "--epochs=0", "--decoder=dot")
    assert untrained["baselines"]["adamic_adar"]["test_metric"] > untrained["test_metric_mean"]
    (warning,) = untrained["warnings"]
    assert "a heuristic beats the model" in warning
    assert "Adamic-Adar has" in warning


def test_times_show_what_is_popular_now_and_new_nodes_get_that(cugat):
    """Each item is in demand only for a while."""
    random = np.random.default_rng(0)
    times = np.arange(6000)
    users = random.integers(100, size=6000) + times // 100
    items = np.where(
        times < 2000,
        random.integers(300, size=6000),
        times // 600 * 20 + random.integers(40, size=6000),
    )
    rows = zip(map("u{}".format, users), map("i{}".format, items), times, strict=True)
    write_csv("edges.csv", [("user", "item", "time"), *rows])
    result = cugat.json("train", "edges.csv", *LINKS, "--epochs=6", "--save=model")
    (run,), baselines = result["runs"], result["baselines"]
    assert run["test_metric"] > 1.5 * baselines["popularity"]["test_metric"]
    assert (
        baselines["recent_popularity"]["test_metric"] > 1.5 * baselines["popularity"]["test_metric"]
    )
    assert run["test_unseen_metric"] > 2 * 20 / 300
    timeless = ("predict", "edges.csv", "--model=model", "--time-column=none")
    assert "reads the times" in cugat.error(*timeless)


@pytest.mark.parametrize(
    "words",
    [
        ["--decoder=dot"],
        ["--hidden-links=0.7", "--warm-up=1", "--walk-steps=3"],
        ["--fanout", "3,2", "--decoder=both", "--walk-steps=0"],
    ],
)
def test_resuming_is_bit_for_bit(either, clubs, words):
    assert_resumes(either, clubs, *LINKS, "--width", 8, *words)


def test_init_runs_and_tuning(cugat, clubs, linker):
    kept = cugat.json("predict", clubs, "--model", linker, "--no-all-edges")
    again = cugat.json("train", clubs, "--init", linker, "--epochs", 0)
    assert again["test_roc_auc_mean"] == pytest.approx(kept["test_roc_auc"])
    tuned = cugat.json(
        "train", clubs, *LINKS, "--epochs", 2, "--tune", "--runs=2", "--no-node-vectors"
    )
    assert len(tuned["tuning"]) > 1
    assert not any(trial["recipe"]["node_vectors"] for trial in tuned["tuning"])
    assert tuned["test_mrr_mean"] == pytest.approx(np.mean([r["test_mrr"] for r in tuned["runs"]]))


def test_the_report_agrees_with_the_figures_and_the_scores(cugat, clubs, linker):
    baselines = cugat.json("train", clubs, "--init", linker, "--epochs", 0)["baselines"]
    predict = ("predict", clubs, "--model", linker, "--no-all-edges")
    figures = [cugat.json(*predict), *baselines.values()]
    write_csv("pairs.csv", [("source", "target"), *(("p7", f"p{node}") for node in range(80))])
    page = report(cugat, *predict, "--report-node", "p7", "--pairs=pairs.csv", "--output=out.csv")
    shown = [float(cell.text) for cell in page.card("Ranking").find("table/tbody/tr").iter("td")]
    assert shown == pytest.approx([each["test_metric"] for each in figures], abs=1e-3)
    assert len(page.card("Recall against K").findall("svg/path[@class='curve']")) == len(figures)
    assert len(page.card("Scores").findall("svg/path[@class='area']")) == 2
    assert legend_of(page.card("ROC")) == [f"links: ROC-AUC {figures[0]['test_roc_auc']:.3f}"]
    scores = {row["target"]: float(row["score"]) for row in read_csv("out.csv")}
    cells = page.card("Suggested").find("table/tbody/tr").findall("td")
    suggested = {cell.get("title"): float(cell.find("br").tail) for cell in cells}
    assert len(suggested) == 5
    assert suggested == pytest.approx({name: scores[name] for name in suggested}, abs=0.01)


def test_the_report_calls_nodes_by_their_names(cugat, clubs):
    names = {f"p{node}": f"<b>Member</b> {node} of the club" for node in range(80)}
    write_csv("nodes.csv", [("id", "name"), *names.items()])
    page = report(cugat, "train", "--edges", clubs, "--nodes", "nodes.csv", *LINKS, "--epochs=1")
    shown = {cell.get("title") for cell in page.card("Suggested").iter("td")}
    assert shown and shown <= set(names.values())


def test_users_text_stays_text(cugat):
    ids = [f"=<i>{node}</i>," for node in range(80)]
    edges = write_clubs("edges.csv", ids)
    page = report(cugat, "train", edges, *LINKS, "--epochs", 1, "--save", "model")
    assert {cell.get("title") for cell in page.card("Suggested").iter("td")} <= set(ids)
    predict = ("predict", edges, "--model", "model")
    quoted = {"'" + name for name in ids}
    assert {row["node"] for row in printed_rows(cugat(*predict, "--top", 1))} == quoted
    assert {row["target"] for row in printed_rows(cugat(*predict, "--pairs", edges))} < quoted


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--preset gcn", "general model"),
        ("--pooling sum", "--pooling is for graphs"),
        ("--folds 3", "--folds is for nodes and graphs"),
        ("--batch-graphs 3", "--batch-graphs is for nodes and graphs"),
        ("--class-weights balanced", "--class-weights"),
        ("--decoder dot --walk-steps 3", "--walk-steps cannot go with --decoder dot"),
        ("--walk-steps 10", "from 0 to 9"),
        ("--batch-size 8", "needs --fanout"),
        ("--fanout 5 --hidden-links 0.2", "cannot go with --fanout"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(cugat, clubs, line, cause):
    assert cause in cugat.error("train", clubs, *LINKS, *line.split(), "--epochs", 1, status=2)


def test_bad_input_changes_no_file(cugat, clubs, linker, data, model):
    write_csv("pairs.csv", [("source", "target"), ("p1", "p2"), ("p1", "nobody")])
    Path("earlier").write_text("an earlier result")
    before = snapshot()
    predict = ("predict", clubs, "--model", linker)
    assert "'nobody'" in cugat.error(*predict, "--pairs", "pairs.csv", "--output", "earlier")
    assert "overwrite" in cugat.error(*predict, "--pairs", "pairs.csv", "--output", "pairs.csv")
    assert "--for requires --top" in cugat.error(*predict, "--for", "pairs.csv", status=2)
    assert "overwrite" in cugat.error(*predict, "--top=1", "--for=pairs.csv", "--output=pairs.csv")
    assert "standard output" in cugat.error(*predict, "--top", 1, "--json")
    assert "--task links" in cugat.error(*predict, "--task", "classes")
    assert "--top K" in cugat.error(*predict, "--output", "earlier", status=2)
    assert "--logits is for" in cugat.error(*predict, "--logits", "earlier", status=2)
    nodes = ("predict", data, "--model", model)
    assert "--all-edges is for links" in cugat.error(*nodes, "--all-edges", status=2)
    assert "predicts nodes" in cugat.error("train", data, "--init", model, *LINKS)
    assert snapshot() == before


def test_predict_counts_the_nodes_that_it_cannot_serve(cugat):
    edges = [(f"u{at % 7}", f"i{at % 10}") for at in range(40)]
    nodes = sorted({end for edge in edges for end in edge})
    write_csv("edges.csv", [("user", "item"), *edges])
    write_csv("nodes.csv", [["id"], *([node] for node in [*nodes, "new", "newer"])])
    cugat("train", "edges.csv", *LINKS, "--epochs", 2, "--save", "model")
    data = ("--edges", "edges.csv", "--nodes", "nodes.csv")
    shown = cugat("predict", *data, "--model", "model", "--top", 1, "--output", "top.csv")
    assert "has not met 2 of the 19 nodes" in shown.stderr
    assert "no suggestion for 2 nodes" in shown.stderr
    assert "7 new neighbours of 7 nodes" in shown.stdout
    Path("some.txt").write_text("id\nnewer\n")
    rows = printed_rows(cugat("predict", *data, "--model=model", "--top=20", "--for=some.txt"))
    assert sorted(row["neighbour"] for row in rows) == [f"i{item}" for item in range(10)]
