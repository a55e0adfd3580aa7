"""Turns DataFrames into the tables that the trainer reads, with the options they call for.

Edges are matched to nodes here, by the caller's own values, so any hashable value can be an id.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from cugat import _library
from cugat._fit import _cells
from cugat._fit._names import Names, spelled_as
from cugat._fit._options import as_list

# The usual names of docs/data.md.
_IDS = ("id", "node_id", "node id", "node")
_SOURCES = ("source", "src", "from", "source_id")
_TARGETS = ("target", "dst", "to", "target_id", "destination")
_LABELS = re.compile(r"label[-_.: 0-9].*", re.IGNORECASE)
_OTHER_ROLES = ("label", "split", "graph", "graph_id")
_EDGE_PREFIX = "edges."
_NO_EDGE_FEATURE = re.compile(r"label|mask|split|(^|[^a-z])id$", re.IGNORECASE)

Table = pd.DataFrame | Path


@dataclass
class GraphData:
    """A graph as the trainer takes it, and the way back from its text to the caller's values."""

    options: dict[str, Any]  # The caller's, with those that the dtypes call for.
    encoding: dict[str, Any] | None = None  # The model's, for a prediction.
    source: str = ""  # A name or a path that stands for all of the data.
    own_options: list[tuple[str, str]] = field(default_factory=list)  # They hold for any command.
    tables: dict[str, pa.Table] = field(default_factory=dict)  # In place of those files.
    ids: Names = field(default_factory=Names)
    ids_are_pairs: bool = False  # Of a graph, and an id within it.
    graphs: Names = field(default_factory=Names)
    classes: Names = field(default_factory=Names)
    notes: list[str] = field(default_factory=list)
    related: dict[str, pa.Table] = field(default_factory=dict)  # In place of a folder of tables.
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)  # Those, in the caller's dtypes.
    schema: str = ""  # As YAML.
    rows: "pd.Index[Any] | None" = None  # The index of a frame of molecules.

    @property
    def level(self) -> str | None:
        """What is to be predicted, or None if the labels must show it."""
        if self.encoding is not None:
            return str(self.encoding.get("level", "nodes"))
        if str(self.options.get("task")).lower() == "links":
            return "links"
        return None if (level := self.options.get("level")) is None else str(level).lower()

    def remembered(self, table: str, kind: str) -> str | None:
        """The name that such a column had in the model's training data."""
        columns = (self.encoding or {}).get(table, [])
        return next((column["name"] for column in columns if column.get("kind") == kind), None)

    def needs_places(self, name: str) -> bool:
        """Whether a column of vectors must become a column for each place: if it is the label, or
        if an option or the model names a place."""
        labels = as_list(self.options.get("label_column"))
        is_label = _key(name) in ("label", "labels") or _LABELS.fullmatch(name)
        if is_label or any(_key(name) in (_key(n), _key(n).split(".", 1)[-1]) for n in labels):
            return True
        encoding = self.encoding or {}
        tables = [encoding.get(f"{kind}columns", []) for kind in ("", "edge_", "graph_")]
        tables += [table.get("columns", []) for table in encoding.get("tables", [])]
        named = [column.get("name") for table in tables for column in table]
        named += [*labels, *as_list(self.options.get("ignore_column")), *chosen_kinds(self.options)]
        place = re.compile(rf"(.+\.)?{re.escape(_key(name))}_\d+")
        return any(place.fullmatch(_key(each)) for each in named)

    def add(self, name: str, table: dict[str, pa.Array] | Path | None) -> None:
        """Gives the trainer the "nodes", the "edges" or the "graphs": as columns, or as a file."""
        if isinstance(table, dict):
            self.tables[name] = pa.table({n: _cells.for_trainer(c) for n, c in table.items()})
        if table is not None:
            self.own_options.append((name, name if isinstance(table, dict) else str(table)))


