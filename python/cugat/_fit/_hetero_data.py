"""PyG's HeteroData as related tables, with the schema that declares their keys."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from cugat._fit import _database, _pyg_data
from cugat._fit._tables import GraphData

_EdgeType = tuple[str, str, str]
_ENDS = ["source", "target"]


def _take_time(data: GraphData) -> str | None:
    """The attribute that the option or the model names. It names the tables' columns too."""
    learned = [table.get("time_col") for table in (data.encoding or {}).get("tables", [])]
    chosen = data.options.pop("time_column", None) or next(filter(None, learned), "time")
    return None if chosen == "none" else str(chosen)


def _times(store: Any, time: str | None, count: int, noun: str) -> dict[str, np.ndarray]:
    name = "edge_time" if time == "time" and "edge_time" in store else time
    if time is None or name not in store:
        return {}
    if np.shape(store[name]) != (count,):
        raise ValueError(f"{name} must have a number for each of the {count} {noun}")
    return {time: _pyg_data.to_numpy(store[name])}


def _node_frame(store: Any, label: str | None, time: str | None) -> pd.DataFrame:
    """`label` is given for the type that is predicted. Another's labels are no inputs."""
    if (count := store.num_nodes) is None:
        raise ValueError("it has neither x nor num_nodes")
    columns: dict[str, Any] = {"id": np.arange(count)} | _times(store, time, count, "nodes")
    if label is not None:
        columns |= _pyg_data.masks_and_labels(store, label)
    if (labels := columns.pop("label", None)) is not None:
        columns |= _pyg_data.as_columns({"label": _pyg_data.as_matrix(labels)})
    if "x" in store:
        x = _pyg_data.as_matrix(_pyg_data.rows_of(store, "x", count, "nodes"))
        columns |= _pyg_data.as_columns({"x": x.astype(np.result_type(x, np.float32), copy=False)})
    return pd.DataFrame(columns, copy=False)


def _edge_frame(store: Any, counts: list[int], time: str | None) -> pd.DataFrame:
    if "edge_index" not in store:
        raise ValueError("it has no edge_index")
    ends = _pyg_data.to_numpy(store.edge_index)
    for rows, count in zip(ends, counts, strict=True):
        if rows.size and not 0 <= rows.min() <= rows.max() < count:
            raise ValueError(f"edge_index names a node outside the {count} that there are")
    columns = dict(zip(_ENDS, ends, strict=True)) | _times(store, time, ends.shape[1], "edges")
    return pd.DataFrame(columns | _pyg_data.as_columns(_pyg_data.edge_values(store, ends.shape[1])))


