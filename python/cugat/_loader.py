"""PyTorch Geometric's NeighborLoader, on cugat's sampler."""

import operator
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cugat._batch_plans import BatchPlanner
from cugat._dealing import Deal, find_rank
from cugat._sampler import Sampler
from cugat._slicing import Slicer

_Nodes = Tensor | NDArray[Any] | Sequence[int]

# PyG's arguments that change no batch.
_IGNORED = {
    "filter_per_worker",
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
    "transform_sampler_output": (None, "transform a sample before it is a Data"),
    "sampler": (None, "take the order of its seeds from a sampler"),
    "batch_sampler": (None, "take the order of its seeds from a sampler"),
    "input_id": (None, "renumber its seeds"),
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
    from torch_geometric import EdgeIndex  # PyG is optional, so `import cugat` must not need it.
    from torch_geometric.data import Data

    if not isinstance(data, Data):
        raise TypeError(
            "cugat.NeighborLoader takes a Data, with one type of node and of edge, "
            f"not a {type(data).__name__}"
        )
    if "edge_index" not in data or "adj_t" in data:
        raise ValueError("cugat.NeighborLoader needs the edges as data.edge_index, and no adj_t")
    edges: Tensor = data.edge_index
    return edges.as_tensor() if isinstance(edges, EdgeIndex) else edges


def _fanout(num_neighbors: Sequence[int]) -> list[int]:
    try:
        fanout = [operator.index(most) for most in num_neighbors]
    except TypeError:
        raise TypeError(
            f"num_neighbors must be a list with an integer for each hop, not {num_neighbors!r}"
        ) from None
    if min(fanout, default=0) < -1:
        raise ValueError(f"num_neighbors must hold counts, or -1 for all, not {min(fanout)}")
    return fanout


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
    if len(outside := seeds[(seeds < 0) | (seeds >= nodes)]) > 0:
        raise IndexError(f"input_nodes has {int(outside[0])}, outside the range [0, {nodes})")
    return seeds, torch.arange(len(seeds), device="cpu")


class NeighborLoader:
    """Yields sampled subgraphs of PyG's Data, as torch_geometric.loader.NeighborLoader does.

    It samples on the device of `data.edge_index`, and plans each batch for cugat's layers. Every
    iteration is a new epoch, whose order and draws follow from `seed` and the epoch's number.
    Without a `seed`, one is drawn from `generator`, or else from torch's own.

    Under torch.distributed, all ranks must make the loader together, with the same arguments. Each
    then gets its own share of the seeds, in equally many batches. With `distributed=False` it
    takes no notice of other ranks.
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
        transform: Callable[[Any], Any] | None = None,
        seed: int | None = None,
        generator: torch.Generator | None = None,
        distributed: bool = True,
        **options: Any,
    ) -> None:
        edge_index = _edges_of(data)
        _check_options(options)
        if operator.index(batch_size) < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        self.data, self.transform = data, transform
        nodes = int(data.num_nodes)
        self._seeds, self._input_ids = _seeds(input_nodes, nodes)
        self._sampler = Sampler(edge_index, nodes, _fanout(num_neighbors))
        self._planner = BatchPlanner()

        rank, ranks = find_rank() if distributed else (0, 1)
        self._deal = Deal(len(self._seeds), batch_size, bool(shuffle), bool(drop_last), rank, ranks)
        if seed is None:
            device = "cpu" if generator is None else generator.device
            seed = int(torch.randint(2**62, (), generator=generator, device=device))
        self._seed = self._deal.agree(self._seeds, operator.index(seed))
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. They count up from 0 by themselves."""
        self._epoch = operator.index(epoch)

    def __len__(self) -> int:
        return self._deal.steps()

    def __iter__(self) -> Iterator[Any]:
        source = random.Random(f"{self._seed} {self._epoch}")
        self._epoch += 1
        return self._batches(order_seed=source.getrandbits(64), key=source.getrandbits(64))

    def _batches(self, order_seed: int, key: int) -> Iterator[Any]:
        slicer = Slicer(self.data)
        for step, hand in enumerate(self._deal.hands(order_seed)):
            yield self._batch(slicer, hand, key, first=step == 0)

    def _batch(self, slicer: Slicer, hand: Tensor, key: int, first: bool) -> Any:
        sample = self._sampler.sample(self._seeds[hand], key)
        batch = slicer.cut(sample.nodes, sample.edge_ids, sample.edge_index)
        batch["num_sampled_nodes"] = sample.node_counts
        batch["num_sampled_edges"] = sample.edge_counts
        batch["input_id"], batch["batch_size"] = self._input_ids[hand], len(hand)
        if self.transform is not None:
            batch = self.transform(batch)
        self._planner.plan(batch, first)
        return batch
