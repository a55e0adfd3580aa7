"""Checks an edge_index, and gives its edges the order that per-edge arrays follow."""

from typing import NamedTuple

import torch
from torch import Tensor

DEVICES = ("cpu", "cuda")
MAX_INDICES = 2**31 - 1
_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


class Extent(NamedTuple):
    """What a plan depends on, besides the indices."""

    sources: int
    targets: int
    loops: int | None  # If set, self loops are removed, then added to this many nodes.


def check_edge_index(edge_index: Tensor) -> None:
    """Checks all that does not depend on the indices themselves."""
    if not isinstance(edge_index, Tensor):
        raise TypeError(f"edge_index must be a tensor, not {type(edge_index).__name__}")
    if edge_index.dtype not in _INTEGERS:
        raise ValueError(f"edge_index must hold integers, not {edge_index.dtype}")
    if edge_index.layout != torch.strided:
        raise ValueError(f"edge_index must be a dense tensor, not {edge_index.layout}")
    if edge_index.dim() != 2 or edge_index.size(0) != 2:
        raise ValueError(f"edge_index must have shape [2, edges], not {list(edge_index.shape)}")


def with_loops(edge_index: Tensor, loops: int | None) -> Tensor:
    """The edges in the order that every per-edge array follows."""
    if loops is None:
        return edge_index
    nodes = torch.arange(loops, dtype=edge_index.dtype, device=edge_index.device)
    return torch.cat([edge_index[:, edge_index[0] != edge_index[1]], nodes.expand(2, -1)], dim=1)


def check_graph(edge_index: Tensor, extent: Extent) -> None:
    """Checks that the kernels can take the graph, without reading its indices."""
    check_edge_index(edge_index)
    if edge_index.device.type not in DEVICES:
        raise ValueError(f"edge_index must be on the CPU or a CUDA GPU, not {edge_index.device}")
    edges = edge_index.size(1) + (extent.loops or 0)
    for name, count in ("sources", extent.sources), ("targets", extent.targets), ("edges", edges):
        if not 0 <= count <= MAX_INDICES:
            raise ValueError(f"the number of {name} must be from 0 to {MAX_INDICES}, not {count}")


def check_indices(edge_index: Tensor, extent: Extent) -> None:
    """Must run before the indices are narrowed to 32 bits, which could wrap one into range."""
    if edge_index.size(1) == 0:
        return
    # Each row by itself: a reduction to two numbers along a long axis is slow on the CPU.
    extremes = torch.stack([end for row in edge_index for end in row.aminmax()]).view(2, 2).tolist()
    for row, (role, nodes) in enumerate([("source", extent.sources), ("target", extent.targets)]):
        for index in extremes[row]:
            if not 0 <= index < nodes:
                edge = int((edge_index[row] == index).nonzero()[0])
                raise IndexError(
                    f"edge {edge} has {role} index {index}, outside the range [0, {nodes})"
                ) from None
