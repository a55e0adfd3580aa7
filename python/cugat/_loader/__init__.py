"""PyTorch Geometric's NeighborLoader, on cugat's sampler."""

import contextlib
import operator
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

try:
    from torch_geometric import loader as _pyg
    from torch_geometric.data import Data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "cugat.NeighborLoader needs PyTorch Geometric (pip install torch-geometric)",
        name=error.name,
    ) from error

from cugat._loader._batch_plans import BatchPlanner
from cugat._loader._inputs import InputNodes, edges_of, nodes_of, seeds_of, typed_nodes
from cugat._loader._node_sampler import NodeSampler, edge_index_of
from cugat._loader._sharding import Sharding, find_rank
from cugat._loader._slicing import Slicer
from cugat._loader._times import as_times
from cugat._loader._typed_sampler import TypedSampler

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
    "timeout",
    "worker_init_fn",
}
# Those that are honoured only at their defaults, with what another value asks for.
_REFUSED: dict[str, tuple[object, str]] = {
    "replace": (False, "sample with replacement"),
    "subgraph_type": ("directional", "add edges that it did not sample"),
    "directed": (True, "add edges that it did not sample"),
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


def _sampler(
    data: Any, num_neighbors: Any, disjoint: bool, time_attr: str | None, strategy: str
) -> NodeSampler | TypedSampler:
    edges = edges_of(data)
    if strategy not in ("uniform", "last"):
        raise ValueError(f"temporal_strategy must be 'uniform' or 'last', not {strategy!r}")
    if isinstance(data, Data) and not disjoint and time_attr is None:
        return NodeSampler(edges[None], int(data.num_nodes), num_neighbors)
    return TypedSampler(data, num_neighbors, disjoint, time_attr, strategy)


def _by_type(field: Any) -> dict[Any, Any]:
    """A field of PyG's SamplerOutput or HeteroSamplerOutput."""
    return field if isinstance(field, dict) else {None: field}


class _BatchSeeds(list[int]):
    """The positions of a batch's seeds. It carries the epoch's key through `collate_fn`."""

    def __init__(self, positions: Any, key: int) -> None:
        super().__init__(positions.tolist() if isinstance(positions, Tensor) else positions)
        self.key = key


class NeighborLoader(_pyg.NeighborLoader):  # type: ignore[misc]
    """Yields sampled subgraphs of a Data or a HeteroData, as PyG's NeighborLoader does.

    It samples on the device of `data.edge_index`, and plans each batch for cugat's layers. Every
    iteration is a new epoch, whose order and draws follow from `seed` and the epoch's number.
    Without a `seed`, one is drawn from `generator`, or else from torch's own.

    With `time_attr`, each seed gets a subgraph of its own, with nothing later than the seed's time
    at any hop. As in PyG, what has exactly that time is included.

    Under torch.distributed, all ranks must make the loader together, with the same arguments. Each
    then gets its own share of the seeds, in equally many batches. With `distributed=False` it
    takes no notice of other ranks, nor does it with a `sampler` or a `batch_sampler`.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int] | dict[tuple[str, str, str], list[int]],
        input_nodes: InputNodes = None,
        input_time: Tensor | None = None,
        *,
        disjoint: bool = False,
        time_attr: str | None = None,
        temporal_strategy: str = "uniform",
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
        _check_options(options)
        if operator.index(batch_size) < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if input_time is not None and time_attr is None:
            raise ValueError("input_time needs time_attr, which names the times of nodes or edges")
        node_sampler = _sampler(data, num_neighbors, bool(disjoint), time_attr, temporal_strategy)
        sizes = nodes_of(data)
        input_type, chosen = typed_nodes(input_nodes, sizes)
        seeds, ids = seeds_of(chosen, sizes[input_type])
        if input_time is not None:
            input_time = as_times(input_time, len(seeds), "input_time, one for each seed,").clone()
        if input_id is not None and input_id.shape != seeds.shape:
            raise ValueError(f"input_id must have shape [{len(seeds)}], not {list(input_id.shape)}")
        # PyG's NeighborLoader adds to NodeLoader only the making of its own sampler.
        _pyg.NodeLoader.__init__(
            self,
            data,
            node_sampler,
            seeds if input_type is None else (input_type, seeds),
            input_time,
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
        if isinstance(node_sampler, TypedSampler):
            node_sampler.seed_times(self.input_data)  # Refuses seeds with no usable times.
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
            self._seed = self._sharding.agree(self.input_data, self._seed)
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
        """The batch for PyG's SamplerOutput or HeteroSamplerOutput."""
        if self.transform_sampler_output is not None:
            out = self.transform_sampler_output(out)
        if self._slicer is None or not self._slicer.is_for(self.data):
            self._slicer = Slicer(self.data)
        cols = _by_type(out.col)
        edges = {kind: edge_index_of(row, cols[kind]) for kind, row in _by_type(out.row).items()}
        batch = self._slicer.cut(_by_type(out.node), _by_type(out.edge), edges)

        def store(kind: Any) -> Any:
            return batch if kind is None else batch[kind]

        for name in "batch", "num_sampled_nodes", "num_sampled_edges":
            for kind, value in _by_type(getattr(out, name)).items():
                if value is not None:
                    store(kind)[name] = value
        seeds, (input_id, seed_time) = store(self.input_data.input_type), out.metadata[:2]
        seeds["input_id"], seeds["batch_size"] = input_id, len(input_id)
        if seed_time is not None:
            seeds["seed_time"] = seed_time
        return batch if self.transform is None else self.transform(batch)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_slicer": None}

    def _tune_workers(self, *args: Any, **kwargs: Any) -> contextlib.nullcontext[None]:
        """There are no worker processes to tune."""
        return contextlib.nullcontext()

    enable_cpu_affinity = enable_memory_log = enable_multithreading = _tune_workers
