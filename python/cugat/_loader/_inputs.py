"""Checks the loader's graph, seeds and fan-out. A Data's types of node and edge are None."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NumNeighbors

Nodes = Tensor | NDArray[Any] | Sequence[int]
InputNodes = Nodes | str | tuple[str, Nodes | None] | None


def edges_of(data: Any) -> dict[Any, Tensor]:
    """By type."""
    if not isinstance(data, Data | HeteroData):
        raise TypeError(
            f"cugat.NeighborLoader takes a Data or a HeteroData, not a {type(data).__name__}"
        )
    if not data.edge_stores:
        raise ValueError("cugat.NeighborLoader needs at least one type of edge")
    found = {}
    for store in data.edge_stores:
        if "edge_index" not in store or "adj_t" in store:
            place = "data" if store._key is None else f"data[{store._key}]"
            raise ValueError(
                f"cugat.NeighborLoader needs the edges as {place}.edge_index, and no adj_t"
            )
        edges = store["edge_index"]
        found[store._key] = edges.as_tensor() if isinstance(edges, EdgeIndex) else edges
    return found


def nodes_of(data: Any) -> dict[Any, int]:
    """How many each type has."""
    if isinstance(data, Data):
        return {None: int(data.num_nodes)}
    counts = {store._key: store.num_nodes for store in data.node_stores}
    for kind in (*counts, *(end for edge_type in data.edge_types for end in edge_type[::2])):
        if counts.get(kind) is None:
            raise ValueError(f"the number of nodes is unknown: set data[{kind!r}].num_nodes")
    return {kind: int(count) for kind, count in counts.items()}


def checked_fanout(num_neighbors: Any) -> list[int]:
    counts = num_neighbors.values if isinstance(num_neighbors, NumNeighbors) else num_neighbors
    try:
        fanout = [operator.index(most) for most in counts]
    except TypeError:
        raise TypeError(
            f"num_neighbors must be a list with an integer for each hop, not {counts!r}"
        ) from None
    if min(fanout, default=0) < -1:
        raise ValueError(f"num_neighbors must hold counts, or -1 for all, not {min(fanout)}")
    return fanout


def check_seeds(seeds: Tensor, nodes: int) -> None:
    if len(outside := seeds[(seeds < 0) | (seeds >= nodes)]) > 0:
        raise IndexError(f"input_nodes has {int(outside[0])}, outside the range [0, {nodes})")


def typed_nodes(input_nodes: Any, sizes: dict[Any, int]) -> tuple[Any, Nodes | None]:
    """The seeds' type, and the rest of `input_nodes`."""
    given = (input_nodes, None) if isinstance(input_nodes, str) else input_nodes
    if not (isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str)):
        given = (None, given)
    if given[0] not in sizes:
        if None in sizes:
            raise ValueError(f"input_nodes names the type {given[0]!r}, but a Data has no types")
        raise ValueError(
            "input_nodes must be a node type, or a pair of one and its nodes; "
            f"the types are {', '.join(map(repr, sizes))}"
        )
    return given[0], given[1]


def seeds_of(input_nodes: Nodes | None, nodes: int) -> tuple[Tensor, Tensor]:
    """The seeds, and the input_id of each: its position in `input_nodes`. Both are on the CPU."""
    if input_nodes is None:
        input_nodes = torch.arange(nodes, device="cpu")
    if not isinstance(input_nodes, Tensor):
        input_nodes = torch.from_numpy(np.array(input_nodes))
    given = input_nodes.cpu()
    if given.dim() != 1:
        raise ValueError(f"input_nodes must have one dimension, not shape {list(given.shape)}")
    if given.dtype == torch.bool:
        if len(given) != nodes:
            raise ValueError(f"input_nodes is a mask of {len(given)} nodes, but there are {nodes}")
        chosen = given.nonzero().squeeze(1)
        return chosen, chosen
    if len(given) > 0 and (given.is_floating_point() or given.is_complex()):
        raise TypeError(f"input_nodes must be a mask or hold integers, not {given.dtype}")
    seeds = given.to(torch.int64, copy=True)
    check_seeds(seeds, nodes)
    return seeds, torch.arange(len(seeds), device="cpu")