def _mirrors(edges: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Whether they are the others the other way round, in any order, with nothing more."""
    if len(edges) != len(others) or not edges.columns.isin(others.columns).all():
        return False
    turned = others.rename(columns=dict(zip(_ENDS, _ENDS[::-1], strict=True)))[edges.columns]
    one, two = (np.sort(pd.util.hash_pandas_object(each, index=False)) for each in (edges, turned))
    return np.array_equal(one, two)


def _without_reverses(frames: dict[_EdgeType, pd.DataFrame]) -> list[_EdgeType]:
    """The model reads each relation both ways."""
    kept: list[_EdgeType] = []
    for kind in sorted(
        frames, key=lambda kind: (kind[1].startswith("rev_"), -frames[kind].shape[1])
    ):
        source, name, target = kind
        if name.startswith("rev_") and (forward := (target, name[4:], source)) in frames:
            if not _mirrors(frames[kind], frames[forward]):
                raise ValueError(f"{kind} is not the reverse of {forward}; delete it, or rename it")
            continue
        opposite = [frames[other] for other in kept if other[::2] == (target, source)]
        if frames[kind].empty or not any(_mirrors(frames[kind], each) for each in opposite):
            kept.append(kind)
    return kept


def _table_names(
    graph: Any, frames: dict[_EdgeType, pd.DataFrame], data: GraphData
) -> dict[_EdgeType, str]:
    """For each edge type that is read its own name, or all three if that is not its alone."""
    if data.encoding is None:
        kinds = _without_reverses(frames)
        uses = Counter(name.lower() for name in [*graph.node_types, *(kind[1] for kind in kinds)])
        return {k: k[1] if uses[k[1].lower()] == 1 else "__".join(k) for k in kinds}
    learned = {
        (table["name"], *(key["table"] for key in table.get("fkeys", [])))
        for table in data.encoding.get("tables", [])
    }
    return {k: n for k in frames for n in (k[1], "__".join(k)) if (n, k[0], k[2]) in learned}


def _take_label(graph: Any, data: GraphData) -> tuple[str | None, str]:
    """The node type that is predicted, and the attribute that holds its labels."""
    chosen = data.options.pop("label_column", None) or "y"
    if not isinstance(chosen, str):
        raise TypeError(f"label must name one attribute, such as 'paper.y', not {chosen!r}")
    named, _, label = (chosen + ".y" if chosen in graph.node_types else chosen).rpartition(".")
    if data.encoding is not None or data.level == "links":
        return None if data.level == "links" else (data.encoding or {}).get("labelled_table"), label
    found = [name for name in graph.node_types if label in graph[name] and named in ("", name)]
    if len(found) != 1:
        raise ValueError(
            f"the node types {found} all have {label!r}; label='{found[0]}.{label}' chooses one"
            if found
            else f"the HeteroData has no labels called {chosen!r}; it has {sorted(graph.keys())}"
        )
    return found[0], label


def _named(kind: object, make: Any, *arguments: Any) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = make(*arguments)
    except ValueError as error:
        raise ValueError(f"{kind!r}: {error}") from None
    return frame


def add_graph(graph: Any, data: GraphData) -> None:
    if data.schema or data.options.get("schema") is not None:
        raise TypeError("a HeteroData declares its own keys, so it takes no schema")
    labelled, label = _take_label(graph, data)
    time = _take_time(data)
    frames = {
        name: _named(name, _node_frame, graph[name], label if name == labelled else None, time)
        for name in graph.node_types
    }
    edges = {}
    for kind in graph.edge_types:
        if absent := [name for name in kind[::2] if name not in frames]:
            raise ValueError(f"{kind}: there is no node type {absent[0]!r}")
        counts = [len(frames[name]) for name in kind[::2]]
        edges[kind] = _named(kind, _edge_frame, graph[kind], counts, time)

    schema: dict[str, Any] = {name: {"pkey": "id", "fkeys": {}} for name in frames}
    names = _table_names(graph, edges, data)
    for kind, name in names.items():
        frames[name] = edges[kind]
        if data.level == "links" and data.encoding is None:  # No attribute's 0 undoes a link.
            attributes = edges[kind].filter(regex="^edge_(attr|weight)")
            _pyg_data.name_as_numbers(
                {str(n): v.to_numpy() for n, v in attributes.items()}, data, name
            )
        schema[name] = {"pkey": None, "fkeys": dict(zip(_ENDS, kind[::2], strict=True))}
    for name, frame in frames.items():
        schema[name]["time_col"] = time if time in frame else None
    dated = any(time in frame for frame in frames.values())
    for name in names.values() if dated else ():
        if tuple(frames[name].columns) == tuple(_ENDS):
            schema[name]["timeless"] = True
    if time not in (None, "time") and not dated:
        raise ValueError(f"the HeteroData has no times called {time!r}")
    if isinstance(linked := data.options.get("link_table"), tuple):
        if linked not in names:
            raise ValueError(f"link_table must be one of {list(names)}, not {linked}")
        data.options["link_table"] = names[linked]
    if data.encoding is None:  # A model keeps its own.
        data.schema = json.dumps({"tables": schema}, ensure_ascii=False)
    _database.add_tables(frames, data)
