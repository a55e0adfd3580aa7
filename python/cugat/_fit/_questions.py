"""The pairs and the nodes that a model of links is asked about, as tables for the trainer."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from cugat._fit._names import Names
from cugat._fit._options import as_list
from cugat._fit._sources import read_table
from cugat._fit._tables import GraphData, find_column

_ENDS = ["source", "target"]


def _as_rows(pairs: np.ndarray) -> np.ndarray:
    """[pairs, 2], from that or from [2, pairs]."""
    if pairs.ndim != 2 or 2 not in pairs.shape:
        raise ValueError(f"pairs must be [2, pairs] or [pairs, 2], not {list(pairs.shape)}")
    if pairs.shape == (2, 2) and pairs[0, 1] != pairs[1, 0]:
        raise ValueError(
            "the pairs of a 2 x 2 array could be its rows or its columns; "
            "give pairs.tolist() for the rows, or pairs.T.tolist() for the columns"
        )
    return pairs if pairs.shape[1] == 2 else pairs.T


def _pair_frame(pairs: Any) -> pd.DataFrame | Path:
    if isinstance(pairs, pd.DataFrame | str | os.PathLike):
        return read_table(pairs, "pairs")
    if isinstance(pairs, torch.Tensor):
        pairs = pairs.numpy(force=True)
    if isinstance(pairs, np.ndarray) and not (pairs.ndim == 1 and pairs.dtype == object):
        return pd.DataFrame(_as_rows(pairs))
    rows = list(pairs)
    if any(isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2 for row in rows):
        raise ValueError("each of the pairs must be a source and a target")
    return pd.DataFrame(map(tuple, rows), columns=_ENDS, dtype=object)


def _as_texts(frame: pd.DataFrame, ids: Names) -> pa.Table:
    columns = {
        str(name): pa.array(ids.texts_of(values), pa.string(), mask=values.isna().to_numpy())
        for name, values in frame.items()
    }
    return pa.table(columns)


def pairs_table(pairs: Any, data: GraphData) -> pa.Table | Path:
    """Which columns of a DataFrame are the two ends is left to the reader, as it is for a file."""
    frame = _pair_frame(pairs)
    if isinstance(frame, Path):
        return frame
    if frame.columns.equals(pd.RangeIndex(2)):
        frame = frame.set_axis(_ENDS, axis="columns")
    return _as_texts(frame, data.ids)


def _with_sides(nodes: list[Any], ids: Names, prefixes: list[str]) -> pa.Table:
    """Writes each (side, id) as the reader knows it, such as movie:1."""
    prefix_of = dict(zip(_ENDS, prefixes, strict=False))
    sided = [
        (prefix_of[node[0]], node[1])
        if isinstance(node, tuple) and len(node) == 2 and node[0] in prefix_of
        else ("", node)
        for node in nodes
    ]
    texts = ids.texts_of([node for _, node in sided])
    cells = [prefix + text for (prefix, _), text in zip(sided, texts, strict=True)]
    return pa.table({"id": pa.array(cells, pa.string())})


def nodes_table(nodes: Any, data: GraphData) -> pa.Table | Path:
    """The reader chooses a DataFrame's column, and a name such as movieId tells it the side."""
    prefixes = (data.encoding or {}).get("side_prefixes", [])
    if isinstance(nodes, pd.Series) and nodes.name is not None:
        nodes = nodes.to_frame()
    if isinstance(nodes, pd.DataFrame | str | os.PathLike):
        frame = read_table(nodes, "top_for")
        if isinstance(frame, Path):
            return frame
        side, column = find_column(frame, ["side"]), find_column(frame, ["id", "node"])
        if not (prefixes and side and column):
            return _as_texts(frame, data.ids)
        nodes = zip(frame[side], frame[column], strict=True)
    if isinstance(nodes, torch.Tensor | np.ndarray):
        nodes = nodes.tolist()
    return _with_sides(as_list(nodes), data.ids, prefixes)
