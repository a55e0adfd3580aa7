"""Columns of every dtype reach the trainer as Arrow arrays, and no table is written."""

import datetime
import gc
import os
import tempfile
import threading

import numpy as np
import pytest
import torch
from frames import NODES, column_kinds, fit, history, make_frames, pd, write_frames
from torch_geometric.data import Data

pa = pytest.importorskip("pyarrow")

SMALL = {"depth": 1, "width": 8, "epochs": 2, "baselines": False, "report": False}
ROWS = np.arange(NODES)


def typed_columns():
    gaps = [None if row % 7 == 3 else int(row % 11) for row in ROWS]
    words = [None if gap is None else f"word {gap % 3}" for gap in gaps]
    whole = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    columns = {dtype: pd.Series(ROWS * 2 % 101, dtype=dtype) for dtype in whole}
    columns |= {f"float{bits}": pd.Series(ROWS / 8, dtype=f"float{bits}") for bits in (16, 32, 64)}
    for dtype in "Int8", "UInt64", "Float32", "int64[pyarrow]", "double[pyarrow]":
        columns["nullable " + dtype] = pd.Series(gaps, dtype=dtype)
    for dtype in "object", "string[python]", "string[pyarrow]", "category":
        columns[dtype] = pd.Series(words, dtype=dtype)
    chunks = pa.chunked_array([pa.array([9, 9, *gaps[:20]])[2:], pa.array(gaps[20:])])
    return columns | {
        "chunks": pd.Series(pd.arrays.ArrowExtensionArray(chunks)),
        "bool": pd.Series(ROWS % 3 == 0),
        "boolean": pd.Series(gaps, dtype="Int8") > 4,
        "nothing": pd.Series([None] * NODES),
        "moment": pd.Series(pd.date_range("1969-12-01", periods=NODES, freq="31h")),
        "clock": pd.Series([datetime.time(row % 24, row) for row in ROWS]),
    }


def test_every_dtype_gives_what_its_file_does(tmp_path):
    nodes, edges = make_frames()
    columns = typed_columns()
    nodes = nodes.assign(**columns)
    edges = edges[: NODES + 5].shift(-5).assign(**columns)[5:NODES]  # A slice, with an offset.
    from_file = fit(write_frames(nodes, edges, tmp_path), **SMALL)
    from_frames = fit(nodes, edges, **SMALL)
    assert history(from_frames) == history(from_file)
    assert from_frames.edge_feature_names == from_file.edge_feature_names
    kinds = column_kinds(from_frames, tmp_path)
    assert kinds["id"].pop("chosen") and kinds["category"].pop("chosen")
    assert kinds == column_kinds(from_file, tmp_path)


def test_no_table_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    nodes, edges = make_frames()
    ring = torch.tensor([ROWS.tolist(), np.roll(ROWS, 1).tolist()])
    data = Data(torch.randn(NODES, 3), ring, y=torch.tensor(ROWS % 2))
    results = [fit(nodes, edges, **SMALL), fit(data, **SMALL), fit(edges, task="links", **SMALL)]
    assert len(results[2].predict(pairs=edges[:3])) == 3
    assert [name for _, _, names in os.walk(tmp_path) for name in names] == [
        "model.safetensors"
    ] * 3


def test_a_result_is_safe_from_changes_in_place():
    nodes, edges = make_frames()
    size = nodes["size"].to_numpy(copy=True)
    result = fit(pd.DataFrame(dict(nodes.items()) | {"size": size}, copy=False), edges, **SMALL)
    before = result.predict()
    size[:] = 0
    pd.testing.assert_frame_equal(result.predict(), before)


def test_a_data_gives_what_its_npz_does(tmp_path):
    random = np.random.default_rng(0)
    x, edges = random.normal([0, 1e9, 0], size=(NODES, 3)), random.integers(NODES, size=(150, 2))
    y, weights = random.random((NODES, 2)) < 0.5, random.random((150, 2))
    np.savez(tmp_path / "data.npz", node_features=x, edges=edges, node_labels=y, edge_attr=weights)
    data = Data(*map(torch.tensor, (x, edges.T, weights, y)))
    from_file = fit(tmp_path / "data.npz", label_inputs=True, **SMALL)
    from_data = fit(data, label_inputs=True, **SMALL)
    assert history(from_data) == history(from_file)
    pd.testing.assert_frame_equal(from_data.predict(), from_file.predict())
    pd.testing.assert_frame_equal(from_file.predict(data), from_file.predict())


def test_minus_one_in_a_data_is_no_label_even_under_a_mask():
    masks = {"train_mask": torch.tensor(ROWS < 30), "val_mask": torch.tensor(ROWS >= 30)}
    ring = torch.tensor(np.stack([ROWS, np.roll(ROWS, 1)]))
    result = fit(Data(torch.randn(NODES, 3), ring, y=torch.tensor(ROWS % 3 - 1), **masks), **SMALL)
    assert list(result.predict()) == ["class", "p_0", "p_1"]


def test_the_tables_outlive_a_ctrl_c_and_are_then_freed(monkeypatch):
    def start_late(thread):
        started.append(thread)
        raise KeyboardInterrupt

    nodes, edges = make_frames()
    fit(nodes, edges, **SMALL)
    gc.collect()
    started, before = [], pa.total_allocated_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threading.Thread, "start", start_late)
        fit(nodes, edges, **SMALL)
    gc.collect()
    assert pa.total_allocated_bytes() > before
    started[0].start()
    started.pop().join()
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_messages_name_the_argument_and_the_line():
    nodes, edges = make_frames()
    with pytest.raises(RuntimeError, match=r"nodes: line 5: expected a finite number .* 'size'"):
        fit(nodes.assign(size=nodes["size"].mask(ROWS == 3, np.inf)), edges, **SMALL)
    with pytest.raises(RuntimeError, match=r"edges: line 2: the column 'note' holds a null"):
        fit(nodes, edges.assign(note="a\0b"), **SMALL)
