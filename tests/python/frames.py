"""A small graph as DataFrames, for the tests of fit. They are skipped where pandas is absent."""

import json
import os

import numpy as np
import pytest
from safetensors import safe_open

import cugat

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

NODES = 60


def make_frames():
    """The label follows `size`, and edges join nodes at random."""
    random = np.random.default_rng(0)
    size = random.normal(size=NODES)
    nodes = pd.DataFrame(
        {
            "id": [f"n{node}" for node in range(NODES)],
            "size": size,
            "count": random.integers(9, size=NODES),
            "colour": random.choice(["red", "green", "blue"], NODES),
            "label": np.where(size > 0, "big", "small"),
        }
    )
    ends = random.integers(NODES, size=(2, 150))
    ids = nodes["id"].to_numpy()
    return nodes, pd.DataFrame({"source": ids[ends[0]], "target": ids[ends[1]]})


def write_frames(nodes, edges, folder):
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return folder


def fit(*data, **options):
    return cugat.fit(*data, **{"epochs": 5, "device": "cpu", "verbose": False} | options)


def history(result):
    """Equal histories show that the trainer had the same numbers, to the last bit."""
    found = result.runs[0]["history"]
    assert np.isfinite(found["train_loss"]).all() and len(found["train_loss"]) > 0
    return found


def column_kinds(result, folder):
    result.save(folder / "kinds.safetensors")
    with safe_open(os.fspath(folder / "kinds.safetensors"), framework="numpy") as file:
        encoding = json.loads(file.metadata()["cugat_encoding"])
    return {column["name"]: column for column in encoding["columns"]}
