"""PyG's Data, one or many, as tables for the trainer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from cugat._fit import _cells
from cugat._fit._options import as_list
from cugat._fit._tables import GraphData, add_tables

_MASKS = ("train_mask", "val_mask", "test_mask")


def to_numpy(value: Any) -> np.ndarray:
    tensor = torch.as_tensor(value).detach().cpu()
    tensor = tensor if tensor.layout == torch.strided else tensor.to_dense()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def masks_and_labels(graph: Any, label: str) -> dict[str, np.ndarray]:
    """The nodes' columns: for each split, all three masks, of which an absent one is empty."""
    nodes = graph.num_nodes
    masks = {name: np.atleast_2d(to_numpy(graph[name]).T) for name in _MASKS if name in graph}
    for name, mask in masks.items():
        if mask.shape[1:] != (nodes,) or not np.isin(mask, (0, 1)).all():
            raise ValueError(f"{name} must hold a bool for each of the {nodes} nodes")
    every = np.broadcast_arrays(*(masks.get(name, False) for name in _MASKS))
    columns = {
        f"{name}_{split}": row.astype(bool)
        for name, mask in zip(_MASKS, every, strict=True)
        for split, row in enumerate(mask if masks else [])
    }
    return columns | ({"label": rows_of(graph, label, nodes, "nodes")} if label in graph else {})


def rows_of(graph: Any, name: str, count: int, noun: str) -> np.ndarray:
    values = to_numpy(graph[name])
    if values.shape[:1] != (count,):
        raise ValueError(f"{name} must have a row for each of the {count} {noun}")
    return values


def as_matrix(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), np.prod(values.shape[1:], dtype=int))


def _edges(graph: Any) -> np.ndarray:
    if graph.edge_index is None:
        raise ValueError("the Data has no edge_index")
    return to_numpy(graph.edge_index).T


def edge_values(graph: Any, edges: int) -> dict[str, np.ndarray]:
    """`edge_attr` and `edge_weight`, each as [edges, columns]."""
    names = [name for name in ("edge_attr", "edge_weight") if name in graph]
    return {name: as_matrix(rows_of(graph, name, edges, "edges")) for name in names}


def _edge_times(graph: Any, edges: int, data: GraphData) -> dict[str, np.ndarray]:
    """The attribute that the option or the model names, or else `edge_time` or `time`."""
    chosen = data.options.get("time_column") or (data.encoding or {}).get("time_column")
    if chosen is not None:
        return {chosen: rows_of(graph, chosen, edges, "edges")} if chosen in graph else {}
    # PyG also calls the times of the nodes `time`.
    for name in ["edge_time"] if edges == graph.num_nodes else ["edge_time", "time"]:
        if data.encoding is None and name in graph and np.shape(graph[name]) == (edges,):
            return {name: to_numpy(graph[name])}
    return {}


def as_columns(matrices: dict[str, np.ndarray]) -> dict[str, Any]:
    """NAME_0, NAME_1 and so on, or NAME for a matrix of one column."""
    return {
        name if matrix.shape[1] == 1 else f"{name}_{at}": column
        for name, matrix in matrices.items()
        for at, column in enumerate(matrix.T)
    }


def _take_label(data: GraphData, graphs: list[Any]) -> str:
    """The attribute that holds the labels. The tables call them by their usual name."""
    label = data.options.pop("label_column", None) or "y"
    needed = data.encoding is None and data.level != "links"
    if not isinstance(label, str) or (needed and not any(label in graph for graph in graphs)):
        raise ValueError(
            f"the Data has no labels called {label!r}; it has {sorted(graphs[0].keys())}"
        )
    return label


def name_as_numbers(columns: dict[str, Any], data: GraphData, table: str = "edges") -> None:
    """Marks the edges' columns of zeros and ones as numbers, unless an option names them."""
    chosen = data.options.get("column") or {}
    named = {
        str(name).removeprefix(f"{table}.")
        for name in [*chosen, *as_list(data.options.get("ignore_column"))]
    }
    binary = [
        name
        for name, values in columns.items()
        if set(np.unique(values[~pd.isna(values)])) == {0, 1}
    ]
    data.options["column"] = {
        f"{table}.{name}": "number" for name in binary if name not in named
    } | chosen


def _add_with_matrix(
    x: np.ndarray, nodes: dict[str, Any], edges: dict[str, Any], data: GraphData
) -> None:
    """The features stay one matrix, so a model takes them by their places, and not by names."""
    if (labels := nodes.pop("label", None)) is not None:
        labels = as_matrix(labels.astype(np.uint8) if labels.dtype == bool else labels)
        names = ["label"] if labels.shape[1] == 1 else list(map(str, range(labels.shape[1])))
        nodes |= dict(zip(names, labels.T, strict=True))
        data.own_options.append(("label_column", ",".join(names)))
    for name, columns in ("nodes", {"id": np.arange(len(x))} | nodes), ("edges", edges):
        data.add(name, {n: _cells.to_arrow(pd.Series(values)) for n, values in columns.items()})
    values = pa.array(x.astype(np.result_type(x, np.float32), order="C").ravel())
    matrix = pa.FixedSizeListArray.from_arrays(values, x.shape[1])
    data.tables["nodes"] = data.tables["nodes"].append_column("x", matrix)


