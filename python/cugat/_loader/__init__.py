"""PyTorch Geometric's NeighborLoader, on cugat's sampler."""

import contextlib
import operator
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

try:
    from torch_geometric import EdgeIndex
    from torch_geometric import loader as _pyg
    from torch_geometric.data import Data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "cugat.NeighborLoader needs PyTorch Geometric (pip install torch-geometric)",
        name=error.name,
    ) from error

from cugat._loader._batch_plans import BatchPlanner
from cugat._loader._node_sampler import NodeSampler, check_seeds, edge_index_of
from cugat._loader._sharding import Sharding, find_rank
from cugat._loader._slicing import Slicer

_Nodes = Tensor | NDArray[Any] | Sequence[int]

# PyG's arguments that change no batch.
_IGNORED = {
    "collate_fn",
    "dataset",
    "in_order",
    "is_sorted",
    "multiprocessing_context",
    "num_workers",
    "persistent_workers",
    "pin_memory",
    "pin_memory_device",
    "prefetch_factor",
    "temporal_strategy",
    "timeout",
    "worker_init_fn",
}
# Those that are honoured only at their defaults, with what another value asks for.
_REFUSED: dict[str, tuple[object, str]] = {
    "replace": (False, "sample with replacement"),
    "disjoint": (False, "give each seed a subgraph of its own"),
    "subgraph_type": ("directional", "add edges that it did not sample"),
    "directed": (True, "add edges that it did not sample"),
    "time_attr": (None, "sample by time"),
    "input_time": (None, "sample by time"),
    "weight_attr": (None, "sample by weight"),
    "neighbor_sampler": (None, "run another sampler"),
    "custom_cls": (None, "yield another class than that of its data"),
}


def _check_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name in _REFUSED:
            default, wish = _REFUSED[name]
            plain = getattr(value, "value", value)  # PyG's SubgraphType is an Enum.
            if plain is not None and (default is None or plain != default):
                raise ValueError(
                    f"cugat.NeighborLoader cannot {wish}: leave out {name}, or use PyG's loader"
                )
        elif name not in _IGNORED:
            raise TypeError(f"NeighborLoader got an unexpected keyword argument '{name}'")


def _edges_of(data: Any) -> Tensor:
    if not isinstance(data, Data):
        raise TypeError(
            "cugat.NeighborLoader takes a Data, with one type of node and of edge, "
            f"not a {type(data).__name__}"
        )
    if "edge_index" not in data or "adj_t" in data:
        raise ValueError("cugat.NeighborLoader needs the edges as data.edge_index, and no adj_t")
    edges: Tensor = data.edge_index
    return edges.as_tensor() if isinstance(edges, EdgeIndex) else edges


def _seeds(input_nodes: _Nodes | None, nodes: int) -> tuple[Tensor, Tensor]:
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


class _BatchSeeds(list[int]):
    """The positions of a batch's seeds. It carries the epoch's key through `collate_fn`."""

    def __init__(self, positions: Any, key: int) -> None:
        super().__init__(positions.tolist() if isinstance(positions, Tensor) else positions)
        self.key = key


