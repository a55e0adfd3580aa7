"""Brings each form of data that `fit` and `predict` take to tables or files for the trainer."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.parquet
import torch

from cugat._files import absolute
from cugat._fit import _graph_tables, _networkx, _pyg_data
from cugat._fit._tables import GraphData, Table, add_tables

_PARQUET = (".parquet", ".pq")
_BUILT_IN = ("cora", "citeseer", "pubmed", "synthetic")
_DATA = ("torch_geometric.data", "Data")
_NETWORKX = ("networkx", "Graph")


class Given(NamedTuple):
    """The caller's first three arguments. `nodes` alone may be all of the data."""

    nodes: Any = None
    edges: Any = None
    graphs: Any = None


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: whoever has such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def read_table(given: object, name: str) -> Table:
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


def _parquet_tables(folder: Path, links: bool) -> Given | None:
    """The tables of a folder that has one of them only as Parquet."""

    def find(stem: str) -> Path | None:
        files = (folder / (stem + end) for end in (".csv", *_PARQUET))
        return next((file for file in files if file.exists()), None)

    found = Given(find("nodes"), find("edges"), None if links else find("graphs"))
    complete = found.edges and (found.nodes or found.graphs or links)
    return found if complete and any(f and f.suffix in _PARQUET for f in found) else None


def _many_graphs(graphs: Mapping[Any, Any], data: GraphData) -> Given:
    if not graphs:
        raise ValueError("there are no graphs")
    if data.level == "links":
        raise TypeError(f"links are predicted in one graph, and these are {len(graphs)}")
    kind = _NETWORKX if _is_instance(next(iter(graphs.values())), *_NETWORKX) else _DATA
    for key, graph in graphs.items():
        if not _is_instance(graph, *kind):
            raise TypeError(
                "expected graphs that are all PyG's Data or all NetworkX's, "
                f"but graph {key!r} is of type {type(graph).__name__}"
            )
    if kind is _NETWORKX:
        return Given(*_networkx.tables_of_graphs(graphs))
    return Given(*_pyg_data.tables_of_graphs(graphs, data))


def _unpack(whole: Any, data: GraphData) -> Any:
    """A dict of the graphs by id; or the only one, unless it has a label of its own."""
    if isinstance(whole, Sequence | torch.utils.data.Dataset) and not isinstance(whole, str):
        listed: Any = whole
        graphs = [listed[at] for at in range(len(listed))]
        if len(graphs) != 1 or not (data.level == "links" or _is_instance(graphs[0], *_DATA)):
            return dict(enumerate(graphs))
        whole = graphs[0]
    if _is_instance(whole, *_DATA) and _pyg_data.has_graph_labels(whole, data):
        is_batch = _is_instance(whole, "torch_geometric.data", "Batch")
        return dict(enumerate(whole.to_data_list() if is_batch else [whole]))
    if _is_instance(whole, *_NETWORKX) and data.level == "graphs":
        return {0: whole}
    return whole


def _as_tables(whole: Any, data: GraphData) -> Given | None:
    """None for data that is no DataFrames, with which `data` is then complete."""
    whole, links = _unpack(whole, data), data.level == "links"
    if _is_instance(whole, *_DATA):
        _pyg_data.add_graph(whole, data)
    elif _is_instance(whole, *_NETWORKX):
        return Given(*_networkx.tables_of_graph(whole, links))
    elif isinstance(whole, dict):
        return _many_graphs(whole, data)
    elif isinstance(whole, str) and whole.lower() in _BUILT_IN:
        data.source = whole
    elif isinstance(whole, str | os.PathLike) and Path(whole).suffix.lower() not in _PARQUET:
        data.source = str(absolute(whole))
        return _parquet_tables(absolute(whole), links)
    elif links and isinstance(whole, str | os.PathLike | pd.DataFrame):
        return Given(edges=whole)
    elif isinstance(whole, str | os.PathLike):
        raise TypeError("a Parquet file is one table: give the nodes, then the edges")
    elif isinstance(whole, pd.DataFrame):
        raise TypeError("a DataFrame of nodes needs the edges too, as the second argument")
    else:
        raise TypeError(
            f"expected DataFrames, paths, NetworkX graphs or PyG's Data, not {type(whole).__name__}"
        )
    return None


def prepare(given: Given, options: dict[str, Any], encoding: dict[str, Any] | None) -> GraphData:
    """`encoding` is the model's, or None for training."""
    data = GraphData(dict(options), encoding)
    if given.edges is None:
        if given.graphs is not None:
            raise TypeError("a table of graphs goes with tables of the nodes and the edges")
        if given.nodes is None:
            raise TypeError("there is no data: give the nodes, the edges or both")
        if (tables := _as_tables(given.nodes, data)) is None:
            return data
        given = tables
    nodes = None if given.nodes is None else read_table(given.nodes, "nodes")
    edges = read_table(given.edges, "edges")
    graphs = None if given.graphs is None else read_table(given.graphs, "graphs")
    if graphs is None and data.level != "graphs":
        add_tables(nodes, edges, data)
    else:
        _graph_tables.add_tables(nodes, edges, graphs, data)
    return data
