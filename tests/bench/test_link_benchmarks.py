"""The protocol, the baselines and the peer of the benchmarks of links, on tiny tables."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from bench_support import ROOT

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
sys.path.insert(0, str(ROOT / "bench"))

import accuracy  # noqa: E402
import generated  # noqa: E402
import pandas as pd  # noqa: E402
import publish  # noqa: E402
import scipy.sparse  # noqa: E402
from common import inputs, records  # noqa: E402
from jobs import cases, link_case  # noqa: E402
from links import baselines, outside  # noqa: E402
from pages import targets  # noqa: E402


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Ratings; and the same rows as a one-sided graph, and with times in place of the split."""
    folder, rows = tmp_path_factory.mktemp("links"), generated.ratings(60, 140, 900)
    rows.loc[700:799, "split"], rows.loc[800:, "split"] = "val", "test"
    rows.to_csv(folder / "ratings.csv", index=False)
    plain = pd.DataFrame({"source": rows.user, "target": rows.item, "split": rows.split})
    plain[plain.source < plain.target].to_csv(folder / "plain.csv", index=False)
    timed = rows[["user", "item"]].assign(time=range(len(rows)))
    timed.loc[890:, "user"] += 60
    timed.to_csv(folder / "timed.csv", index=False)
    return folder


@pytest.fixture
def likes():
    return (np.random.default_rng(0).random((12, 30)) < 0.3).astype(float)


def test_generated_ratings_have_their_shape():
    rows = generated.ratings(300, 400, 6000)
    train = rows[rows.split == "train"]
    assert (train.user.nunique(), train.item.nunique(), len(train)) == (300, 400, 6000)
    assert not rows.duplicated(["user", "item"]).any()
    assert train.item.value_counts().max() > 5 * 6000 / 400


