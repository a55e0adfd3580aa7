"""Scores a model of links from outside, through `cugat predict`, on rows that it was not given.

The table has two columns of ids, and `split`. The baselines get the same rows as cugat.
"""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn.metrics
from common import inputs
from common.inputs import BenchError

from links import baselines
from links.baselines import Floats, Integers, Matrix

TOP = 20
UNLINKED_DRAWS = 200_000
TUNING_USERS = 4096  # At most so many lists choose a baseline's setting.

Figures = dict[str, float]


class Table:
    """The rows, with their ends as numbers."""

    def __init__(self, path: str, two_sided: bool) -> None:
        self.rows = pd.read_csv(path, dtype=str)
        self.columns = list(self.rows.columns[:2])
        ends = [self.rows[column] for column in self.columns]
        pools = ends if two_sided else [pd.concat(ends)] * 2
        self.ids = [pd.Index(pool.unique()) for pool in pools]
        self.ends = np.stack(
            [ids.get_indexer(end) for ids, end in zip(self.ids, ends, strict=True)]
        )

    def links(self, *parts: str) -> Matrix:
        sources, targets = self.ends[:, self.rows["split"].isin(parts)]
        counts = scipy.sparse.csr_array(
            (np.ones(len(sources), np.float32), (sources, targets)), tuple(map(len, self.ids))
        )
        return counts.sign()

    def numbers(self, written: "pd.Series[str]", end: int) -> Integers:
        """Of ids as `predict` writes them, which between two sides is as in `user:1`."""
        bare = pd.Index(written.str.split(":", n=1).str[-1])
        numbers: Integers = self.ids[end].get_indexer(bare)
        if (numbers < 0).any():
            raise BenchError("predict wrote an id that the data lacks")
        return numbers


def list_figures(lists: Integers, held_out: Matrix) -> Figures:
    """Both have a row for each user. -1 is an empty place in a list."""
    users, ranks = np.nonzero(lists >= 0)
    hits = np.zeros(lists.shape)
    hits[users, ranks] = held_out[users, lists[users, ranks]]
    counts = np.diff(held_out.indptr)
    gains = 1 / np.log2(np.arange(TOP) + 2)
    return {
        f"Recall@{TOP}": float((hits.sum(1) / counts).mean()),
        f"NDCG@{TOP}": float((hits @ gains / gains.cumsum()[counts.clip(max=TOP) - 1]).mean()),
    }


def _users_of(links: Matrix) -> Integers:
    return np.flatnonzero(np.diff(links.indptr))


class Lists:
    """Every user with a test link lists its best of all the items that it was not given."""

    metric = f"Recall@{TOP}"

    def __init__(self, path: str) -> None:
        self.table = Table(path, two_sided=True)
        test = self.table.links("test")
        self.users = _users_of(test)
        self.held_out = test[self.users]
        self.facts: dict[str, Any] = {"lists": len(self.users), "chosen": {}}

    def question(self, _: Path) -> tuple[object, ...]:
        return "--top", TOP

    def judge(self, answer: pd.DataFrame) -> Figures:
        users, items = map(self.table.numbers, (answer["node"], answer["neighbour"]), (0, 1))
        if answer.duplicated(["node", "neighbour"]).any():
            raise BenchError("predict listed an item twice")
        lists = np.full((len(self.table.ids[0]), TOP), -1)
        lists[users, answer["rank"].astype(int) - 1] = items
        return list_figures(lists[self.users], self.held_out)

    def _choose(self, fit: Any, settings: Sequence[Any]) -> Any:
        """By the lists from the training rows, against the validation rows."""
        train, validation = self.table.links("train"), self.table.links("val")
        users = np.random.default_rng(0).permutation(_users_of(validation))[:TUNING_USERS]
        scorer = fit(train)

        def recall(setting: Any) -> float:
            lists = baselines.top_items(scorer(setting), train, users, TOP)
            return list_figures(lists, validation[users])[self.metric]

        return max(settings, key=recall)

    def baselines(self) -> dict[str, Figures]:
        given, figures = self.table.links("train", "val"), {}
        for name, (fit, settings) in baselines.recommenders(given.shape[0]).items():
            setting = settings[0]
            if len(settings) > 1:
                setting = self.facts["chosen"][name] = self._choose(fit, settings)
            lists = baselines.top_items(fit(given)(setting), given, self.users, TOP)
            figures[name] = list_figures(lists, self.held_out)
        return figures


class Pairs:
    """The test links are set against seeded pairs that no row links."""

    metric = "ROC-AUC"

    def __init__(self, path: str) -> None:
        self.table = Table(path, two_sided=False)
        every = self.table.links("train", "val", "test")
        drawn = np.random.default_rng(0).integers(every.shape[0], size=(2, UNLINKED_DRAWS))
        low, high = drawn = np.unique(np.sort(drawn, 0), axis=1)
        unlinked = drawn[:, (low != high) & ((every + every.T)[low, high] == 0)]
        test = np.stack(self.table.links("test").nonzero())
        self.pairs = np.concatenate([np.sort(test, 0), unlinked], 1)
        self.is_link = np.arange(self.pairs.shape[1]) < test.shape[1]
        self.facts: dict[str, Any] = {"links": test.shape[1], "unlinked": unlinked.shape[1]}

    def question(self, folder: Path) -> tuple[object, ...]:
        ends = (self.table.ids[0][end] for end in self.pairs)
        file = folder / "pairs.csv"
        pd.DataFrame(dict(zip(self.table.columns, ends, strict=True))).to_csv(file, index=False)
        return "--pairs", file

    def _figures(self, scores: Floats) -> Figures:
        return {self.metric: float(sklearn.metrics.roc_auc_score(self.is_link, scores))}

    def judge(self, answer: pd.DataFrame) -> Figures:
        scored = [self.table.numbers(answer[end], 0) for end in ("source", "target")]
        if not np.array_equal(scored, self.pairs):
            raise BenchError("predict scored other pairs than it was given")
        return self._figures(answer["score"].to_numpy(float))

    def baselines(self) -> dict[str, Figures]:
        given = self.table.links("train", "val")
        scores = baselines.pair_scores((given + given.T).sign(), self.pairs[0], self.pairs[1])
        return {name: self._figures(each) for name, each in scores.items()}


def _timed(*arguments: object) -> tuple[str, float]:
    start = time.perf_counter()
    return inputs.run("cugat", *arguments), time.perf_counter() - start


def run(
    test: Lists | Pairs, seeds: int, limit: Sequence[object], device: str, folder: Path
) -> tuple[list[Figures], dict[str, Any]]:
    """Gives each seed's figures, and the rest of the record. Times are those of whole commands."""
    given, model, answer = (folder / n for n in ("given.csv", "model.safetensors", "answer.csv"))
    rows = test.table.rows
    rows[rows["split"] != "test"].to_csv(given, index=False)
    question = ("--model", model, *test.question(folder), "--output", answer)
    figures, runs = [], []
    for seed in range(seeds):
        recipe = ("--task", "links", "--seed", seed, *limit)
        result, training = _timed(
            "train", given, *recipe, "--device", device, "--save", model, "--json"
        )
        _, predicting = _timed("predict", given, *question, "--device", device)
        figures.append(test.judge(pd.read_csv(answer, dtype=str)))
        (trained,) = json.loads(result)["runs"]
        facts = {key: trained[key] for key in ("epochs", "best_epoch")}
        runs.append(facts | {"train_seconds": training, "predict_seconds": predicting})
    return figures, {"baselines": test.baselines(), "runs": runs, **test.facts}
