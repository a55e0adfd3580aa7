"""Makes the tables of many graphs: those of _tables, and one with a row for each graph.

Where the edges name their graph, a node's id need be unique only within it. The trainer then knows
the node as GRAPH:ID, and results name it by the pair.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cugat._fit import _tables
from cugat._fit._names import Names
from cugat._fit._tables import GraphData, Table, find_column


def _with_graph_column(frame: pd.DataFrame, table: str, names: list[Any]) -> pd.DataFrame:
    """Text names for the columns, among which the graph is if it was in the index."""
    frame = _tables.with_text_names(frame, table)
    levels = [level for level in frame.index.names if level is not None and level in names]
    return frame.reset_index(levels[0]) if levels and not find_column(frame, names) else frame


def _values(column: Any, table: str, what: str) -> "pd.Index[Any]":
    values: pd.Index[Any] = pd.Index(np.asarray(column), tupleize_cols=False)
    _tables.check_filled(values, table, what)
    return values


def _distinct(columns: list["pd.Index[Any]"]) -> Names:
    filled = [column for column in columns if len(column)] or [pd.Index([], dtype=np.int64)]
    return Names(filled[0].append(filled[1:]).unique().infer_objects())


def _take_graph_ids(graphs: pd.DataFrame, names: list[Any], data: GraphData) -> "pd.Index[Any]":
    """Removes the column of ids, if there is one."""
    column = find_column(graphs, [*names, "graph id", "id"])
    if column is None and graphs.index.name is None:
        data.notes.append("no column of the graphs is named 'graph', so took the index as the ids")
    ids = _values(graphs.index if column is None else graphs.pop(column), "graphs", "id")
    _tables.check_ids(ids, "graphs")
    return ids


def _scope_ids(
    nodes: pd.DataFrame | None, edges: pd.DataFrame, column: str, data: GraphData
) -> tuple[pd.DataFrame, pd.DataFrame, Names]:
    """The tables with GRAPH:ID as ids, and the pair that each of those stands for.

    `column` holds the graphs' texts in both tables.
    """
    of_edges, edges = edges[column].to_numpy(object), edges.drop(columns=column)
    ends = _tables.find_ends(edges, data)
    graphs, ids = [of_edges, of_edges], [_values(edges[end], "edges", end) for end in ends]
    if nodes is not None:
        graphs.append(nodes[column].to_numpy(object))
        ids.append(_values(_tables.take_ids(nodes, data).to_flat_index(), "nodes", "id"))
    own = _distinct(ids)
    own.make_safe([])

    graph_rows = pd.Index(data.graphs.texts).get_indexer(pd.Index(np.concatenate(graphs)))
    own_rows = np.concatenate([own.values.get_indexer(part) for part in ids])
    places, keys = pd.factorize(graph_rows.astype(np.int64) * len(own.texts) + own_rows)
    codes: Any = np.divmod(keys, max(len(own.texts), 1))
    texts = [f"{data.graphs.texts[g]}:{own.texts[n]}" for g, n in zip(*codes, strict=True)]
    levels: Any = [data.graphs.values, own.values]
    pairs = pd.MultiIndex(levels, list(codes), names=["graph", "id"])

    scoped = np.split(np.array(texts, dtype=object)[places], [len(edges), 2 * len(edges)])
    edges = edges.assign(**dict(zip(ends, scoped[:2], strict=True)))
    id_column = data.options["id_column"] = data.options.get("id_column") or "id"
    if nodes is None:
        nodes = pd.DataFrame({id_column: texts, column: np.take(data.graphs.texts, codes[0])})
    else:
        nodes = nodes.reset_index(drop=True).assign(**{id_column: scoped[2]})
    return nodes, edges, Names(pairs, texts)


def add_tables(nodes: Table | None, edges: Table, graphs: Table | None, data: GraphData) -> None:
    learned = [data.remembered("columns", "graph"), data.remembered("graph_columns", "id")]
    names = [data.options.get("graph_column"), *learned, "graph", "graph_id"]
    given = {"nodes": nodes, "edges": edges, "graphs": graphs}
    frames = {
        table: _with_graph_column(frame, table, names)
        for table, frame in given.items()
        if isinstance(frame, pd.DataFrame)
    }
    found = {table: find_column(frame, names) for table, frame in frames.items()}
    column = next((name for name in found.values() if name), "graph")
    named = {"graphs": _take_graph_ids(frames["graphs"], names, data)} if "graphs" in frames else {}
    for table in "nodes", "edges":
        if name := found.get(table):
            named[table] = _values(frames[table].pop(name), table, name)
    data.graphs = _distinct(list(named.values()))
    if not any(isinstance(table, Path) for table in given.values()):
        data.graphs.make_safe([column])
    texts = {table: data.graphs.texts_of(values) for table, values in named.items()}
    for table in texts.keys() - {"graphs"}:
        frames[table].insert(0, column, np.array(texts[table], dtype=object))
    if data.options.get("report_graph") is not None:
        (data.options["report_graph"],) = data.graphs.texts_of([data.options["report_graph"]])

    nodes, edges, pairs = frames.get("nodes", nodes), frames.get("edges", edges), None
    if "edges" in texts and (nodes is None or "nodes" in texts):
        nodes, edges, pairs = _scope_ids(frames.get("nodes"), frames["edges"], column, data)
    labelled = graphs is None or data.level != "graphs"
    _tables.add_tables(nodes, edges, data, labelled)
    if pairs is not None:
        data.ids, data.ids_are_pairs = pairs, True
    if not isinstance(graphs, pd.DataFrame):
        return data.add("graphs", graphs)
    columns = _tables.column_cells(frames["graphs"], "graphs", data)
    if data.encoding is None:
        _tables.keep_dtypes(frames["graphs"], columns, data, "graphs.", data.level != "nodes")
    data.add("graphs", {column: pa.array(texts["graphs"], pa.string())} | columns)
