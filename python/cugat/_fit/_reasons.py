"""Importances and explanations as DataFrames."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cugat._fit import _database_predictions, _molecules, _predictions
from cugat._fit._tables import GraphData


def importances(result: dict[str, Any]) -> pd.DataFrame:
    """The rows of the JSON's `importances`."""
    measured = result.get("importances", {"inputs": []})
    frame = pd.DataFrame(measured["inputs"], columns=["name", "kind", "drop", "loss"])
    frame.attrs = {key: value for key, value in measured.items() if key != "inputs"}
    return frame.set_index("name")


def _text_of_row(key: Any, model: Path, data: GraphData) -> str:
    """A labelled row's id follows from its keys and its time, as only the reader can spell them."""
    reply = _predictions.run(model, data, verbose=False)
    rows = _database_predictions.item_ids(reply, data)
    try:
        places = np.atleast_1d(np.arange(len(rows))[rows.get_loc(key)])
    except (KeyError, TypeError):
        return str(key)
    if len(places) > 1:
        raise ValueError(f"{key!r} names {len(places)} rows; give all of {list(rows.names)}")
    return reply.texts("ids")[int(places[0])]


def explanation(key: Any, model: Path, data: GraphData, verbose: bool) -> pd.DataFrame:
    """The effects of `cugat predict --explain`, with the caller's own ids for the neighbours."""
    if data.level == "links":
        raise TypeError("only the prediction for a node, a graph or a row is explained, not links")
    in_tables = "tables" in (data.encoding or {})
    if in_tables:
        text = _text_of_row(key, model, data)
    else:
        (text,) = (data.graphs if data.level == "graphs" else data.ids).texts_of([key])
    asked = dataclasses.replace(data, own_options=[*data.own_options, ("explain", text)])
    explained = _predictions.run(model, asked, verbose).json["explanations"]

    rows = [{"output": each["output"]} | row for each in explained for row in each["effects"]]
    nodes = [row for row in rows if row["kind"] in ("neighbour", "labels") and not in_tables]
    ids = data.ids.restore([row["name"] for row in nodes])
    for row, own in zip(nodes, ids, strict=True):
        row["name"] = own[1] if data.ids_are_pairs else own
        if "smiles_column" in (data.encoding or {}):
            row["name"] = _molecules.atom_number(own)
    frame = pd.DataFrame(rows, columns=["output", "kind", "name", "value", "hops", "effect"])
    frame.attrs = {
        "predicted": {each["output"]: each["value"] for each in explained},
        "untried": explained[0]["untried"],
    }
    return frame