def find_column(frame: pd.DataFrame, names: Iterable[Any]) -> str | None:
    """The first of these columns that the frame has, without regard to case."""
    by_lower_case = {_key(column): column for column in frame.columns}
    wanted = (_key(name) for name in names if name is not None)
    return next((by_lower_case[name] for name in wanted if name in by_lower_case), None)


def _key(name: Any) -> str:
    return str(name).strip().lower()


def _spellings(prefix: str, name: str, of_nodes: Iterable[str]) -> set[str]:
    """How an option may name a column. Without its prefix, a name is first that of the nodes."""
    return {prefix + _key(name)} | ({_key(name)} - set(map(_key, of_nodes)))


def with_text_names(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{table}: two columns are named {name!r}")
    return frame


def take_ids(nodes: pd.DataFrame, data: GraphData) -> "pd.Index[Any]":
    """Removes the id column, if there is one, and sets the option to the name that it will have."""
    remembered = data.remembered("columns", "id")
    index_name = None if nodes.index.name is None else str(nodes.index.name)
    chosen = data.options.get("id_column")
    if chosen is not None:
        column = find_column(nodes, [chosen])
        if column is None and str(chosen) != index_name:
            raise ValueError(f"nodes has no column {chosen!r}; it has {list(nodes.columns)}")
    else:
        column = find_column(nodes, [remembered, *(_IDS if index_name is None else [index_name])])
    ids = nodes.index if column is None else pd.Index(nodes.pop(column), tupleize_cols=False)
    if column is None and index_name is None:
        data.notes.append("no column is named 'id', so took the index as the ids")
    data.options["id_column"] = column or index_name or remembered or "id"
    return ids


def check_filled(values: "pd.Index[Any] | pd.Series[Any]", table: str, what: object) -> None:
    if values.hasnans:
        raise ValueError(f"{table}: row {values.isna().argmax()} has no {what}")


def check_ids(ids: "pd.Index[Any]", table: str) -> None:
    check_filled(ids, table, "id")
    if ids.has_duplicates:
        raise ValueError(f"{table}: the id {ids[ids.duplicated()].tolist()[0]!r} is repeated")


def _ends_by_sides(edges: pd.DataFrame) -> list[str]:
    """The reader's choice in a table such as user, item, rating; or nothing."""
    sides = [_library.load().cugat_side_named(name.encode()) for name in edges.columns]
    named = [name for name, side in zip(edges.columns, sides, strict=True) if side]
    return named if sorted(filter(None, sides)) == [1, 2] else []


def _listed_side(nodes: pd.DataFrame, edges: Table, data: GraphData) -> str | None:
    """The end of the edges, such as movieId, if the nodes are those of its side alone."""
    options = data.options
    if data.level != "links" or options.get("two_sided") is False or isinstance(edges, Path):
        return None
    chosen = options.get("id_column")
    ids = pd.DataFrame(columns=[*nodes.columns, nodes.index.name] if chosen is None else [chosen])
    sides = _ends_by_sides(with_text_names(edges, "edges"))
    listed = [side for side in sides if find_column(ids, [side])]
    return find_column(ids, listed) if len(listed) == 1 and not find_column(ids, _IDS) else None


def _starts_with_the_ends(names: list[str], known: dict[str, str]) -> bool:
    """Whether there are just two columns, or the first two are such as protein1 and protein2."""
    if len(names) <= 2:
        return len(names) == 2
    return not known and bool(_library.load().cugat_name_one_kind(*map(str.encode, names[:2])))


def _ends_of_pair(names: list[str], known: dict[str, str]) -> dict[str, str]:
    """Two columns leave only the direction in doubt, which a known end or their names may give."""
    if known:
        reverse = known.get("source_column") == names[1] or known.get("target_column") == names[0]
    else:
        reverse = bool(_library.load().cugat_names_target_first(*map(str.encode, names)))
    source, target = names[::-1] if reverse else names
    return {"source_column": source, "target_column": target}


def find_ends(edges: pd.DataFrame, data: GraphData) -> list[str]:
    """The two columns that hold ids. Sets the options that name them, unless their sides do."""
    ends, encoding = {}, data.encoding or {}
    for option, usual in ("source_column", _SOURCES), ("target_column", _TARGETS):
        chosen = data.options.get(option)
        column = find_column(edges, [encoding.get(option), *usual] if chosen is None else [chosen])
        if column is not None:
            ends[option] = column
        elif chosen is None and data.level == "links" and (by_sides := _ends_by_sides(edges)):
            return by_sides
        elif chosen is not None or not _starts_with_the_ends(list(edges.columns), ends):
            suits_links = chosen is None and _ends_by_sides(edges)
            raise ValueError(
                f"edges has no column {usual[0] if chosen is None else chosen!r} (see {option}); "
                f"it has {list(edges.columns)}"
                + ("; to predict its links, fit with task='links'" if suits_links else "")
            )
    if len(ends) < 2:
        ends = _ends_of_pair(list(edges.columns[:2]), ends)
        data.notes.append(
            f"took the column {ends['source_column']!r} as the source of each edge, "
            f"and {ends['target_column']!r} as its target"
        )
    data.options |= ends
    return list(ends.values())


def _add_unknown_ends(
    ids: "pd.Index[Any] | None", ends: pd.DataFrame, allowed: bool
) -> "pd.Index[Any]":
    """`ids`, then any others that the edges name."""
    for name, end in ends.items():
        check_filled(end, "edges", name)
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


def label_columns(nodes: pd.DataFrame, options: dict[str, Any]) -> list[str | None]:
    if chosen := as_list(options.get("label_column")):
        return [find_column(nodes, [name]) for name in chosen]
    single = find_column(nodes, ["label", "labels"])
    return [single] if single else [name for name in nodes.columns if _LABELS.fullmatch(name)]


def column_cells(
    frame: pd.DataFrame, table: str, data: GraphData, of_nodes: Iterable[str] = ()
) -> dict[str, pa.Array]:
    """A column of vectors that becomes several does so in the options that name it too."""
    options = data.options
    columns: dict[str, pa.Array] = {}
    for name in frame.columns:
        cells = _cells.to_arrow(frame[name])
        spreads = _cells.is_list(cells.type) and data.needs_places(name)
        vectors = _cells.spread_vectors(name, cells) if spreads else {}
        columns |= vectors or {name: cells}
        if not vectors:
            continue
        if clash := find_column(frame, vectors):
            raise ValueError(f"{table}: the vectors of {name!r} need the name {clash!r}")
        prefix = _EDGE_PREFIX if table == "edges" else ""
        for option in ["ignore_column"] if prefix else ["label_column", "ignore_column"]:
            given = as_list(options.get(option))
            others = [n for n in given if _key(n) not in _spellings(prefix, name, of_nodes)]
            spread = [prefix + vector for vector in vectors]
            options[option] = others if others == given else others + spread
    return columns


def chosen_kinds(options: dict[str, Any]) -> dict[Any, Any]:
    chosen = options.get("column") or {}
    if not isinstance(chosen, dict):
        raise TypeError(f"column must be a dict from names to kinds, not {chosen!r}")
    return chosen


def keep_label_dtype(labels: "pd.Series[Any]", cells: pa.Array, data: GraphData) -> None:
    options = data.options
    if _cells.is_list(cells.type):
        _cells.check_listed_labels(cells)
        options["task"] = options.get("task") or "multilabel"
    else:
        data.classes = Names(pd.Index(labels.dropna().infer_objects().unique()))
    if pa.types.is_dictionary(cells.type):
        options["task"] = options.get("task") or "classes"


def keep_dtypes(
    nodes: pd.DataFrame, columns: dict[str, pa.Array], data: GraphData, prefix: str, labelled: bool
) -> None:
    """Sets the options that tell the reader what the cells of nodes or graphs alone do not.

    Options name this table's columns with `prefix`. `labelled` is whether its labels are predicted.
    """
    options = data.options
    labels = label_columns(nodes, options)
    if labelled and len(labels) == 1 and (label := labels[0]) in columns:
        keep_label_dtype(nodes[label], columns[label], data)

    chosen = chosen_kinds(options)
    named = [options.get("split_column"), options.get("graph_column"), *chosen]
    named += [*as_list(options.get("ignore_column")), *labels, *_OTHER_ROLES]
    have_roles = {find_column(nodes, [name]) for name in named}
    categories = [name for name, cells in columns.items() if pa.types.is_dictionary(cells.type)]
    kinds = {prefix + name: "category" for name in categories if name not in have_roles}
    options["column"] = kinds | chosen


def _keep_edge_categories(
    columns: dict[str, pa.Array], of_nodes: Iterable[str], options: dict[str, Any]
) -> None:
    """Names the categories that the reader would take for numbers or dates.

    Naming a column also makes it a feature, so those that may be ids or labels are not named.
    """
    chosen = chosen_kinds(options)
    roles = [*as_list(options.get("ignore_column")), *as_list(options.get("time_column"))]
    named = set(map(_key, [*chosen, *roles]))
    labels = [_key(name) for name in as_list(options.get("label_column"))]
    options["column"] = chosen | {
        _EDGE_PREFIX + name: "category"
        for name, cells in columns.items()
        if _cells.are_codes(cells)
        and named.isdisjoint(_spellings(_EDGE_PREFIX, name, of_nodes))
        and not _NO_EDGE_FEATURE.search(name)
        and not any(_key(name).endswith(label) for label in labels)
    }


def _name_nodes(data: GraphData, header: list[str]) -> None:
    if not data.ids.make_safe(header):
        return
    if data.level == "links" or data.options.get("node_vectors"):
        raise ValueError(
            "two ids have the same text, as 1 and '1' do, and this model knows its nodes by text"
        )
    data.notes.append("the ids have no plain form as text, so the report numbers the nodes")


def add_tables(nodes: Table | None, edges: Table, data: GraphData, labelled: bool = True) -> None:
    """Completes `data`. `labelled` is false if the labels to predict are in another table."""
    options, remembered = data.options, data.encoding or {}
    ids, ends, side = None, [], None
    if isinstance(nodes, pd.DataFrame):
        nodes = with_text_names(nodes, "nodes")
        if side := _listed_side(nodes, edges, data):
            options["id_column"] = side
        ids = take_ids(nodes, data)
        check_ids(ids.to_flat_index(), "nodes")
    if isinstance(edges, pd.DataFrame):
        if edges.columns.equals(pd.RangeIndex(2)):
            edges = edges.set_axis(["source", "target"], axis="columns")
        edges = with_text_names(edges, "edges")
        ends = find_ends(edges, data)
        allowed = bool(side or options.get("unknown_nodes") or remembered.get("unknown_nodes"))
        if ids is not None:
            edges = edges.assign(**{end: spelled_as(ids, edges[end]) for end in ends})
        ids = _add_unknown_ends(ids, edges[ends], allowed)

    data.ids = Names(ids)
    if ends and not isinstance(nodes, Path):  # Only then do all ids pass through the texts.
        _name_nodes(data, [options.get("id_column", ""), *ends])
    if options.get("report_node") is not None:
        (options["report_node"],) = data.ids.texts_of([options["report_node"]])
    columns: dict[str, pa.Array] = {}
    if isinstance(nodes, pd.DataFrame):
        listed = data.ids.values.to_flat_index()[: len(nodes)]
        columns[options["id_column"]] = data.ids.cells_of(listed)
        columns |= column_cells(nodes, "nodes", data)
        if data.encoding is None:
            keep_dtypes(nodes, columns, data, "", labelled)
    data.add("nodes", columns if isinstance(nodes, pd.DataFrame) else nodes)
    if isinstance(edges, Path):
        return data.add("edges", edges)
    others = column_cells(edges.drop(columns=ends), "edges", data, columns)
    if data.encoding is None:
        _keep_edge_categories(others, columns, options)
    data.add("edges", {n: data.ids.cells_of(edges[n]) for n in edges.columns if n in ends} | others)
