"""Cuts the attributes of PyG's Data or HeteroData down to a sample's nodes and edges."""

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


def take_ranges(begins: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The numbers in some ranges, and for each the place of its range."""
    places = torch.repeat_interleave(lengths)
    shifts = begins - (lengths.cumsum(0) - lengths)
    return torch.arange(len(places), device=places.device) + shifts[places], places


def take_rows(offsets: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The entries of some rows of a CSR pattern, and for each the place of its row in `rows`."""
    begins = offsets[rows].long()
    return take_ranges(begins, offsets[rows + 1] - begins)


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


def _stamps(data: Any) -> list[tuple[Any, str, int, int]]:
    def version(value: Any) -> int:
        copied = isinstance(value, Tensor) and value.is_sparse  # As CSR, by _taker.
        return int(value._version) if copied and not value.is_inference() else 0

    return [
        (store._key, key, id(value), version(value))
        for store in data.stores
        for key, value in store.items()
    ]


def _takers(data: Any, store: Any, is_taken: Callable[[str], bool]) -> dict[str, _Take]:
    return {
        key: _taker(value, data.__cat_dim__(key, value, store))
        for key, value in store.items()
        if key not in ("num_nodes", "edge_index") and is_taken(key)
    }


class Slicer:
    """Tells node attributes from edge attributes by PyG's rules. Each stays on its device."""

    def __init__(self, data: Any) -> None:
        self._data = copy.copy(data)  # It also keeps the ids in the stamps from being reused.
        self._stamps = _stamps(data)
        self._of_nodes: dict[Any, dict[str, _Take]] = {}
        self._of_edges: dict[Any, dict[str, _Take]] = {}
        for store in data.node_stores:
            takers = self._of_nodes[store._key] = _takers(data, store, store.is_node_attr)
            if "num_nodes" in store:
                takers["num_nodes"] = len
            takers.setdefault("n_id", lambda nodes: nodes)
        for store in data.edge_stores:
            takers = self._of_edges[store._key] = _takers(data, store, store.is_edge_attr)
            takers.setdefault("e_id", lambda edge_ids: edge_ids)

    def is_for(self, data: Any) -> bool:
        """False once an attribute has been added, removed or replaced, or a copied one changed."""
        return self._stamps == _stamps(data)

    def cut(
        self, nodes: dict[Any, Tensor], edge_ids: dict[Any, Tensor], edge_index: dict[Any, Tensor]
    ) -> Any:
        """Data of the same class. What belongs to neither nodes nor edges is shared.

        The arguments are by type, which is None in a Data.
        """
        batch = copy.copy(self._data)
        for store in batch.edge_stores:
            store["edge_index"] = edge_index[store._key]
        for stores, takers, indices in (
            (batch.node_stores, self._of_nodes, nodes),
            (batch.edge_stores, self._of_edges, edge_ids),
        ):
            for store in stores:
                for key, take in takers[store._key].items():
                    store[key] = take(indices[store._key])
        return batch