class NeighborLoader(_pyg.NeighborLoader):  # type: ignore[misc]
    """Yields sampled subgraphs of PyG's Data, as torch_geometric.loader.NeighborLoader does.

    It samples on the device of `data.edge_index`, and plans each batch for cugat's layers. Every
    iteration is a new epoch, whose order and draws follow from `seed` and the epoch's number.
    Without a `seed`, one is drawn from `generator`, or else from torch's own.

    Under torch.distributed, all ranks must make the loader together, with the same arguments. Each
    then gets its own share of the seeds, in equally many batches. With `distributed=False` it
    takes no notice of other ranks, nor does it with a `sampler` or a `batch_sampler`.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int],
        input_nodes: _Nodes | None = None,
        *,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        input_id: Tensor | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        filter_per_worker: bool | None = None,
        seed: int | None = None,
        generator: torch.Generator | None = None,
        distributed: bool = True,
        **options: Any,
    ) -> None:
        edge_index = _edges_of(data)
        _check_options(options)
        if operator.index(batch_size) < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        nodes = int(data.num_nodes)
        seeds, ids = _seeds(input_nodes, nodes)
        if input_id is not None and input_id.shape != seeds.shape:
            raise ValueError(f"input_id must have shape [{len(seeds)}], not {list(input_id.shape)}")
        # PyG's NeighborLoader adds to NodeLoader only the making of its own sampler.
        _pyg.NodeLoader.__init__(
            self,
            data,
            NodeSampler(edge_index, nodes, num_neighbors),
            seeds,
            input_id=ids if input_id is None else input_id,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            batch_size=operator.index(batch_size),
            shuffle=bool(shuffle) and len(seeds) > 0,  # Torch refuses to shuffle nothing.
            drop_last=bool(drop_last),
            sampler=sampler,
            batch_sampler=batch_sampler,
            generator=generator,
        )
        # DataLoader has stored the bound method: a cycle, which would delay freeing the edges.
        del self.collate_fn
        self.input_nodes, self.input_id = input_nodes, input_id
        self._planner = BatchPlanner()
        self._slicer: Slicer | None = None

        if seed is None:
            device = "cpu" if generator is None else generator.device
            seed = int(torch.randint(2**62, (), generator=generator, device=device))
        self._seed, self._epoch = operator.index(seed), 0
        self._sharding: Sharding | None = None
        if sampler is None and batch_sampler is None:
            rank, ranks = find_rank() if distributed else (0, 1)
            self._sharding = Sharding(
                len(seeds), batch_size, bool(shuffle), bool(drop_last), rank, ranks
            )
            self._seed = self._sharding.agree(seeds, self._seed)
        self.node_sampler.seed = self._seed

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. They count up from 0 by themselves."""
        self._epoch = operator.index(epoch)

    def __len__(self) -> int:
        return len(self.batch_sampler) if self._sharding is None else self._sharding.steps()

    def __iter__(self) -> Iterator[Any]:
        source = random.Random(f"{self._seed} {self._epoch}")
        self._epoch += 1
        return self._batches(order_seed=source.getrandbits(64), key=source.getrandbits(64))

    def _batches(self, order_seed: int, key: int) -> Iterator[Any]:
        self._slicer = None
        batches = (
            self.batch_sampler if self._sharding is None else self._sharding.batches(order_seed)
        )
        for step, seeds in enumerate(batches):
            batch = self(_BatchSeeds(seeds, key))
            self._planner.plan(batch, first=step == 0)
            yield batch

    def collate_fn(self, index: Tensor | Sequence[int]) -> Any:
        """Samples from the seeds at these positions. With `filter_per_worker`, makes the batch."""
        given = index if isinstance(index, Tensor) else torch.from_numpy(np.array(index, np.int64))
        key = index.key if isinstance(index, _BatchSeeds) else None
        sample = self.node_sampler.sample_from_nodes(self.input_data[given.cpu()], key)
        return self.filter_fn(sample) if self.filter_per_worker else sample

    def filter_fn(self, out: Any) -> Any:
        """The batch for PyG's SamplerOutput."""
        if self.transform_sampler_output is not None:
            out = self.transform_sampler_output(out)
        if self._slicer is None or not self._slicer.is_for(self.data):
            self._slicer = Slicer(self.data)
        batch = self._slicer.cut(out.node, out.edge, edge_index_of(out))
        batch["num_sampled_nodes"] = out.num_sampled_nodes
        batch["num_sampled_edges"] = out.num_sampled_edges
        batch["input_id"], batch["batch_size"] = out.metadata[0], len(out.metadata[0])
        return batch if self.transform is None else self.transform(batch)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_slicer": None}

    def _tune_workers(self, *args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
        """There are no worker processes to tune."""
        return contextlib.nullcontext()

    enable_cpu_affinity = enable_memory_log = enable_multithreading = _tune_workers
