"""Names the rows of related tables in a prediction by the caller's own values."""

import json
from typing import Any

import numpy as np
import pandas as pd

from cugat._fit._command import Reply
from cugat._fit._names import Names
from cugat._fit._tables import GraphData, find_column
from cugat._model._schema import schema_in

_LINE_OF_FIRST_ROW = 2  # As in host/io/arrow_table.h.
_TABLE_EDGE = np.dtype(  # cugat::TableEdge
    [
        (name, "?" if name == "reverse" else "i4")
        for name in ("item", "relation", "reverse", "source", "target", "layers")
    ],
    align=True,
)


def _frame_of(table: str, data: GraphData) -> pd.DataFrame | None:
    return next((f for name, f in data.frames.items() if name.lower() == table.lower()), None)


def _values(table: str, column: str | None, data: GraphData) -> "pd.Index[Any] | None":
    frame = _frame_of(table, data)
    if frame is None or (own := find_column(frame, [column])) is None:
        return None
    values: pd.Index[Any] = pd.Index(frame[own], tupleize_cols=False)
    return values


def _ids_of_table(table: str, reply: Reply, data: GraphData) -> Names:
    """The values of its primary key, or else of the keys that make it."""
    tables = (schema_in(json.loads(reply.text("encoding"))) or {}).get("tables", {})
    columns = [(table, tables.get(table, {}).get("pkey"))]
    for name, keys in tables.items() if tables.get(table, {}).get("from_keys") else []:
        columns += [(name, column) for column, to in keys.get("fkeys", {}).items() if to == table]
    found = [each.dropna() for n, c in columns if (each := _values(n, c, data)) is not None]
    return Names(found[0].append(found[1:]).unique() if found else None)


def link_ends(texts: list[str], reply: Reply, data: GraphData) -> "pd.Index[Any]":
    """The caller's id of each node of the links, whose two sides may differ in dtype."""
    encoding = json.loads(reply.text("encoding"))
    links = next(each for each in encoding["tables"] if each["name"] == encoding["labelled_table"])
    table_of = {key["column"]: key["table"] for key in links["fkeys"]}
    sources, targets = (
        _ids_of_table(table_of[encoding[f"{end}_column"]], reply, data)
        for end in ("source", "target")
    )
    if len(reply.sides) == 0:
        return sources.restore(texts).rename("id")
    is_target, every = reply.sides == "target", np.array(texts, dtype=object)
    ids = sources.restore(list(every[~is_target])).append(targets.restore(list(every[is_target])))
    return ids.take(is_target.argsort(kind="stable").argsort()).rename("id")


def item_ids(reply: Reply, data: GraphData) -> "pd.Index[Any]":
    """The labelled table's key, or else its keys to others and its time."""
    table, names = json.loads(reply.text("encoding"))["labelled_table"], reply.texts("item_columns")
    if not names:
        return pd.RangeIndex(len(reply.texts("ids")))
    cells = [] if data.frames else reply.texts("item_cells")
    levels = [
        own
        if (own := _values(table, name, data)) is not None
        else Names().restore(cells[at :: len(names)])
        for at, name in enumerate(names)
    ]
    return (
        levels[0].rename(names[0])
        if len(names) == 1
        else pd.MultiIndex.from_arrays(levels, names=names)
    )


def _row_ids(at: int, reply: Reply, data: GraphData) -> "pd.Index[Any]":
    """A row with no id has its label in a DataFrame's index, or its line in a file."""
    table, encoding = reply.text("table_name", at), json.loads(reply.text("encoding"))
    if table == encoding["labelled_table"]:
        return (
            item_ids(reply, data).to_flat_index().take(reply.array("item_rows", np.int32).argsort())
        )
    if ids := reply.texts("table_ids", at):
        return _ids_of_table(table, reply, data).restore(ids)
    lines, frame = reply.array("table_lines", np.int32, at), _frame_of(table, data)
    if frame is None:
        return pd.Index([f"line {line}" for line in lines])
    pkey = next(each.get("pkey") or None for each in encoding["tables"] if each["name"] == table)
    keys = _values(table, pkey, data)
    return (frame.index.to_flat_index() if keys is None else keys).take(lines - _LINE_OF_FIRST_ROW)


def attention(reply: Reply, data: GraphData) -> pd.DataFrame:
    """The rows of `cugat predict --attention`, in its order."""
    edges, tables = reply.array("table_edges", _TABLE_EDGE), reply.each_text("table_name")
    layers = [np.frombuffer(weights, np.float32) for weights in reply.parts["weights"]]
    heads = len(layers[0]) // len(edges) if len(edges) else 1
    counts = edges["layers"] * heads
    edge = np.repeat(np.arange(len(edges)), counts)
    layer, head = np.divmod(np.arange(len(edge)) - (counts.cumsum() - counts)[edge], heads)

    columns: dict[str, Any] = {}
    if (edges["item"] >= 0).all():
        columns["id"] = item_ids(reply, data).to_flat_index().take(edges["item"][edge])
    relations: Any = reply.each_text("relation_name")
    columns["relation"] = pd.Categorical.from_codes(edges["relation"][edge], relations)
    ids = [_row_ids(at, reply, data) for at in range(len(tables))]
    every, firsts = ids[0].append(ids[1:]), np.cumsum([0, *map(len, ids)])
    ends = np.frombuffer(b"".join(reply.parts["relation_ends"]), np.int32).reshape(-1, 2)
    for end, is_referred_to in ("source", ~edges["reverse"]), ("target", edges["reverse"]):
        table = ends[edges["relation"], is_referred_to.astype(int)]
        columns[end + "_table"] = pd.Categorical.from_codes(table[edge], pd.Index(tables))
        columns[end] = every.take((firsts[table] + edges[end])[edge])
    weights = np.concatenate([np.empty(0, np.float32), *layers])
    columns |= {"layer": layer.astype(np.int32), "head": head.astype(np.int32)}
    return pd.DataFrame(
        columns | {"weight": weights[(layer * len(edges) + edge) * heads + head]}, copy=False
    )
