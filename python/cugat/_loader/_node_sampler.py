"""cugat's sampler behind the interface of PyG's samplers."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.sampler import BaseSampler, NumNeighbors, SamplerOutput

from cugat._loader._inputs import check_seeds, checked_fanout
from cugat._loader._sampler import Sampler


def edge_index_of(row: Tensor, col: Tensor) -> Tensor:
    """A sample's rows and columns as one tensor: with no copy, unless someone has replaced them."""
    together = row.untyped_storage() is col.untyped_storage() and row.shape == col.shape
    follows = col.storage_offset() == row.storage_offset() + len(row)
    if together and follows and row.is_contiguous() and col.is_contiguous():
        edge_index: Tensor = row.as_strided((2, len(row)), (len(row), 1))
        return edge_index
    return torch.stack([row, col])


class KeyedSampler(BaseSampler):  # type: ignore[misc]
    """A sample's `edge` holds columns of the graph's edge_index, so it needs no permutation."""

    def __init__(self) -> None:
        self.seed, self._draws = 0, 0

    def sample_from_edges(self, index: Any, neg_sampling: Any = None) -> Any:
        raise NotImplementedError("cugat's sampler starts from nodes: use PyG's to sample links")

    def _next_key(self) -> int:
        self._draws += 1
        # A DataLoader's workers all start from a copy of the count, in every epoch.
        worker = torch.utils.data.get_worker_info()
        return random.Random(f"{self.seed} {worker and worker.seed} {self._draws}").getrandbits(64)


class NodeSampler(KeyedSampler):
    """One subgraph for all the seeds, of a graph with no types or times, by the native sampler."""

    def __init__(self, edge_index: Tensor, nodes: int, num_neighbors: Sequence[int]) -> None:
        super().__init__()
        self.num_nodes = nodes
        self._sampler = Sampler(edge_index, nodes, checked_fanout(num_neighbors))

    @property
    def num_neighbors(self) -> Any:
        return NumNeighbors(list(self._sampler.fanout))

    @num_neighbors.setter
    def num_neighbors(self, counts: Any) -> None:
        self._sampler = self._sampler.with_fanout(checked_fanout(counts))

    def sample_from_nodes(self, index: Any, key: int | None = None) -> Any:
        """`index` is PyG's NodeSamplerInput. Without a `key`, each call draws anew."""
        check_seeds(index.node, self.num_nodes)
        sample = self._sampler.sample(index.node, self._next_key() if key is None else key)
        return SamplerOutput(
            sample.nodes,
            *sample.edge_index,
            sample.edge_ids,
            num_sampled_nodes=sample.node_counts,
            num_sampled_edges=sample.edge_counts,
            metadata=(index.input_id, None),
        )