def add_graph(graph: Any, data: GraphData) -> None:
    ends, label, count = _edges(graph), _take_label(data, [graph]), graph.num_nodes
    attributes = as_columns(edge_values(graph, len(ends)))
    edges = {"source": ends[:, 0], "target": ends[:, 1]} | attributes
    nodes: dict[str, Any] = {}
    if data.level == "links":  # Every edge of a Data is a link, whatever zeros its attributes hold.
        name_as_numbers(attributes, data)
        edges |= _edge_times(graph, len(ends), data)
    else:
        nodes = masks_and_labels(graph, label)
    if graph.x is not None and (x := as_matrix(rows_of(graph, "x", count, "nodes"))).size:
        return _add_with_matrix(x, nodes, edges, data)
    if (labels := nodes.get("label")) is not None:
        nodes["label"] = labels.ravel() if labels.size == count else list(labels)
    add_tables(pd.DataFrame(nodes, pd.RangeIndex(count, name="id")), pd.DataFrame(edges), data)


def has_graph_labels(graph: Any, data: GraphData) -> bool:
    """Whether a Data, which may be a Batch, stands for whole graphs."""
    if data.level is not None:
        return data.level == "graphs"
    label = data.options.get("label_column") or "y"
    if not isinstance(label, str) or not isinstance(getattr(graph, label, None), torch.Tensor):
        return False
    rows = len(graph[label]) if graph[label].dim() else 1
    return rows != graph.num_nodes and rows == getattr(graph, "num_graphs", 1)


def _labels_are_of_nodes(graphs: list[Any], label: str, level: str | None) -> bool:
    if level is not None:
        return level == "nodes"
    labelled = [graph for graph in graphs if label in graph]
    return any(graph.num_nodes > 1 for graph in labelled) and all(
        np.shape(graph[label])[:1] == (graph.num_nodes,) for graph in labelled
    )


def _graph_labels(graphs: Mapping[Any, Any], label: str) -> list[Any]:
    """A value or a vector for each graph, or None."""

    def label_of(graph: Any) -> Any:
        if label not in graph or isinstance(graph[label], str):
            return getattr(graph, label, None)
        values = to_numpy(graph[label]).ravel()
        return values.item() if values.size == 1 else values.astype(np.float64)

    labels = [label_of(graph) for graph in graphs.values()]
    if len(sizes := sorted({np.size(value) for value in labels if value is not None})) > 1:
        raise ValueError(
            f"{label} must be as long in every graph, or have a row for each node, "
            f"but it has {sizes[0]} values in one and {sizes[-1]} in another"
        )
    return labels


def _node_and_edge_columns(graph: Any, label: str | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Matrices by name. `label` is given if the nodes have the labels."""
    count, edges = graph.num_nodes, _edges(graph)
    if edges.size and not 0 <= edges.min() <= edges.max() < count:
        raise ValueError(f"edge_index names a node outside the {count} that there are")
    nodes = {"id": np.arange(count)}
    if graph.x is not None:
        nodes["x"] = rows_of(graph, "x", count, "nodes")
    if label is not None:
        nodes |= masks_and_labels(graph, label)
    ends = {"source": edges[:, :1], "target": edges[:, 1:]}
    return (
        {name: as_matrix(values) for name, values in nodes.items()},
        ends | edge_values(graph, len(edges)) if len(edges) else {},
    )


def _stacked(parts: dict[Any, dict[str, Any]], names: list[str]) -> pd.DataFrame:
    """One table of all graphs' rows. With none, it has the columns of `names`."""

    def layout(part: dict[str, Any]) -> dict[str, int]:
        return {name: matrix.shape[1] for name, matrix in part.items()}

    parts = {key: part for key, part in parts.items() if part}
    if not parts:
        return pd.DataFrame(columns=["graph", *names], dtype=np.int64)
    first_key, first = next(iter(parts.items()))
    for key, part in parts.items():
        if layout(part) != layout(first):
            raise ValueError(
                f"graph {key!r} has the columns {layout(part)}, "
                f"but graph {first_key!r} has {layout(first)}"
            )
    counts = [len(part[names[0]]) for part in parts.values()]
    ids = pd.Index(list(parts), tupleize_cols=False).repeat(np.array(counts))
    matrices = {name: np.concatenate([part[name] for part in parts.values()]) for name in first}
    return pd.DataFrame({"graph": ids} | as_columns(matrices))


def tables_of_graphs(
    graphs: Mapping[Any, Any], data: GraphData
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The nodes, the edges and the graphs. The keys are the graphs' ids."""
    members = list(graphs.values())
    label = _take_label(data, members)
    of_nodes = _labels_are_of_nodes(members, label, data.level)
    nodes, edges = {}, {}
    for key, graph in graphs.items():
        try:
            nodes[key], edges[key] = _node_and_edge_columns(graph, label if of_nodes else None)
        except ValueError as error:
            raise ValueError(f"graph {key!r}: {error}") from None

    table = pd.DataFrame({"graph": pd.Index(list(graphs), tupleize_cols=False)})
    if not of_nodes and any(label in graph for graph in members):
        table["label"] = pd.Series(_graph_labels(graphs, label), dtype=object)
    split = data.options.get("split_column") or "split"
    if any(split in graph for graph in members):
        table[split] = [getattr(graph, split, None) for graph in members]
    return _stacked(nodes, ["id"]), _stacked(edges, ["source", "target"]), table
