"""Brings each form of graph that `fit` and `predict` take to files that the trainer reads."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet
import torch

from cugat._tables import GraphFiles, write_tables

_PARQUET = (".parquet", ".pq")
_BUILT_IN = ("cora", "citeseer", "pubmed", "synthetic")
_MASKS = ("train_mask", "val_mask", "test_mask")


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: whoever has such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def absolute(path: str | os.PathLike[str]) -> Path:
    """A result reads its files again later, when the working folder may be another."""
    return Path(path).expanduser().absolute()


def _table(given: object, name: str) -> pd.DataFrame | Path:
    if isinstance(given, pd.DataFrame):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"{name} must be a pandas DataFrame or a path, not {type(given).__name__}")
    path = absolute(given)
    if path.suffix.lower() not in _PARQUET:
        return path
    # Or whole numbers with gaps would become floats, and lose digits.
    frame: pd.DataFrame = pyarrow.parquet.read_table(path).to_pandas(integer_object_nulls=True)
    return frame


def _parquet_pair(folder: Path) -> list[Path]:
    """The node and edge tables of a folder that has either only as Parquet."""
    found = [
        next(
            (file for end in (".csv", *_PARQUET) if (file := folder / (stem + end)).exists()), None
        )
        for stem in ("nodes", "edges")
    ]
    pair = [file for file in found if file is not None]
    return pair if len(pair) == 2 and any(file.suffix in _PARQUET for file in pair) else []


def _attribute_frame(attributes: Iterable[dict[Any, Any]]) -> pd.DataFrame:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, torch.Tensor) else value

    rows = [{key: plain(value) for key, value in row.items()} for row in attributes]
    return pd.DataFrame(rows, index=range(len(rows)), dtype=object)


def _unused_name(name: str, frame: pd.DataFrame) -> str:
    while name in (str(column).lower() for column in frame.columns):
        name = "_" + name
    return name


def _networkx_tables(graph: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    nodes = _attribute_frame(row for _, row in graph.nodes(data=True))
    nodes.index = pd.Index(list(graph), name=_unused_name("id", nodes), tupleize_cols=False)
    ends = pd.DataFrame(list(graph.edges()), columns=["source", "target"], dtype=object)
    others = _attribute_frame(row for _, _, row in graph.edges(data=True))
    clashing = [name for name in others.columns if str(name).lower() in ends.columns]
    others = others.rename(
        columns={name: _unused_name(f"edge_{name}", others) for name in clashing}
    )
    return nodes, pd.concat([ends, others], axis="columns")


def _to_numpy(value: Any) -> np.ndarray:
    tensor = torch.as_tensor(value).detach().cpu()
    tensor = tensor if tensor.layout == torch.strided else tensor.to_dense()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _pyg_masks(graph: Any) -> dict[str, np.ndarray]:
    """All three as [splits, nodes], or none. One that is absent is empty."""
    nodes = graph.num_nodes
    masks = {name: np.atleast_2d(_to_numpy(graph[name]).T) for name in _MASKS if name in graph}
    for name, mask in masks.items():
        if mask.shape[1:] != (nodes,) or not np.isin(mask, (0, 1)).all():
            raise ValueError(f"{name} must hold a bool for each of the {nodes} nodes")
    every = np.broadcast_arrays(*(masks.get(name, False) for name in _MASKS))
    return {n: mask.astype(bool) for n, mask in zip(_MASKS, every, strict=True)} if masks else {}


def _pyg_edge_values(graph: Any, edges: int) -> dict[str, np.ndarray]:
    """`edge_attr` and `edge_weight`, each as [edges, columns]."""
    found = {}
    for name in "edge_attr", "edge_weight":
        if name not in graph:
            continue
        values = _to_numpy(graph[name])
        if values.shape[:1] != (edges,):
            raise ValueError(f"{name} must have a row for each of the {edges} edges")
        found[name] = values.reshape(edges, np.prod(values.shape[1:], dtype=int))
    return found


def _write_pyg(
    graph: Any, options: dict[str, Any], encoding: dict[str, Any] | None, folder: Path
) -> GraphFiles:
    """As the heterophilous-graphs npz of docs/data.md, so that `x` does not pass through text."""
    options = dict(options)
    label = options.pop("label_column", None) or "y"
    if graph.edge_index is None:
        raise ValueError("the Data has no edge_index")
    if not isinstance(label, str) or (encoding is None and label not in graph):
        raise ValueError(f"the Data has no labels called {label!r}; it has {sorted(graph.keys())}")
    edges, masks = _to_numpy(graph.edge_index).T, _pyg_masks(graph)
    labels = _to_numpy(graph[label]) if label in graph else None
    if labels is not None and labels.shape[:1] != (graph.num_nodes,):
        raise ValueError(f"{label} must have a row for each of the {graph.num_nodes} nodes")
    edge_values = _pyg_edge_values(graph, len(edges))

    if graph.x is None:  # That layout needs features, and tables do not.
        columns = {f"{n}_{at}": row for n, mask in masks.items() for at, row in enumerate(mask)}
        if labels is not None:
            columns["label"] = labels.ravel() if labels.size == len(labels) else list(labels)
        nodes = pd.DataFrame(columns, pd.RangeIndex(graph.num_nodes, name="id"))
        columns = {"source": edges[:, 0], "target": edges[:, 1]}
        for name, values in edge_values.items():
            for at, column in enumerate(values.T):
                columns[name if values.shape[1] == 1 else f"{name}_{at}"] = column
        return write_tables(nodes, pd.DataFrame(columns), options, encoding, folder)
    arrays: dict[str, Any] = {name + "s": mask for name, mask in masks.items()} | edge_values
    if labels is not None:
        arrays["node_labels"] = labels
    np.savez(folder / "data.npz", node_features=_to_numpy(graph.x), edges=edges, **arrays)
    return GraphFiles([str(folder / "data.npz")], options)


def prepare(
    nodes: object,
    edges: object,
    options: dict[str, Any],
    encoding: dict[str, Any] | None,
    folder: Path,
) -> GraphFiles:
    """Writes what is in memory into `folder`. `encoding` is the model's, or None for training."""
    if edges is None:
        if _is_instance(nodes, "torch_geometric.data", "Data"):
            return _write_pyg(nodes, options, encoding, folder)
        if _is_instance(nodes, "networkx", "Graph"):
            nodes, edges = _networkx_tables(nodes)
        elif isinstance(nodes, str) and nodes.lower() in _BUILT_IN:
            return GraphFiles([nodes], dict(options))
        elif isinstance(nodes, str | os.PathLike):
            path = absolute(nodes)
            if path.suffix.lower() in _PARQUET:
                raise TypeError("a Parquet file is one table: give the nodes, then the edges")
            if not (pair := _parquet_pair(path)):
                return GraphFiles([str(path)], dict(options))
            nodes, edges = pair
        elif isinstance(nodes, pd.DataFrame):
            raise TypeError("a DataFrame of nodes needs the edges too, as the second argument")
        else:
            raise TypeError(
                "expected DataFrames, paths, a NetworkX graph or PyG's Data, "
                f"not {type(nodes).__name__}"
            )
    node_table = None if nodes is None else _table(nodes, "nodes")
    return write_tables(node_table, _table(edges, "edges"), options, encoding, folder)