def test_ease_through_the_users_is_stecks(likes):
    inverse = np.linalg.inv(likes.T @ likes + 3 * np.eye(30))
    expected = likes @ (np.eye(30) - inverse / np.diag(inverse))
    scores = baselines.ease(scipy.sparse.csr_array(likes))(3)(np.arange(12))
    np.testing.assert_allclose(scores, expected, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("k", [1, "all"])
def test_item_knn_sums_the_cosines_of_the_nearest(k):
    likes = scipy.sparse.csr_array([[1.0, 1, 0], [1, 1, 1], [1, 0, 0], [1, 0, 0], [0, 0, 1]])
    scores = baselines.item_knn(likes)(k)(np.array([2]))
    assert scores[0, 1:] == pytest.approx([2 / 8**0.5, 0 if k == 1 else 1 / 8**0.5])


def test_adamic_adar_weighs_a_shared_neighbour_by_its_degree():
    star = np.zeros((4, 4))
    star[0, 1:] = star[1:, 0] = 1
    scores = baselines.pair_scores(scipy.sparse.csr_array(star), np.array([1, 0]), np.array([2, 1]))
    assert scores["adamic_adar"] == pytest.approx([1 / np.log(3), 0])
    assert scores["popularity"].tolist() == [1, 3]


def test_a_baseline_lists_no_item_that_its_user_has(likes):
    links = scipy.sparse.csr_array(likes)
    lists = baselines.top_items(baselines.popularity(links)(None), links, np.arange(12), 5)
    assert not np.take_along_axis(likes, lists, 1).any()
    assert likes.sum(0)[lists[:, 0]].tolist() == (likes.sum(0) * (1 - likes)).max(1).tolist()


def test_a_list_is_judged_by_its_hits_and_their_ranks():
    lists, held_out = np.full((2, 20), -1), np.zeros((2, 9))
    lists[0, :3], held_out[0, [5, 8]], held_out[1, 8] = (4, 6, 5), 1, 1
    assert outside.list_figures(lists, scipy.sparse.csr_array(held_out)) == pytest.approx(
        {"Recall@20": 0.5 / 2, "NDCG@20": 0.5 / (1 + 1 / np.log2(3)) / 2}
    )


def test_no_row_links_an_unlinked_pair(tables):
    test, rows = outside.Pairs(tables / "plain.csv"), pd.read_csv(tables / "plain.csv", dtype=str)
    parts = {frozenset(row[:2]): row[2] for row in rows.to_numpy()}
    found = [parts.get(frozenset(test.table.ids[0].to_numpy()[pair])) for pair in test.pairs.T]
    assert found == ["test" if is_link else None for is_link in test.is_link]
    assert 0 < found.count("test") == (rows.split == "test").sum() < found.count(None)


def test_cugat_is_not_given_the_test_rows(tables, tmp_path):
    outside.run(outside.Lists(tables / "ratings.csv"), 1, ("--epochs", 1), "cpu", tmp_path)
    given = pd.read_csv(tmp_path / "given.csv")
    assert given.split.value_counts().to_dict() == {"train": 700, "val": 100}


def test_links_are_published_with_their_losses(record_of, tables, tmp_path, monkeypatch, capsys):
    sources = {"links-usair": "plain", "links-gowalla": "ratings", "timed-movielens": "timed"}
    for name, table in (sources | {"links-pb": "absent"}).items():
        trial = replace(accuracy.TRIALS[name], source=str(tables / f"{table}.csv"))
        monkeypatch.setitem(accuracy.TRIALS, name, trial)
    _, record = record_of(accuracy, *sources, "links-pb", "--seeds", 1, "--epochs", 1)
    assert "skipped" in capsys.readouterr().out.splitlines()[3]
    pairs, lists, timed = record["cases"]
    assert list(lists["baselines"]) == ["popularity", "item_knn", "ease"]
    assert timed["unseen"]["links"] == 19
    sections = publish.sections(tmp_path)
    assert f"| usair | ROC-AUC | {100 * pairs['cugat']['mean']:.2f} (1) |" in sections["outside"]
    assert f"| {timed['lists']} lists; `--epochs 1` |" in sections["timed"]
    assert {row[-1] for row in targets.rows(tmp_path)} == {"not measured"}  # They were cut short.

    for case in record["cases"]:
        case["most_epochs"] = None
        for figure in case["figures"].values():
            figure["mean"] = 0.99
    pairs["figures"]["ROC-AUC"]["mean"] = 0.9
    lists["baselines"]["ease"]["NDCG@20"] = timed["baselines"]["popularity"]["Recall@20"] = 1.0
    records.write(tmp_path / "accuracy-test.json", record)
    sections = publish.sections(tmp_path)
    assert "| gowalla | NDCG@20 | 99.00 (1) | **EASE: 100.00** |" in sections["links"]
    assert sections["missed"].splitlines()[4:] == [
        "| Any | Links of usair: ROC-AUC | 97.5% | 90.00% |",
        "| Any | Links of movielens, by time: Recall@20 | over 100.00% (Popularity) | 99.00% |",
    ]
    assert "2 are met" in sections["missed"]


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_pyg_has_our_ranker_and_its_loss_and_another_is_refused(tables, tmp_path, monkeypatch):
    monkeypatch.setitem(link_case.EPOCHS, "cpu", 1)
    problem = link_case.Problem(
        str(tables / "ratings.csv"), cases.Settings("cpu", 1, tmp_path, "", "")
    )
    assert problem.ours()["seconds"] > 0
    assert problem.peer(compiled=False)["seconds"] > 0

    # Each side draws its own links, so at fixed weights the losses agree in the mean.
    monkeypatch.setitem(link_case.EPOCHS, "cpu", 3)
    ours = np.mean(problem.train("--lr", 1e-9)["history"]["train_loss"])
    torch.manual_seed(0)
    training = problem.training(compiled=False)
    training.model.train()
    with torch.no_grad():
        theirs = np.mean([float(sum(training.losses())) for _ in range(15)])
    assert theirs == pytest.approx(ours, rel=0.05)

    problem.rows = problem.rows[::2]
    with pytest.raises(inputs.BenchError, match="off by"):
        problem.training(compiled=False)
