"""Hands the library a DataFrame with a column of SMILES, and lines its outputs up with the rows."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugat import _library
from cugat._fit import _command, _tables
from cugat._fit._names import Names
from cugat._fit._tables import GraphData, find_column

_SAMPLE = 100  # As kSmilesSample.


def _holds_smiles(name: str, cells: Iterable[Any]) -> bool:
    texts = (cell.strip() for cell in cells if isinstance(cell, str) and "\0" not in cell)
    sample = _library.c_strings(list(itertools.islice(texts, _SAMPLE)))
    return bool(_library.load().cugat_holds_smiles(name.encode(), sample))


def as_frame(given: Any, data: GraphData) -> pd.DataFrame | None:
    """The molecules of a DataFrame, or for their model of any SMILES; or None for other data."""
    column = data.options.get("smiles_column") or (data.encoding or {}).get("smiles_column")
    if data.level == "links":
        return None
    if column and isinstance(given, str) and _holds_smiles("smiles", [given]):
        given = [given]
    is_listed = isinstance(given, list | tuple | np.ndarray | pd.Series | pd.Index)
    if column and is_listed and data.encoding is not None:
        return pd.Series(given, dtype=object).to_frame(column)
    if not isinstance(given, pd.DataFrame):
        return None
    name = given.index.name
    if name is not None and name not in given and _holds_smiles(str(name), given.index):
        given = given.reset_index().set_axis(given.index)
    texts = given.select_dtypes(exclude=["number", "bool"]).items()
    found = column or any(_holds_smiles(str(name), cells) for name, cells in texts)
    return given if found else None


def add_table(frame: pd.DataFrame, data: GraphData) -> None:
    frame, options = _tables.with_text_names(frame, "molecules"), data.options
    data.rows = ids = frame.index
    if (chosen := options.get("id_column")) is not None and str(chosen) != str(ids.name):
        if (column := find_column(frame, [chosen])) is None:
            raise ValueError(f"molecules has no column {chosen!r}; it has {list(frame.columns)}")
        data.rows = ids = pd.Index(frame[column], tupleize_cols=False)
        _tables.check_ids(ids, "molecules")
        if column != options.get("smiles_column"):
            frame = frame.drop(columns=column)
    ids = ids.to_flat_index()
    data.graphs = Names(pd.RangeIndex(len(ids)) if ids.has_duplicates or ids.hasnans else ids)
    name = next(
        n for n in ("row" + "_" * k for k in itertools.count()) if not find_column(frame, [n])
    )
    data.graphs.make_safe([name])
    if options.get("report_graph") is not None:
        (options["report_graph"],) = data.graphs.texts_of([options["report_graph"]])
    columns = _tables.column_cells(frame, "graphs", data)
    if data.encoding is None:
        _tables.keep_dtypes(frame, columns, data, "", True)
        options["column"] = {
            n: kind
            for n, kind in options["column"].items()
            if n not in columns or not _holds_smiles(n, frame[n])
        }
    options.pop("id_column", None)
    data.add("graphs", {name: pa.array(data.graphs.texts, pa.string())} | columns)
    data.own_options = [("id_column", name)]


def by_row(frame: pd.DataFrame, reply: _command.Reply, data: GraphData) -> pd.DataFrame:
    """For molecules, a row for each of the table's, which is missing if it did not parse."""
    if not reply.parts["molecule_graphs"]:
        return frame
    index = data.rows
    if index is None:
        index = data.graphs.restore(reply.texts("molecule_ids")).rename(reply.text("id_column"))
    graphs = reply.array("molecule_graphs", np.int32)
    return frame.reset_index(drop=True).reindex(graphs).set_axis(index)


def atom_number(node: str) -> int:
    """The library calls an atom ROW:NUMBER."""
    return int(node.rpartition(":")[2])


def atom_ids(reply: _command.Reply, data: GraphData) -> "pd.Index[Any]":
    """Each atom's molecule, and its number there as RDKit reads the caller's SMILES."""
    graphs = data.graphs.restore(reply.texts("item_ids")).take(reply.array("graph_ids", np.int32))
    levels: Any = [graphs, [atom_number(text) for text in reply.texts("ids")]]
    return pd.MultiIndex.from_arrays(levels, names=["graph", "id"])
