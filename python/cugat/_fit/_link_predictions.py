"""What a model of links predicts, as DataFrames by id."""

from typing import Any

import numpy as np
import pandas as pd

from cugat._fit._command import Reply

_HELD_OUT = np.array([None, None, "val", "test"])  # For each cugat::Split.


def _plain(ids: "pd.Index[Any]", nodes: np.ndarray) -> "pd.Index[Any]":
    return ids.to_flat_index().take(nodes).infer_objects()


def pair_scores(reply: Reply, ids: "pd.Index[Any]") -> pd.DataFrame:
    """The rows of `cugat predict --pairs`."""
    ends = {end: _plain(ids, reply.array(f"pair_{end}s", np.int32)) for end in ("source", "target")}
    return pd.DataFrame(ends | {"score": reply.array("pair_logits", np.float32)})


def top_neighbours(reply: Reply, ids: "pd.Index[Any]") -> pd.DataFrame:
    """The rows of `cugat predict --top`."""
    asked = reply.array("top_for", np.int32)
    if len(asked) == 0:
        asked = np.arange(len(ids))
    neighbours = reply.array("top_nodes", np.int32)
    filled = np.flatnonzero(neighbours >= 0)
    lists, ranks = np.divmod(filled, len(neighbours) // len(asked))
    frame = pd.DataFrame(
        {
            "node": _plain(ids, asked[lists]),
            "rank": ranks + 1,
            "neighbour": _plain(ids, neighbours[filled]),
            "score": reply.array("top_logits", np.float32)[filled],
        }
    )
    if len(parts := reply.array("top_split", np.uint8)):
        frame["held_out"] = _HELD_OUT[parts[filled]]
    if len(sides := reply.sides):
        frame["side"] = sides[asked[lists]]
    return frame
