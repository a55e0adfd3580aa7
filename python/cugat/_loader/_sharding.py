"""Divides an epoch's seeds among its steps and the ranks."""

import hashlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed


def find_rank() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise RuntimeError(
            "this is one of several processes, but there is no process group yet: call "
            "torch.distributed.init_process_group first, or pass distributed=False"
        )
    return 0, 1


class Sharding(NamedTuple):
    """A step takes the next `batch_size * ranks` of one order, and the ranks take those in turn."""

    items: int
    batch_size: int
    shuffle: bool
    drop_last: bool
    rank: int
    ranks: int

    def steps(self) -> int:
        full, left = divmod(self.items, self.batch_size * self.ranks)
        return full + (left > 0 and not self.drop_last)

    def batches(self, seed: int) -> Iterator[Tensor]:
        """This rank's items in each step."""
        order = torch.arange(self.items, device="cpu")
        if self.shuffle:
            torch.randperm(self.items, generator=torch.Generator().manual_seed(seed), out=order)
        size = self.batch_size * self.ranks
        for step in range(self.steps()):
            batch = order[step * size + self.rank : (step + 1) * size : self.ranks]
            # The mean loss of no seeds is NaN, and a rank that skipped a step would hang the rest.
            yield batch.clone() if len(batch) else order[[self.rank % self.items]]

    def agree(self, seeds: Any, seed: int) -> int:
        """Returns rank 0's seed, once all ranks have shown the same NodeSamplerInput."""
        if self.ranks == 1:
            return seed
        arrays = (each.numpy() for each in (seeds.node, seeds.time) if each is not None)
        digests = [hashlib.sha256(array.tobytes()).digest() for array in arrays]
        terms = (self._replace(rank=0), seeds.input_type, digests)
        offers = [(terms, seed)] * self.ranks
        distributed.all_gather_object(offers, (terms, seed))
        if any(theirs != terms for theirs, _ in offers):
            raise ValueError(
                "the ranks differ in input_nodes, input_time, batch_size, shuffle or drop_last: "
                "give each the same and the loader divides the seeds, or pass distributed=False"
            )
        return offers[0][1]
