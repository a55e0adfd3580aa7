"""The pairs that a model of links is asked about, and its predictions as DataFrames by id."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from cugat._fit._command import Reply
from cugat._fit._names import Names
from cugat._fit._sources import read_table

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


def pairs_table(pairs: Any, ids: Names) -> pa.Table | Path:
    """Which columns of a DataFrame are the two ends is left to the reader, as it is for a file."""
    frame = _pair_frame(pairs)
    if isinstance(frame, Path):
        return frame
    if frame.columns.equals(pd.RangeIndex(2)):
        frame = frame.set_axis(_ENDS, axis="columns")
    columns = {
        str(name): pa.array(ids.texts_of(values), pa.string(), mask=values.isna().to_numpy())
        for name, values in frame.items()
    }
    return pa.table(columns)


def _plain(ids: "pd.Index[Any]", nodes: np.ndarray) -> "pd.Index[Any]":
    return ids.to_flat_index().take(nodes).infer_objects()


def pair_scores(reply: Reply, ids: "pd.Index[Any]") -> pd.DataFrame:
    """The rows of `cugat predict --pairs`."""
    sources, targets = (reply.array(f"pair_{end}s", np.int32) for end in _ENDS)
    scores = reply.array("pair_logits", np.float32)
    chances = torch.tensor(scores, dtype=torch.float64, device="cpu").sigmoid().numpy()
    ends = {"source": _plain(ids, sources), "target": _plain(ids, targets)}
    return pd.DataFrame(ends | {"score": scores, "probability": chances})


def top_neighbours(reply: Reply, ids: "pd.Index[Any]") -> pd.DataFrame:
    """The rows of `cugat predict --top`."""
    neighbours = reply.array("top_nodes", np.int32).reshape(len(ids), -1)
    nodes, ranks = np.nonzero(neighbours >= 0)
    frame = pd.DataFrame(
        {
            "node": _plain(ids, nodes),
            "rank": ranks + 1,
            "neighbour": _plain(ids, neighbours[nodes, ranks]),
            "score": reply.array("top_logits", np.float32).reshape(len(ids), -1)[nodes, ranks],
        }
    )
    if len(sides := reply.sides):
        frame["side"] = sides[nodes]
    return frame
