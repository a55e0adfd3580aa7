"""NetworkX graphs as tables. Their attributes are the columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

_ENDS = ["source", "target"]


def _attribute_frame(attributes: Iterable[dict[Any, Any]]) -> pd.DataFrame:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, torch.Tensor) else value

    rows = [{key: plain(value) for key, value in row.items()} for row in attributes]
    return pd.DataFrame(rows, index=range(len(rows)), dtype=object)


def _unused_name(name: str, frame: pd.DataFrame) -> str:
    while name in (str(column).lower() for column in frame.columns):
        name = "_" + name
    return name


def _beside(own: pd.DataFrame, attributes: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """An attribute with the name of one of our own columns gets the prefix."""
    clashing = [name for name in attributes.columns if str(name).lower() in own.columns]
    renamed = {name: _unused_name(f"{prefix}{name}", attributes) for name in clashing}
    return pd.concat([own, attributes.rename(columns=renamed)], axis="columns")


def _node_frame(graphs: Iterable[Any]) -> pd.DataFrame:
    listed = [node for graph in graphs for node in graph.nodes(data=True)]
    nodes = _attribute_frame(row for _, row in listed)
    ids = [node for node, _ in listed]
    nodes.index = pd.Index(ids, name=_unused_name("id", nodes), tupleize_cols=False)
    return nodes


def _edge_frame(listed: list[tuple[Any, Any, dict[Any, Any]]]) -> pd.DataFrame:
    ends = pd.DataFrame([edge[:2] for edge in listed], columns=_ENDS, dtype=object)
    return _beside(ends, _attribute_frame(row for _, _, row in listed), "edge_")


def tables_of_graph(graph: Any, links: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    listed = list(graph.edges(data=True))
    if links and not graph.is_directed():  # NetworkX's mark of a side makes the graph two-sided.
        side = dict(graph.nodes(data="bipartite"))
        listed = [(v, u, row) if side[u] and not side[v] else (u, v, row) for u, v, row in listed]
    return _node_frame([graph]), _edge_frame(listed)


def tables_of_graphs(graphs: Mapping[Any, Any]) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The nodes, the edges and the graphs. The keys are the graphs' ids."""
    ids = pd.Index(list(graphs), tupleize_cols=False)

    def graph_column(counts: Iterable[int]) -> pd.DataFrame:
        return pd.DataFrame({"graph": ids.repeat(np.fromiter(counts, np.int64))})

    members = graphs.values()
    nodes = _node_frame(members)
    edges = _edge_frame([edge for graph in members for edge in graph.edges(data=True)])
    return (
        _beside(graph_column(map(len, members)).set_axis(nodes.index), nodes, "node_"),
        _beside(graph_column(graph.number_of_edges() for graph in members), edges, "edge_"),
        _beside(pd.DataFrame({"graph": ids}), _attribute_frame(g.graph for g in members), "graph_"),
    )
