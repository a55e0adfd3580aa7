"""Brings each form of data that `fit` and `predict` take to tables or files for the trainer."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import torch

from cugat._files import absolute
from cugat._fit import _database, _graph_tables, _hetero_data, _molecules, _networkx, _pyg_data
from cugat._fit._tables import GraphData, Table, add_tables

_PARQUET = (".parquet", ".pq")
_BUILT_IN = ("cora", "citeseer", "pubmed", "synthetic")
_DATA = ("torch_geometric.data", "Data")
_HETERO_DATA = ("torch_geometric.data", "HeteroData")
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
    return _as_frame(pyarrow.parquet.read_table(path))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    # Or whole numbers with gaps would become floats, and lose digits.
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True)
    return frame


def _is_table(value: object) -> bool:
    is_frame = isinstance(value, pd.DataFrame) or hasattr(value, "__arrow_c_stream__")
    return is_frame or isinstance(value, str | os.PathLike)


def _related_frame(given: Any, name: str) -> pd.DataFrame:
    if hasattr(given, "__arrow_c_stream__") and not isinstance(given, pd.DataFrame):
        return _as_frame(pa.table(given))
    if isinstance(table := read_table(given, f"the table {name!r}"), Path):
        raise TypeError(
            f"the table {name!r} is a file, but not Parquet: give a DataFrame, or the whole folder"
        )
    return table


def _related_parquet(folder: Path, data: GraphData) -> dict[str, Path]:
    """The related tables of a folder that has several only as Parquet; or nothing."""
    listed = sorted(folder.iterdir()) if folder.is_dir() else []
    files = [file for file in listed if not file.name.startswith(".")]
    parquet = [file for file in files if file.suffix.lower() in _PARQUET]
    texts = [file for file in files if {".csv", ".tsv"} & {end.lower() for end in file.suffixes}]
    tables = {file.stem: file for file in parquet}
    others = {file.name.removesuffix(".gz").rpartition(".")[0] for file in texts}
    declared = data.schema or data.options.get("schema") or "tables" in (data.encoding or {})
    if tables.keys() <= others or not (
        declared or (len(tables) > 1 and "edges" not in {*tables, *others})
    ):
        return {}
    if len(tables) < len(parquet):
        raise ValueError(f"{folder} has two Parquet files for one table")
    if left_out := sorted(others - tables.keys()):
        raise ValueError(
            f"{folder} has Parquet tables, but {left_out[0]!r} only as text: convert or move that, "
            "or give a dict of the tables"
        )
    return tables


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


def _is_one_pyg_graph(value: object) -> bool:
    return _is_instance(value, *_DATA) or _is_instance(value, *_HETERO_DATA)


def _unpack(whole: Any, data: GraphData) -> Any:
    """A dict of the graphs by id; or the only one, unless it has a label of its own."""
    if isinstance(whole, Sequence | torch.utils.data.Dataset) and not isinstance(whole, str):
        listed: Any = whole
        graphs = [listed[at] for at in range(len(listed))]
        if len(graphs) != 1 or not (data.level == "links" or _is_one_pyg_graph(graphs[0])):
            return dict(enumerate(graphs))
        whole = graphs[0]
    if _is_instance(whole, *_DATA) and _pyg_data.has_graph_labels(whole, data):
        is_batch = _is_instance(whole, "torch_geometric.data", "Batch")
        return dict(enumerate(whole.to_data_list() if is_batch else [whole]))
    if _is_instance(whole, *_NETWORKX) and data.level == "graphs":
        return {0: whole}
    return whole


def _molecule_frame(whole: Any, data: GraphData) -> pd.DataFrame | None:
    if isinstance(whole, str | os.PathLike) and os.path.isfile(os.path.expanduser(whole)):
        whole = None if data.level == "links" else read_table(whole, "molecules")
    return _molecules.as_frame(whole, data)


def _as_tables(whole: Any, data: GraphData) -> Given | None:
    """None for data that is no DataFrames, with which `data` is then complete."""
    if (molecules := _molecule_frame(whole, data)) is not None:
        _molecules.add_table(molecules, data)
        return None
    whole, links = _unpack(whole, data), data.level == "links"
    if isinstance(whole, str | os.PathLike) and str(whole).lower() not in _BUILT_IN:
        whole = _related_parquet(absolute(whole), data) or whole
    if _is_instance(whole, *_DATA):
        _pyg_data.add_graph(whole, data)
    elif _is_instance(whole, *_HETERO_DATA):
        _hetero_data.add_graph(whole, data)
    elif isinstance(whole, Mapping) and whole and _is_table(next(iter(whole.values()))):
        _database.add_tables({n: _related_frame(table, n) for n, table in whole.items()}, data)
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
    _database.take_schema(data)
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
