"""Related tables as the library has read them, in the tensors of their model's `forward`."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cugat._fit import _predictions
from cugat._fit._command import Reply
from cugat._fit._tables import GraphData


def _features(reply: Reply, at: int, rows: int, wanted: list[str]) -> Tensor:
    """Sparse if the reader's are, and float64 if some lie far from zero."""
    names = [name.lower() for name in reply.texts("feature_names", at)]
    x = torch.tensor(reply.array("feature_values", np.float32, at))
    if len(starts := reply.array("feature_row_offsets", np.int32, at)):
        own_rows = np.repeat(np.arange(rows), np.diff(starts))
        places = torch.tensor(np.stack([own_rows, reply.array("feature_columns", np.int32, at)]))
        x = torch.sparse_coo_tensor(places, x, (rows, len(names)), check_invariants=True)
    else:
        x = x.view(rows, len(names))
    if (offsets := reply.array("feature_offsets", np.float64, at)).any():
        x = x.to_dense() + torch.tensor(offsets)
    if names == [name.lower() for name in wanted]:
        return x
    return x.index_select(1, torch.tensor([names.index(name.lower()) for name in wanted]))


def read(
    model: Path, data: GraphData, readings: list[dict[str, Any]], device: torch.device
) -> dict[str, Any]:
    """`readings` are the tables of the model's schema."""
    reply = _predictions.run(model, data, False, contents=True)

    def tensor(name: str, dtype: type[np.generic], at: int = 0) -> Tensor:
        values = torch.tensor(reply.array(name, dtype, at), device=device)
        return values if values.is_floating_point() else values.long()

    tables = reply.each_text("table_name")
    inputs: dict[str, Any] = {f"{part}_dict": {} for part in ("x", "edge_index", "nodes", "time")}
    for at, (table, reading) in enumerate(zip(tables, readings, strict=True)):
        own_ids = reply.texts("table_ids", at)
        rows = len(own_ids) or len(reply.array("table_lines", np.int32, at))
        inputs["x_dict"][table] = _features(reply, at, rows, reading["feature_names"]).to(device)
        if reading["dated"]:
            inputs["time_dict"][table] = tensor("table_times", np.float64, at)
        if reading["node_ids"]:
            place_of = {text: place for place, text in enumerate(reading["node_ids"])}
            places = [place_of.get(text, -1) for text in own_ids]
            inputs["nodes_dict"][table] = torch.tensor(places, dtype=torch.int64, device=device)
    for at, name in enumerate(reply.each_text("relation_name")):
        first, second = (tables[end] for end in reply.array("relation_ends", np.int32, at))
        ends = [tensor(end, np.int32, at) for end in ("from_rows", "to_rows")]
        inputs["edge_index_dict"][first, name, second] = torch.stack(ends)
    inputs["seeds"] = tensor("item_rows", np.int32)
    if inputs["time_dict"]:
        inputs["seed_time"] = tensor("item_times", np.float64)
    return inputs
