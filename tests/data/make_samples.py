"""Writes samples/ with NumPy, SciPy, pickle, safetensors and SQLite, which are real writers.

Every graph is the same: node i has the features [i + 1, 0, i % 2 / 2] and the class i % 3.
"""

import collections
import contextlib
import pickle
import sqlite3
from pathlib import Path

import numpy as np
import safetensors.torch
import scipy.sparse
import torch

SAMPLES = Path(__file__).parent / "samples"
NODES = np.arange(6)
FEATURES = np.stack([NODES + 1, 0 * NODES, NODES % 2 / 2], axis=1).astype(np.float32)
LABELS = NODES % 3
EDGES = np.array([[0, 1], [0, 2], [1, 2], [3, 0], [5, 4]])


def write_planetoid():
    graph = collections.defaultdict(list)
    for source, target in EDGES:
        graph[int(source)].append(target)  # A NumPy scalar, as users' scripts leave them.
    one_hot = np.eye(3, dtype=np.int32)[LABELS]
    test = [5, 4]
    parts = {
        "x": (scipy.sparse.csr_matrix(FEATURES[:2]), 2),
        "y": (one_hot[:2], 3),
        "allx": (scipy.sparse.csr_array(FEATURES[:4]), 4),
        "ally": (np.asfortranarray(one_hot[:4]), 5),
        "tx": (FEATURES[test].astype(np.float64), 5),
        "ty": (np.asfortranarray(one_hot[test]), 2),
        "graph": (graph, 4),
    }
    for part, (value, protocol) in parts.items():
        (SAMPLES / f"ind.tiny.{part}").write_bytes(pickle.dumps(value, protocol))
    (SAMPLES / "ind.tiny.test.index").write_text("5\n4\n")


def csr_parts(name, matrix):
    parts = ("data", "indices", "indptr", "shape")
    return {f"{name}_{part}": getattr(matrix, part) for part in parts}


def write_npz():
    adjacency = csr_parts("adj", scipy.sparse.csr_matrix((np.ones(5), EDGES.T), shape=(6, 6)))
    np.savez_compressed(
        SAMPLES / "sparse.npz",
        **adjacency,
        **csr_parts("attr", scipy.sparse.csr_matrix(FEATURES)),
        labels=LABELS.astype(np.int8),
        node_names=["a", "b", "Zoë", "d", "图", "f"],
        class_names=["x", "y", "z"],
    )
    np.savez(
        SAMPLES / "dense.npz",
        **adjacency,
        attr_matrix=FEATURES,
        labels=LABELS,
        node_names=np.array(list("abcdef"), dtype=object),
    )
    parts = np.array([[0, 0, 1, 1, 2, 2], [2, 1, 0, 2, 1, 0]])
    np.savez_compressed(
        SAMPLES / "masks.npz",
        node_features=FEATURES,
        node_labels=LABELS,
        edges=EDGES,
        train_masks=np.asfortranarray(parts == 0),
        val_masks=parts == 1,
        test_masks=np.asfortranarray(parts == 2),
    )


def write_arrays():
    matrix = np.array([[1, -2, 3], [4, 5, -96]])
    types = ["<f2", ">f4", "<f8", "i1", ">i2", "<i4", "<i8"]
    np.savez_compressed(SAMPLES / "types.npz", **{name: matrix.astype(name) for name in types})
    np.save(SAMPLES / "matrix.npy", matrix.astype(np.float32))
    np.save(SAMPLES / "fortran.npy", np.asfortranarray(matrix))
    np.save(SAMPLES / "names.npy", ["Zoë", "图"])
    tensors = {
        name: torch.tensor(matrix / 2).to(getattr(torch, name))
        for name in ("float16", "bfloat16", "float32", "float64")
    }
    safetensors.torch.save_file(tensors, SAMPLES / "types.safetensors", {"format": "pt"})


def write_ogb_splits():
    """As NumPy arrays and as views of tensors, in both forms of torch.save."""

    def save(name, value, zipped, protocol=2):
        torch.save(
            value,
            SAMPLES / f"ogb-{name}.pt",
            pickle_protocol=protocol,
            _use_new_zipfile_serialization=zipped,
        )

    unlinked = np.array([[0, 5]])
    save("train", {"edge": EDGES, "weight": np.arange(1, 6)}, zipped=False)
    save("valid", {"edge": np.array([[1, 3]]), "weight": [7], "edge_neg": unlinked}, zipped=True)
    ends = torch.tensor([[9, 2, 3], [9, 4, 5]])[:, 1:]
    save("test", {"edge": ends.T, "edge_neg": torch.tensor(unlinked)}, zipped=False)
    links = {
        "train": {"edge": torch.tensor([*EDGES.tolist(), [0, 4]], dtype=torch.int32)},
        "valid": {"head": np.array([1]), "relation": np.array([0]), "tail": np.array([3])},
        "test": {"source_node": ends[0], "target_node": ends[1]},
    }
    save("links", links, zipped=True, protocol=4)
    save("items", {"train": np.array([5, 1]), "valid": [0], "test": ends[0]}, zipped=True)
    save("mask", torch.tensor(LABELS == 0), zipped=False, protocol=4)


def write_sqlite():
    (SAMPLES / "shop.db").unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(SAMPLES / "shop.db")) as database:
        database.executescript("""
            PRAGMA page_size = 512;
            CREATE TABLE people (code TEXT PRIMARY KEY, age INTEGER, label);
            CREATE TABLE sales (id INTEGER PRIMARY KEY, who REFERENCES people, total REAL);
            INSERT INTO people VALUES ('ann', 34, 0), ('bob', NULL, 1), ('eve', 28, 1);
            INSERT INTO sales VALUES (1, 'ann', 2.5), (2, 'bob', 4), (3, NULL, 1);
        """)


if __name__ == "__main__":
    write_planetoid()
    write_npz()
    write_arrays()
    write_ogb_splits()
    write_sqlite()
