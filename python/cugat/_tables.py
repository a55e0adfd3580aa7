"""Writes DataFrames as the CSV files that the command line reads, with the options they call for.

Edges are matched to nodes here, by the caller's own values, so any hashable value can be an id.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from cugat import _cells
from cugat._names import Names
from cugat._options import as_list

# The usual names of docs/data.md.
_IDS = ("id", "node_id", "node id", "node")
_SOURCES = ("source", "src", "from", "source_id")
_TARGETS = ("target", "dst", "to", "target_id", "destination")
_LABELS = re.compile(r"label[-_.: 0-9].*", re.IGNORECASE)
_OTHER_ROLES = ("label", "split", "graph", "graph_id")
_EDGE_PREFIX = "edges."
_NO_EDGE_FEATURE = re.compile(r"label|mask|split|(^|[^a-z])id$", re.IGNORECASE)


@dataclass
class GraphFiles:
    """A graph in files, and the way back from their text to the caller's values."""

    arguments: list[str]  # DATA, or --nodes and --edges.
    options: dict[str, Any]  # The caller's, with those that the dtypes call for.
    ids: Names = field(default_factory=Names)
    classes: Names = field(default_factory=Names)
    notes: list[str] = field(default_factory=list)


def _find(frame: pd.DataFrame, names: Iterable[Any]) -> str | None:
    """The first of these columns that the frame has, without regard to case."""
    by_lower_case = {_key(column): column for column in frame.columns}
    wanted = (_key(name) for name in names if name is not None)
    return next((by_lower_case[name] for name in wanted if name in by_lower_case), None)


def _key(name: Any) -> str:
    return str(name).strip().lower()


def _spellings(prefix: str, name: str, of_nodes: Iterable[str]) -> set[str]:
    """How an option may name a column. Without its prefix, a name is first that of the nodes."""
    return {prefix + _key(name)} | ({_key(name)} - set(map(_key, of_nodes)))


