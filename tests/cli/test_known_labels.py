"""The known labels are inputs where validation gains by it, and no node is shown its own."""

from pathlib import Path

import numpy as np
import pytest
from cli_support import read_tensors, write_csv

SMALL = ("--depth", 1, "--width", 16, "--patience", 20)
GROUPS, SIZE = 60, 10
NODES = GROUPS * SIZE


class Clubs:
    """Cliques that share a label. A feature tells it a little, and the other members tell all."""

    def __init__(self, alike=True):
        random = np.random.default_rng(0)
        self.labels = random.integers(2, size=GROUPS).repeat(SIZE)
        if not alike:
            random.shuffle(self.labels)
        self.hint = (0.3 * self.labels + random.normal(size=NODES)).round(3)
        self.split = random.choice(["train", "val", "test", ""], NODES, p=[0.5, 0.2, 0.2, 0.1])

    def write(self, order=range(NODES)):
        Path("data").mkdir(exist_ok=True)
        cells = np.where(self.split == "", "", self.labels)
        rows = [(node, cells[node], self.split[node], self.hint[node]) for node in order]
        write_csv("data/nodes.csv", [("id", "label", "split", "hint"), *rows])
        pairs = [(a, b) for a in range(NODES) for b in range(a - a % SIZE, a)]
        write_csv("data/edges.csv", [("source", "target"), *pairs])
        return "data"


def outputs(cugat, data):
    cugat("predict", data, "--model=model", "--logits=logits.npy", "--embeddings=vectors.npy")
    return np.hstack([np.load("logits.npy"), np.load("vectors.npy")])


def test_labels_are_taken_only_where_they_help(cugat):
    data = Clubs().write()
    result = cugat.json("train", data, *SMALL, "--runs", 2)
    assert result["recipe"]["label_inputs"]
    assert result["test_roc_auc_mean"] > 0.98
    forced = cugat.json("train", data, *SMALL, "--runs", 2, "--label-inputs")
    assert [run["history"] for run in forced["runs"]] == [run["history"] for run in result["runs"]]
    plain = cugat.json("train", data, *SMALL, "--no-label-inputs")
    assert not plain["recipe"]["label_inputs"]
    assert plain["test_roc_auc_mean"] < 0.95
    assert 0.55 < result["baselines"]["no_labels"]["test_roc_auc"] < 0.95

    result = cugat.json("train", Clubs(alike=False).write(), *SMALL)
    assert not result["recipe"]["label_inputs"]
    assert "no_labels" not in result["baselines"]


def test_the_score_with_no_labels_is_that_of_data_without_them(cugat):
    clubs = Clubs()
    result = cugat.json("train", clubs.write(), *SMALL, "--save=model")
    clubs.split[clubs.split != "test"] = ""
    bare = cugat.json("predict", clubs.write(), "--model=model")
    assert bare["test_loss"] == pytest.approx(result["baselines"]["no_labels"]["test_loss"])


@pytest.mark.parametrize("alike", [True, False])
def test_a_resumed_run_makes_the_same_choice(cugat, alike):
    data = Clubs(alike).write()
    cugat("train", data, *SMALL, "--save=straight")
    cugat("train", data, *SMALL, "--epochs", 5, "--checkpoint=run")
    for _ in range(2):  # The second starts from the winner's checkpoint.
        cugat("train", data, "--resume=run", "--checkpoint=run", "--epochs", 9999, "--save=model")
        straight, resumed = read_tensors("straight"), read_tensors("model")
        assert ("labels.weight" in resumed) == alike == ("labels.weight" in read_tensors("run"))
        assert all(np.array_equal(straight[name], resumed[name]) for name in straight)


def test_which_labels_reach_which_nodes(either):
    clubs = Clubs()
    words = ("--label-inputs", "--depth", 2, "--width", 16, "--epochs", 3, "--no-baselines")
    either("train", clubs.write(), *words, "--save=model")
    before = outputs(either, "data")

    def moved_by(nodes):
        clubs.labels[nodes] ^= 1
        moved = (outputs(either, clubs.write()) != before).any(axis=1)
        clubs.labels[nodes] ^= 1
        return moved

    held_out = np.isin(clubs.split, ["val", "test"])
    assert set(clubs.split[moved_by(held_out)]) == {""}
    # One training node of each clique: its label reaches others, and not itself.
    training = np.flatnonzero(clubs.split == "train")
    firsts = training[np.unique(training // SIZE, return_index=True)[1]]
    moved = moved_by(firsts)
    assert not moved[firsts].any()
    assert set(clubs.split[moved]) == {"train", "val", "test", ""}

    order = np.random.default_rng(1).permutation(NODES)
    np.testing.assert_allclose(outputs(either, clubs.write(order)), before[order], atol=1e-5)


def test_tuning_tables_tries_each_recipe_with_the_labels(cugat):
    clubs = Clubs()
    Path("tables").mkdir()
    write_csv("tables/clubs.csv", [("club_id", "floor"), *((c, c % 2) for c in range(GROUPS))])
    rows = [(node, node // SIZE, clubs.hint[node], clubs.labels[node]) for node in range(NODES)]
    write_csv("tables/members.csv", [("member_id", "club_id", "hint", "label"), *rows])
    words = ("--depth", 2, "--width", 16, "--patience", 20, "--no-baselines", "--threads", 1)

    def tune(*more):
        trials = cugat.json("train", "tables", *words, "--tune", *more)["tuning"]
        return [trial for trial in trials if trial["recipe"]["label_inputs"]], trials

    with_labels, trials = tune()
    assert 2 * len(with_labels) == len(trials) == 6  # Two blocks are also the shallow recipe.
    assert any(trial["chosen"] for trial in with_labels)
    for option in ("--no-label-inputs", "--fanout=4"):
        with_labels, trials = tune(option, "--epochs=3")
        assert not with_labels
        assert len(trials) > 1
