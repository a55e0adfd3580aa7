"""Reads each kind of edge_index that PyG's layers accept, under their rules for self loops."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.utils import add_self_loops, remove_self_loops, scatter, to_edge_index
from torch_geometric.utils.loop import compute_loop_attr

from cugat._ops._indices import Extent, check_edge_index
from cugat._ops._plans import Form, cached, is_eager, non_loops


class Edges(NamedTuple):
    indices: Tensor  # This and `extent` name the graph to the operators.
    extent: Extent
    attributes: Tensor | None  # A row for each edge, added loops included.
    listed: Any  # The edges with the added loops, in the user's form, if they had to be listed.
    listed_count: int | None  # How many edges are listed.


def _planned(edge_index: Tensor, extent: Extent, owner: Tensor, form: Form) -> Tensor:
    return cached(edge_index, extent, owner, form) if is_eager(edge_index) else edge_index


def _sum_by_target(attributes: Tensor, target: Tensor, targets: int) -> Tensor:
    """Each device has one way to sum that repeats bit for bit; the other way uses atomics."""
    zeros = attributes.new_zeros(targets, *attributes.shape[1:])
    if attributes.is_cuda:
        return zeros.index_put_((target,), attributes, accumulate=True)
    return zeros.index_add_(0, target, attributes)


def _reduce_by_target(attributes: Tensor, target: Tensor, targets: int, reduce: str) -> Tensor:
    if reduce not in ("mean", "add", "sum") or attributes.dtype == torch.bool:
        reduced: Tensor = scatter(attributes, target, dim_size=targets, reduce=reduce)
        return reduced
    total = _sum_by_target(attributes.float(), target, targets)
    if reduce == "mean":
        ones = total.new_ones(target.size(0), 1)  # torch.export cannot take len() of this size.
        total = total / _sum_by_target(ones, target, targets).clamp(min=1)
    return total.to(attributes.dtype)


def _with_loop_attributes(
    edge_index: Tensor,
    kept: Tensor,
    attributes: Tensor,
    nodes: int,
    loops: int,
    fill_value: float | Tensor | str | None,
) -> Tensor:
    """The rows that PyG gives after replacing the loops, without its copies of `edge_index`.

    `kept` numbers the edges that are not loops. `nodes` counts those that row 1 may name.
    """
    # PyG's mean of booleans is whether any is set, so for that they stay booleans.
    averaged = isinstance(fill_value, str) and fill_value == "mean"
    if not attributes.is_floating_point() and not (averaged and attributes.dtype == torch.bool):
        attributes = attributes.float()
    attributes = attributes.index_select(0, kept)
    if isinstance(fill_value, str):
        target = edge_index[1].index_select(0, kept).long()
        added = _reduce_by_target(attributes, target, nodes, fill_value)[:loops]
    else:
        added = compute_loop_attr(edge_index, attributes, loops, False, fill_value)
    return torch.cat([attributes, added])


def from_indices(
    edge_index: Tensor,
    attributes: Tensor | None,
    extent: Extent,
    fill_value: float | Tensor | str | None,
    reverse: bool,
    must_list: bool,
) -> Edges:
    """Reads a [2, edges] tensor or an EdgeIndex. `reverse` makes row 0 the targets.

    Listing the edges with their loops costs a copy, so it is done only if `must_list` asks.
    """
    plain = edge_index.as_tensor() if isinstance(edge_index, EdgeIndex) else edge_index
    check_edge_index(plain)
    if reverse:
        index = _planned(plain.flip(0), extent, plain, "flipped")
    else:
        index = _planned(plain, extent, plain, "given")
    if attributes is not None and attributes.size(0) != plain.size(1):
        raise ValueError(
            f"edge_attr has {attributes.size(0)} rows, but there are {plain.size(1)} edges"
        )
    if attributes is not None and extent.loops is not None:
        nodes = extent.sources if reverse else extent.targets
        kept = non_loops(index) if is_eager(index) else (index[0] != index[1]).nonzero().squeeze(1)
        attributes = _with_loop_attributes(plain, kept, attributes, nodes, extent.loops, fill_value)
    if not must_list:
        return Edges(index, extent, attributes, None, None)
    if extent.loops is not None:
        if is_eager(edge_index):
            others = edge_index.index_select(1, non_loops(index))
        else:  # PyG's own way keeps what an EdgeIndex knows of itself.
            others, _ = remove_self_loops(edge_index)
        edge_index, _ = add_self_loops(others, num_nodes=extent.loops)
    # A compiler cannot tell that the two ways of leaving out the loops leave as many edges.
    count = edge_index.size(1) if attributes is None else attributes.size(0)
    return Edges(index, extent, attributes, edge_index, count)


def from_sparse(
    adjacency: Tensor, attributes: Tensor | None, extent: Extent, must_list: bool
) -> Edges:
    """Reads a transposed sparse matrix: a row for each target. Vector entries are edge features."""
    if adjacency.layout not in (torch.sparse_coo, torch.sparse_csr):
        raise ValueError(f"a sparse edge_index must be COO or CSR, not {adjacency.layout}")
    owner = adjacency._indices() if adjacency.is_sparse else adjacency.col_indices()
    if adjacency.is_sparse and not adjacency.is_coalesced():
        if attributes is not None:
            raise ValueError("edge_attr needs a coalesced edge_index, or their orders could differ")
        adjacency = adjacency.coalesce()
    if extent.loops is not None:
        if attributes is not None or adjacency.dense_dim() > 0:
            raise ValueError("edge features on a sparse edge_index need add_self_loops=False")
        if must_list:  # The loops take their places in sorted order.
            adjacency, _ = add_self_loops(remove_self_loops(adjacency)[0])
            extent = extent._replace(loops=None)
    indices, values = to_edge_index(adjacency)
    if attributes is None and values.dim() > 1:
        attributes = values
    index = _planned(indices.flip(0), extent, owner, "sparse")
    return Edges(index, extent, attributes, adjacency, indices.size(1))