def _with_text_names(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{table}: two columns are named {name!r}")
    return frame


def _take_ids(nodes: pd.DataFrame, data: GraphFiles, remembered: str | None) -> "pd.Index[Any]":
    """Removes the id column, if there is one, and sets the option to the name that it will have."""
    index_name = None if nodes.index.name is None else str(nodes.index.name)
    chosen = data.options.get("id_column")
    if chosen is not None:
        column = _find(nodes, [chosen])
        if column is None and str(chosen) != index_name:
            raise ValueError(f"nodes has no column {chosen!r}; it has {list(nodes.columns)}")
    else:
        column = _find(nodes, [remembered, *(_IDS if index_name is None else [index_name])])
    ids = nodes.index if column is None else pd.Index(nodes.pop(column), tupleize_cols=False)
    if column is None and index_name is None:
        data.notes.append("no column is named 'id', so took the index as the ids")
    data.options["id_column"] = column or index_name or remembered or "id"

    flat = ids.to_flat_index()
    if flat.hasnans:
        raise ValueError(f"nodes: row {flat.isna().argmax()} has no id")
    if flat.has_duplicates:
        raise ValueError(f"nodes: the id {flat[flat.duplicated()].tolist()[0]!r} is repeated")
    return ids


def _find_ends(edges: pd.DataFrame, data: GraphFiles, encoding: dict[str, Any]) -> list[str]:
    """The two columns that hold ids. If their names are unusual, the reader finds the direction."""
    ends = {}
    for option, usual in ("source_column", _SOURCES), ("target_column", _TARGETS):
        chosen = data.options.get(option)
        column = _find(edges, [encoding.get(option), *usual] if chosen is None else [chosen])
        if column is not None:
            ends[option] = column
        elif chosen is not None or len(edges.columns) != 2:
            raise ValueError(
                f"edges has no column {usual[0] if chosen is None else chosen!r} (see {option}); "
                f"it has {list(edges.columns)}"
            )
    if len(ends) < 2:
        return list(edges.columns)
    data.options |= ends
    return list(ends.values())


def _add_unknown_ends(
    ids: "pd.Index[Any] | None", ends: pd.DataFrame, allowed: bool
) -> "pd.Index[Any]":
    """`ids`, then any others that the edges name."""
    for name, end in ends.items():
        if end.hasnans:
            raise ValueError(f"edges: row {end.isna().argmax()} has no {name}")
    both = pd.concat([end for _, end in ends.items()])
    named: pd.Index[Any] = pd.Index(both.unique(), tupleize_cols=False)
    if ids is None:
        return named
    unknown = named[ids.to_flat_index().get_indexer(named) < 0]
    if len(unknown) == 0:
        return ids
    if not allowed:
        types = "" if named.dtype == ids.dtype else f" (ids are {ids.dtype}, ends {named.dtype})"
        raise ValueError(
            f"edges: no node has the id {unknown.tolist()[0]!r}{types}; "
            "unknown_nodes='drop' leaves such edges out, and 'add' adds their nodes"
        )
    return ids.to_flat_index().append(unknown).rename(ids.name)


def _label_columns(nodes: pd.DataFrame, options: dict[str, Any]) -> list[str | None]:
    if chosen := as_list(options.get("label_column")):
        return [_find(nodes, [name]) for name in chosen]
    single = _find(nodes, ["label", "labels"])
    return [single] if single else [name for name in nodes.columns if _LABELS.fullmatch(name)]


def _column_cells(
    frame: pd.DataFrame, table: str, options: dict[str, Any], of_nodes: Iterable[str] = ()
) -> dict[str, pa.Array]:
    """A column of vectors becomes several, also in the options that name it."""
    columns: dict[str, pa.Array] = {}
    for name in frame.columns:
        cells = _cells.to_arrow(frame[name])
        vectors = _cells.spread_vectors(name, cells)
        columns |= vectors or {name: cells}
        if not vectors:
            continue
        if clash := _find(frame, vectors):
            raise ValueError(f"{table}: the vectors of {name!r} need the name {clash!r}")
        prefix = _EDGE_PREFIX if table == "edges" else ""
        for option in ["ignore_column"] if prefix else ["label_column", "ignore_column"]:
            given = as_list(options.get(option))
            others = [n for n in given if _key(n) not in _spellings(prefix, name, of_nodes)]
            spread = [prefix + vector for vector in vectors]
            options[option] = others if others == given else others + spread
    return columns


def _chosen_kinds(options: dict[str, Any]) -> dict[Any, Any]:
    chosen = options.get("column") or {}
    if not isinstance(chosen, dict):
        raise TypeError(f"column must be a dict from names to kinds, not {chosen!r}")
    return chosen


def _keep_dtypes(nodes: pd.DataFrame, columns: dict[str, pa.Array], data: GraphFiles) -> None:
    """Sets the options that tell the reader what the cells alone do not."""
    options = data.options
    options.setdefault("missing", [])  # pandas knows what is missing, so "NA" is a value.
    labels = _label_columns(nodes, options)
    if len(labels) == 1 and (label := labels[0]) in columns:
        cells = columns[label]
        if _cells.is_list(cells.type):
            _cells.check_listed_labels(cells)
            options["task"] = options.get("task") or "multilabel"
        else:
            data.classes = Names(pd.Index(nodes[label].dropna().infer_objects().unique()))
        if pa.types.is_dictionary(cells.type):
            options["task"] = options.get("task") or "classes"

    chosen = _chosen_kinds(options)
    named = [options.get("split_column"), options.get("graph_column"), *chosen]
    named += [*as_list(options.get("ignore_column")), *labels, *_OTHER_ROLES]
    have_roles = {_find(nodes, [name]) for name in named}
    categories = [name for name, cells in columns.items() if pa.types.is_dictionary(cells.type)]
    options["column"] = {name: "category" for name in categories if name not in have_roles} | chosen


def _keep_edge_categories(
    columns: dict[str, pa.Array], of_nodes: Iterable[str], options: dict[str, Any]
) -> None:
    """Names the categories that the reader would take for numbers or dates.

    Naming a column also makes it a feature, so those that may be ids or labels are not named.
    """
    chosen = _chosen_kinds(options)
    named = set(map(_key, [*chosen, *as_list(options.get("ignore_column"))]))
    labels = [_key(name) for name in as_list(options.get("label_column"))]
    options["column"] = chosen | {
        _EDGE_PREFIX + name: "category"
        for name, cells in columns.items()
        if _cells.are_codes(cells)
        and named.isdisjoint(_spellings(_EDGE_PREFIX, name, of_nodes))
        and not _NO_EDGE_FEATURE.search(name)
        and not any(_key(name).endswith(label) for label in labels)
    }


def _write(columns: dict[str, pa.Array], file: Path, decimal_comma: bool = False) -> Path:
    table = pa.table({name: _cells.for_csv(c, decimal_comma) for name, c in columns.items()})
    pyarrow.csv.write_csv(table, file)
    return file


def write_tables(
    nodes: pd.DataFrame | Path | None,
    edges: pd.DataFrame | Path,
    options: dict[str, Any],
    encoding: dict[str, Any] | None,
    folder: Path,
) -> GraphFiles:
    """`encoding` is None for training, and the model's for a prediction."""
    data = GraphFiles([], dict(options))
    remembered = encoding or {}
    ids, ends = None, []
    if isinstance(nodes, pd.DataFrame):
        nodes = _with_text_names(nodes, "nodes")
        id_columns = [c["name"] for c in remembered.get("columns", []) if c.get("kind") == "id"]
        ids = _take_ids(nodes, data, next(iter(id_columns), None))
    if isinstance(edges, pd.DataFrame):
        if edges.columns.equals(pd.RangeIndex(2)):
            edges = edges.set_axis(["source", "target"], axis="columns")
        edges = _with_text_names(edges, "edges")
        ends = _find_ends(edges, data, remembered)
        allowed = bool(options.get("unknown_nodes") or remembered.get("unknown_nodes"))
        ids = _add_unknown_ends(ids, edges[ends], allowed)

    data.ids = Names(ids)
    in_memory = not isinstance(nodes, Path) and not isinstance(edges, Path)
    if in_memory and not data.ids.are_safe([data.options.get("id_column", ""), *ends]):
        data.ids.texts = [str(row) for row in range(len(data.ids.texts))]
        data.notes.append("the ids have no plain form as text, so the report numbers the nodes")
    texts = pa.array(data.ids.texts, pa.string())

    def as_texts(values: Any) -> pa.Array:
        rows = data.ids.values.to_flat_index().get_indexer(pd.Index(values, tupleize_cols=False))
        return texts.take(pa.array(rows, mask=np.less(rows, 0)))

    if options.get("report_node") is not None:
        text = as_texts([options["report_node"]])[0].as_py()
        data.options["report_node"] = text or options["report_node"]
    of_nodes: list[str] = []
    if isinstance(nodes, pd.DataFrame):
        # Stated, so that no text in another column can make the reader take 1.250 for 1250.
        decimal = options.get("decimal") or remembered.get("decimal") or "point"
        data.options["decimal"] = decimal
        columns = {data.options["id_column"]: texts[: len(nodes)]}
        columns |= _column_cells(nodes, "nodes", data.options)
        if encoding is None:
            _keep_dtypes(nodes, columns, data)
        of_nodes = list(columns)
        nodes = _write(columns, folder / "nodes.csv", decimal_comma=decimal.lower() == "comma")
    if isinstance(edges, pd.DataFrame):
        others = _column_cells(edges.drop(columns=ends), "edges", data.options, of_nodes)
        if encoding is None:
            _keep_edge_categories(others, of_nodes, data.options)
        columns = {name: as_texts(edges[name]) for name in edges.columns if name in ends} | others
        decimal = data.options.get("decimal") or remembered.get("edge_decimal") or "point"
        edges = _write(columns, folder / "edges.csv", decimal_comma=decimal.lower() == "comma")
    data.arguments = [f"--edges={edges}"] + ([] if nodes is None else [f"--nodes={nodes}"])
    return data
