"""Cuts the attributes of PyG's Data down to a sample's nodes and edges."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cugat._ops import _huge_pages

_Take = Callable[[Tensor], Any]


def take_rows(offsets: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The entries of some rows of a CSR pattern, and for each the place of its row in `rows`."""
    begins = offsets[rows].long()
    lengths = offsets[rows + 1] - begins
    places = torch.repeat_interleave(lengths)
    shifts = begins - (lengths.cumsum(0) - lengths)
    return torch.arange(len(places), device=places.device) + shifts[places], places


def _from_tensor(value: Tensor, dim: int, index: Tensor) -> Tensor:
    index = index.to(value.device)
    if value.requires_grad or type(value) is not Tensor or value.layout != torch.strided:
        return value.index_select(dim, index)
    shape = list(value.shape)
    shape[dim] = len(index)
    taken = _huge_pages.empty(shape, value.dtype, value.device)
    return torch.index_select(value, dim, index, out=taken)


def _from_csr(matrix: Tensor, layout: torch.layout, index: Tensor) -> Tensor:
    """Torch cannot select from CSR, and reads all of a COO matrix to select from that."""
    entries, rows = take_rows(matrix.crow_indices(), index.to(matrix.device))
    taken = torch.sparse_coo_tensor(
        torch.stack([rows, matrix.col_indices()[entries].long()]),
        matrix.values()[entries],
        (len(index), *matrix.shape[1:]),
        is_coalesced=True,
        check_invariants=False,
    )
    return taken if layout == torch.sparse_coo else taken.to_sparse_csr()


def _from_array(array: NDArray[Any], dim: int, index: Tensor) -> Tensor | NDArray[Any]:
    """Reads only the rows asked for, as a mapped file needs."""
    rows = index.cpu().numpy()
    if array.flags.c_contiguous and array.flags.aligned:
        taken = array.take(rows, dim)
    else:  # `take` would first copy it all.
        taken = np.moveaxis(np.moveaxis(array, dim, 0)[rows], 0, dim)
    if taken.dtype.kind not in "biufc":
        return taken
    return torch.from_numpy(np.ascontiguousarray(taken, taken.dtype.newbyteorder("=")))


def _taker(value: Any, dim: int) -> _Take:
    if isinstance(value, Tensor):
        if value.layout in (torch.sparse_coo, torch.sparse_csr) and value.dim() == 2 and dim == 0:
            return partial(_from_csr, value.to_sparse_csr(), value.layout)
        return partial(_from_tensor, value, dim)
    if isinstance(value, np.ndarray):
        return partial(_from_array, np.asarray(value), dim)
    if isinstance(value, list | tuple):
        return lambda index: [value[at] for at in index.tolist()]
    return lambda index: value[index.to(value.device)]  # PyTorch Frame's TensorFrame.


def _stamps(data: Any) -> list[tuple[str, int, int]]:
    def version(value: Any) -> int:
        copied = isinstance(value, Tensor) and value.is_sparse  # As CSR, by _taker.
        return int(value._version) if copied and not value.is_inference() else 0

    return [(key, id(value), version(value)) for key, value in data]


class Slicer:
    """Tells node attributes from edge attributes by PyG's rules. Each stays on its device."""

    def __init__(self, data: Any) -> None:
        self._data = copy.copy(data)  # It also keeps the ids in the stamps from being reused.
        self._stamps = _stamps(data)
        self._of_nodes: dict[str, _Take] = {}
        self._of_edges: dict[str, _Take] = {}
        for key, value in data:
            if key == "num_nodes":
                self._of_nodes[key] = len
            elif key != "edge_index" and (data.is_node_attr(key) or data.is_edge_attr(key)):
                takers = self._of_nodes if data.is_node_attr(key) else self._of_edges
                takers[key] = _taker(value, data.__cat_dim__(key, value))
        self._of_nodes.setdefault("n_id", lambda nodes: nodes)
        self._of_edges.setdefault("e_id", lambda edge_ids: edge_ids)

    def is_for(self, data: Any) -> bool:
        """False once an attribute has been added, removed or replaced, or a copied one changed."""
        return self._stamps == _stamps(data)

    def cut(self, nodes: Tensor, edge_ids: Tensor, edge_index: Tensor) -> Any:
        """A Data of the same class. What belongs to neither nodes nor edges is shared."""
        batch = copy.copy(self._data)
        batch["edge_index"] = edge_index
        for takers, index in (self._of_nodes, nodes), (self._of_edges, edge_ids):
            for key, take in takers.items():
                batch[key] = take(index)
        return batch
