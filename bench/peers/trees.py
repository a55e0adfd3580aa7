"""Gradient-boosted trees on a node's features, its neighbours' and edges' means, and its degree."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from common.inputs import Data
from sklearn import ensemble, metrics

ROUNDS = 300
LEAF_SIZES, RATES = (5, 20), (0.03, 0.1)


def columns(data: Data) -> Any:
    """A missing value stays missing, and is left out of the means."""
    source, target = data.edges[:, data.edges[0] != data.edges[1]].cpu().numpy()
    links = scipy.sparse.csr_array((np.ones(len(source)), (target, source)), (data.nodes,) * 2)
    own = data.features.cpu().numpy()
    with np.errstate(invalid="ignore"):
        means = (links @ np.nan_to_num(own)) / (links @ ~np.isnan(own))
    return np.column_stack([own, means, links.sum(1)])


def edge_means(folder: Path) -> Any:
    """For each node of a folder of tables, the means of its edges' numbers and dates: over those
    that end at it, those that start at it, and both."""
    ids = pd.read_csv(folder / "nodes.csv", usecols=["id"], dtype=str, keep_default_na=False)["id"]
    edges = pd.read_csv(folder / "edges.csv", dtype={"source": str, "target": str})
    values = edges.drop(columns=["source", "target"])
    for name in values.select_dtypes(exclude="number"):
        values[name] = (pd.to_datetime(values[name]) - pd.Timestamp(0)).dt.total_seconds()
    sides = [values.set_index(edges[end]) for end in ("target", "source")]
    means = (side.groupby(level=0).mean().reindex(ids) for side in (*sides, pd.concat(sides)))
    return np.column_stack([mean.to_numpy(float) for mean in means])


def score(data: Data, metric: str, tables: Path | None = None) -> float:
    """The test score of the leaf size, rate and number of rounds that do best in validation.

    `tables` is the data's folder, if the trees are to see its edges' columns.
    """
    x = columns(data) if tables is None else np.column_stack([columns(data), edge_means(tables)])
    y = (data.targets[:, 0] if metric == "R^2" else data.labels).cpu().numpy()
    train, validation, test = (
        nodes.cpu().numpy() for nodes in (data.train, data.validation, data.test)
    )
    measure, predict = {
        "R^2": (metrics.r2_score, "staged_predict"),
        "accuracy": (metrics.accuracy_score, "staged_predict"),
        "ROC-AUC": (metrics.roc_auc_score, "staged_decision_function"),
    }[metric]
    regress = metric == "R^2"
    kind = (
        ensemble.HistGradientBoostingRegressor
        if regress
        else ensemble.HistGradientBoostingClassifier
    )
    # A round grows a tree for each class, so many classes get fewer rounds and the faster rate.
    many = metric == "accuracy" and len(np.unique(y[train])) > 20
    scores = []
    for leaf, rate in product(LEAF_SIZES, RATES[-1:] if many else RATES):
        trees = kind(
            learning_rate=rate,
            min_samples_leaf=leaf,
            max_iter=ROUNDS // 5 if many else ROUNDS,
            l2_regularization=1.0,
            early_stopping=False,
            random_state=0,
        ).fit(x[train], y[train])
        for held_out in getattr(trees, predict)(x[np.concatenate([validation, test])]):
            parts = np.split(held_out, [len(validation)])
            scores.append((measure(y[validation], parts[0]), measure(y[test], parts[1])))
    return float(max(scores, key=lambda pair: pair[0])[1])
